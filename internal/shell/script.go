package shell

import (
	"errors"
	"io"
	"maps"
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Statement is an assignment or a simple command of a script, with as much
// expanded as can be without running anything.
type Statement struct {
	Line int
	// Variable and Value are set for an assignment; Words for a command.
	Variable, Value string
	Exported        bool
	Words           []string
	// Conditional statements lie in a branch, a loop or a function.
	Conditional bool
}

// Unknown stands in for text that only running the script would give. It is
// not a NUL, since the expander drops those from a command's output.
const Unknown = "\x1a"

// Script reads shell code in order, following the variables that it sets.
type Script struct {
	// Vars is updated as assignments are passed.
	Vars map[string]string
	// Real resolves links, for the common ways in which scripts locate themselves.
	Real func(path string) string
}

// Read calls visit for each statement of the file at name. After a syntax
// error, such as zsh's extensions cause, it resumes on the next line.
func (s *Script) Read(name, text string, visit func(Statement)) {
	const maxErrors = 100
	// Variables refer to each other, so a long script could double one without end.
	const maxValue = 128 << 10
	reader := scriptReader{Script: s, name: name, visit: func(statement Statement) {
		if statement.Variable != "" && len(statement.Value) <= maxValue {
			s.Vars[statement.Variable] = statement.Value
		}
		visit(statement)
	}}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	for range maxErrors {
		done := 0
		failed := false
		for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
			// The parser can report its error twice, and must not be stopped in between.
			if failed = failed || err != nil; failed {
				continue
			}
			reader.statement(statement)
			done = int(statement.End().Offset())
		}
		// The broken statement begins on the first line with code after the last good one.
		rest := text[min(done, len(text)):]
		if done == 0 || !failed {
			_, rest, _ = strings.Cut(strings.TrimLeft(rest, " \t\n"), "\n")
		}
		if !failed || rest == "" {
			return
		}
		reader.skipped += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
}

type scriptReader struct {
	*Script
	name    string
	skipped int
	visit   func(Statement)
}

func (r *scriptReader) statement(top *syntax.Stmt) {
	syntax.Walk(top, func(node syntax.Node) bool {
		if node == nil {
			return true
		}
		base := Statement{Line: r.skipped + int(node.Pos().Line()), Conditional: node != syntax.Node(top.Cmd)}
		switch node := node.(type) {
		case *syntax.DeclClause:
			base.Exported = node.Variant.Value == "export" || (len(node.Args) > 0 && node.Args[0].Value != nil && node.Args[0].Value.Lit() == "-x")
			r.assign(base, node.Args)
		case *syntax.CallExpr:
			base.Exported = len(node.Args) > 0
			r.assign(base, node.Assigns)
			if base.Words = r.words(node.Args); base.Words != nil {
				r.visit(base)
			}
		default:
			return true
		}
		return false
	})
}

func (r *scriptReader) assign(statement Statement, assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil {
			continue
		}
		statement.Variable, statement.Value = a.Name.Value, ""
		if a.Naked || a.Append {
			statement.Value = r.Vars[a.Name.Value]
		}
		statement.Value += r.expand(a.Value)
		r.visit(statement)
	}
}

func (r *scriptReader) words(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		words = append(words, r.expand(arg))
	}
	return words
}

func (r *scriptReader) expand(word *syntax.Word) string {
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "0" || name == "BASH_SOURCE" {
				return r.name
			}
			if name == "RANDOM" {
				return Unknown
			}
			return r.Vars[name]
		}),
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			_, err := io.WriteString(out, r.substitute(substitution))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}
	text, err := expand.Literal(config, word)
	if err != nil {
		return Unknown
	}
	return text
}

// substitute gives the output of dirname, readlink, realpath and `cd DIR && pwd`.
func (r *scriptReader) substitute(substitution *syntax.CmdSubst) string {
	if len(substitution.Stmts) == 0 {
		return ""
	}
	command := substitution.Stmts[0].Cmd
	for {
		joined, ok := command.(*syntax.BinaryCmd)
		if !ok {
			break
		}
		command = joined.X.Cmd
	}
	call, ok := command.(*syntax.CallExpr)
	if !ok || len(call.Args) < 2 {
		return Unknown
	}
	switch operand := r.expand(call.Args[len(call.Args)-1]); path.Base(call.Args[0].Lit()) {
	case "dirname":
		return path.Dir(operand)
	case "cd":
		return path.Clean(operand)
	case "readlink", "realpath":
		return r.Real(operand)
	}
	return Unknown
}

// NewScript returns a reader that starts from a copy of vars.
func NewScript(vars map[string]string, actual func(string) string) *Script {
	script := &Script{Vars: map[string]string{}, Real: actual}
	maps.Copy(script.Vars, vars)
	return script
}
