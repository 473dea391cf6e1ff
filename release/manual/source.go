package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// source holds what reflection cannot tell about types. Keys are as in "finding.Fix" and "finding.Fix.Proof".
type source struct {
	comments map[string]string
	// constants are the values declared for each string type, in any package.
	constants map[string][]string
}

func readSource(dir string) (*source, error) {
	s := &source{map[string]string{}, map[string][]string{}}
	return s, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok {
				s.add(file.Name.Name, group)
			}
		}
		return nil
	})
}

func (s *source) add(pkg string, group *ast.GenDecl) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.addType(pkg+"."+spec.Name.Name, group.Doc, spec.Type)
		case *ast.ValueSpec:
			if group.Tok == token.CONST && spec.Type != nil {
				s.addConstants(pkg, spec)
			}
		}
	}
}

func (s *source) addType(key string, doc *ast.CommentGroup, definition ast.Expr) {
	s.comments[key] = oneLine(doc)
	if structure, ok := definition.(*ast.StructType); ok {
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				s.comments[key+"."+name.Name] = oneLine(field.Doc)
			}
		}
	}
}

func (s *source) addConstants(pkg string, spec *ast.ValueSpec) {
	key := types.ExprString(spec.Type)
	// A constant that is some version does not make versions a closed set.
	if key == "version.Version" {
		return
	}
	if !strings.Contains(key, ".") {
		key = pkg + "." + key
	}
	for _, value := range spec.Values {
		if text, err := strconv.Unquote(types.ExprString(value)); err == nil {
			s.constants[key] = append(s.constants[key], text)
		}
	}
}

func oneLine(doc *ast.CommentGroup) string { return strings.Join(strings.Fields(doc.Text()), " ") }
