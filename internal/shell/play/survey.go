package play

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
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

// Survey lists all that scripts may do, by going through every statement in order whatever
// the conditions are. That suits a script which has run already, in circumstances that are not known.
type Survey struct{ shell *Process }

// NewSurvey starts from a machine's variables. The arguments are the scripts' "$@".
func NewSurvey(m *machine.Machine, arguments ...string) *Survey {
	p := (&Player{Base: m}).newProcess()
	p.becomeShell("bash", dialect{}, false)
	p.arguments = arguments
	return &Survey{p}
}

// Set gives a variable a value for the statements that follow.
func (s *Survey) Set(name, value string) { s.shell.set(name, value) }

// Read calls visit for each statement of the file at name, which may be one of csh or fish. After a
// syntax error, such as zsh's extensions cause, it resumes on the next line.
func (s *Survey) Read(name, text string, visit func(Statement)) {
	const maxErrors = 100
	text = strings.ReplaceAll(machine.WithoutBOM(text), "\r\n", "\n")
	text = parseable(shell.FamilyOfScript(name, text).Translate(text))
	file := surveyedFile{Process: s.shell, name: name, visit: visit}
	for range maxErrors {
		rest := file.readToError(text)
		if rest == "" {
			return
		}
		file.skipped += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
}

type surveyedFile struct {
	*Process
	name string
	// skipped counts the lines before the text that is being parsed.
	skipped int
	visit   func(Statement)
}

// readToError returns the text from which to resume, or "" if all was read.
func (f *surveyedFile) readToError(text string) (rest string) {
	done := 0
	failed := false
	// The parser can report its error twice, and must not be stopped in between.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		failed = failed || err != nil
		if !failed {
			f.walk(statement)
			done = int(statement.End().Offset())
		}
	}
	if !failed {
		return ""
	}
	rest = text[min(done, len(text)):]
	// The broken statement begins on the first line with code after the last good one.
	if done == 0 {
		_, rest, _ = strings.Cut(strings.TrimLeft(rest, " \t\n"), "\n")
	}
	return rest
}

func (f *surveyedFile) walk(top *syntax.Stmt) {
	_, isFunction := top.Cmd.(*syntax.FuncDecl)
	syntax.Walk(top, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			found := f.begin(node, top, isFunction)
			hasExportFlag := len(node.Args) > 0 && node.Args[0].Value != nil && node.Args[0].Value.Lit() == "-x"
			found.Exported = node.Variant.Value == "export" || hasExportFlag
			f.assignments(found, node.Args)
		case *syntax.CallExpr:
			found := f.begin(node, top, isFunction)
			found.Exported = len(node.Args) > 0
			f.assignments(found, node.Assigns)
			for _, word := range node.Args {
				found.Words = append(found.Words, f.word(word))
			}
			if found.Words != nil {
				f.visit(found)
			}
		default:
			return true
		}
		return false
	})
}

// begin prepares for a command. The one before it may have had another file surveyed.
func (f *surveyedFile) begin(command syntax.Command, top *syntax.Stmt, inFunction bool) Statement {
	f.file = f.name
	f.set("0", f.name)
	// Start-up files source thousands of lines of functions, whose substitutions mean nothing without a call.
	f.skipsSubstitutions = inFunction
	return Statement{Line: f.skipped + int(command.Pos().Line()), Conditional: command != top.Cmd}
}

func (f *surveyedFile) assignments(found Statement, assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil {
			continue
		}
		found.Variable = a.Name.Value
		found.Value = f.word(a.Value)
		if a.Naked || a.Append {
			found.Value = f.vars[found.Variable].Str + found.Value
		}
		f.set(found.Variable, found.Value)
		f.visit(found)
	}
}
