package play

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
)

// dialect says how much of bash's language a shell lacks. The zero value lacks nothing.
type dialect struct {
	// name is "dash", "BusyBox's sh" or "".
	name       string
	noPipefail bool
}

const dash, busyBox = "dash", "BusyBox's sh"

// dialectOf tells what a shell is, whatever it is called.
func (pl *Player) dialectOf(program string) dialect {
	file := pl.Base.Real(program)
	found, seen := pl.dialects[file]
	if name := path.Base(file); !seen && name != "bash" && name != "zsh" {
		// A copy is known by its messages.
		code, _ := pl.Base.ReadHead(file, 2<<20)
		if name == "busybox" || strings.Contains(code, "BusyBox v") {
			found = dialect{name: busyBox}
		} else if name == dash || strings.Contains(code, "Illegal option -o %s") {
			found = dialect{name: dash, noPipefail: !strings.Contains(code, "pipefail")}
		}
		pl.dialects[file] = found
	}
	return found
}

// onlyInBash are the commands that BusyBox's sh lacks, and notInDash those that dash lacks besides.
var (
	onlyInBash = []string{"declare", "typeset", "shopt", "pushd", "popd", "mapfile", "readarray", "builtin", "disown", "((", "+="}
	notInDash  = []string{"source", "[[", "let", "=="}
)

// lacksCommand reports whether a word is one of bash's own commands, and not one of this shell's.
func (d dialect) lacksCommand(word string) bool {
	return (d.name != "" && slices.Contains(onlyInBash, word)) || (d.name == dash && slices.Contains(notInDash, word))
}

// commandWord returns the word by which a shell may fail to know a command.
func commandWord(command syntax.Command) string {
	switch c := command.(type) {
	case *syntax.TestClause:
		return "[["
	case *syntax.ArithmCmd:
		return "(("
	case *syntax.LetClause:
		return "let"
	case *syntax.DeclClause:
		return c.Variant.Value
	case *syntax.CallExpr:
		if slices.ContainsFunc(c.Assigns, func(a *syntax.Assign) bool { return a.Append }) {
			return "+="
		}
	}
	return ""
}

// unparsed returns the first form in a statement that is a syntax error, or "". Branches that are not taken count too.
func (d dialect) unparsed(statement *syntax.Stmt) (form string, at syntax.Pos) {
	if d.name == "" {
		return "", at
	}
	for node := range syntax.Preorder(statement) {
		switch n := node.(type) {
		case *syntax.ArrayExpr:
			form = "=(...)"
		case *syntax.CStyleLoop:
			form = "for ((...))"
		case *syntax.ExtGlob:
			form = n.Op.String() + "...)"
		case *syntax.Redirect:
			if n.Op == syntax.WordHdoc {
				form = "<<<"
			}
		case *syntax.BinaryCmd:
			if n.Op == syntax.PipeAll {
				form = "|&"
			}
		case *syntax.ProcSubst:
			if d.name == dash {
				form = n.Op.String() + "...)"
			}
		case *syntax.FuncDecl:
			if d.name == dash && n.RsrvWord {
				form = "function"
			}
		}
		if form != "" {
			return form, node.Pos()
		}
	}
	return "", at
}

// unexpanded returns the first form in a simple command that ends the shell once it is reached, or "".
func (d dialect) unexpanded(command syntax.Command) (form string) {
	_, isCall := command.(*syntax.CallExpr)
	if _, declares := command.(*syntax.DeclClause); d.name == "" || (!isCall && !declares) {
		return ""
	}
	syntax.Walk(command, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.DeclClause:
			if slices.ContainsFunc(n.Args, func(a *syntax.Assign) bool { return a.Append }) {
				form = n.Variant.Value + " NAME+="
			}
		case *syntax.ParamExp:
			changesCase := n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "^,@")
			if n.Index != nil || n.Excl || changesCase || (d.name == dash && (n.Slice != nil || n.Repl != nil)) {
				var written strings.Builder
				_ = syntax.NewPrinter().Print(&written, n) // It writes to memory.
				form = written.String()
			}
			// What follows the operator may never be expanded.
			return false
		}
		return true
	})
	return form
}

// Refusal tells of a command that a shell could not run. The zero value is none.
type Refusal struct {
	At string
	// Form is a part of bash's language that Shell lacks.
	Form, Shell string
	// Manager is set in their place for an `activate` of conda or its kin, in a shell that was not prepared for it.
	Manager string
}

// refuse plays a form that this shell does not have.
func (p *Process) refuse(form string, fatal bool) {
	p.failCertainly(Refusal{At: p.At, Form: form, Shell: p.dialect.name}, fatal)
}

// failCertainly plays a command that is sure to fail. A fatal one ends the shell, and under `set -e` so does any other.
func (p *Process) failCertainly(refusal Refusal, fatal bool) {
	p.Refusal = refusal
	p.status = machine.Absent
	p.ranForEffect = false
	p.refused = true
	switch {
	case !fatal && (!p.exitsOnError || p.testing || p.excused):
	case strings.Contains(p.vars["-"].Str, "i"): // An interactive shell only leaves the file.
		p.flow = returned
	default:
		p.flow = exited
	}
}
