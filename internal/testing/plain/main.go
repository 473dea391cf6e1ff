// Command plain reports the forms of Go that the project does without, because
// they put several things on one line. golangci-lint has no check for them.
//
//	go run ./internal/testing/plain [FOLDER...]
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	log.SetFlags(0)
	folders := os.Args[1:]
	if len(folders) == 0 {
		folders = []string{"."}
	}
	var complaints []string
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != ".go" {
				return err
			}
			source, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			found, err := check(name, source)
			complaints = append(complaints, found...)
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	for _, complaint := range complaints {
		fmt.Println(complaint)
	}
	if complaints != nil {
		os.Exit(1)
	}
}

// check returns the complaints about one file.
func check(name string, source []byte) (complaints []string, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		if advice := adviceFor(node); advice != "" {
			complaints = append(complaints, fmt.Sprintf("%s: %s", files.Position(node.Pos()), advice))
		}
	}
	return complaints, nil
}

func adviceFor(node ast.Node) string {
	switch node := node.(type) {
	case *ast.AssignStmt:
		if len(node.Rhs) > 1 && !isSwap(node) {
			return "assign one thing to a line"
		}
	case *ast.IfStmt:
		if node.Init != nil && !tests(node.Cond, node.Init) {
			return "the condition ignores the statement before it: give that a line of its own"
		}
	case *ast.IndexExpr:
		if table, ok := node.X.(*ast.CompositeLit); ok && isMapOfBool(table.Type) {
			return "choose with an if, not with a map of true and false"
		}
	}
	return ""
}

func isSwap(s *ast.AssignStmt) bool {
	return len(s.Lhs) == 2 && same(s.Lhs[0], s.Rhs[1]) && same(s.Lhs[1], s.Rhs[0])
}

func same(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

// tests reports whether a condition reads something that a statement assigns.
func tests(condition ast.Expr, before ast.Stmt) bool {
	assignment, ok := before.(*ast.AssignStmt)
	if !ok {
		return false
	}
	for node := range ast.Preorder(condition) {
		read, isExpr := node.(ast.Expr)
		if isExpr && slices.ContainsFunc(assignment.Lhs, func(assigned ast.Expr) bool { return same(assigned, read) }) {
			return true
		}
	}
	return false
}

func isMapOfBool(e ast.Expr) bool {
	table, ok := e.(*ast.MapType)
	return ok && types.ExprString(table.Key) == "bool"
}
