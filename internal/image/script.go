package image

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
)

// flow says where a script goes after a statement. Later ones leave more behind.
type flow int

const (
	onward flow = iota
	continued
	broken
	returned
	exited
)

// shellState is what a shell has and does not pass to the programs that it starts.
type shellState struct {
	dialect   dialect
	file      string
	arguments []string
	functions map[string]function
	// hidden holds what the current function's local variables stand in front of.
	hidden map[string]variable
	// status is Present for success.
	status machine.Answer
	flow   flow
	// output collects what a command substitution prints, and is nil outside one.
	output *strings.Builder
	// testing is set within a condition, and acted after a command that is run for its effect.
	testing, acted       bool
	exportsAll, nullGlob bool
	// exitsOnError is `set -e`, from which a command before && or after ! is excused.
	exitsOnError, excused bool
	// exitsOnUnset is `set -u`.
	exitsOnUnset bool
	// refused is set after a command that the dialect lacks.
	refused bool
	// sourceAliased is set by `alias source=.`.
	sourceAliased bool
	// guarded is set within any branch.
	guarded bool
	// sawUnknown is set when an expansion reads something unknown, and substituted when it runs a command.
	sawUnknown, substituted bool
}

type function struct {
	file string
	body *syntax.Stmt
}

// source reads a script into this shell.
func (p *process) source(name string, arguments []string) {
	const maxScripts, maxText = 200, 1 << 20
	if p.scripts++; p.scripts > maxScripts || p.text > maxText {
		p.giveUp()
		return
	}
	m := p.machine()
	if !strings.Contains(name, "/") && !m.Exists(name) {
		name = cmp.Or(m.LookPath(name), name)
	}
	name = m.Tidy(name)
	if p.status = machine.Present; isCosmetic(name) || p.activationScript(name, arguments) {
		return
	}
	code, err := m.ReadHead(name, maxText)
	p.text += len(code)
	// A shell takes a carriage return as part of a value.
	if err != nil || p.written[name] || len(code) == maxText || (strings.Contains(code, "\r\n") && strings.Contains(code, "LD_")) {
		p.loseTrack()
	}
	p.call(name, arguments, func() { p.read(code) })
}

// isCosmetic recognises the distributions' scripts for completion, colours and language, which are full of eval.
func isCosmetic(file string) bool {
	name, inProfile := strings.CutPrefix(file, "/etc/profile.d/")
	return strings.Contains(file, "bash_completion") || inProfile && (strings.HasPrefix(name, "color") || name == "lang.sh" || name == "which2.sh")
}

// call runs a function or a sourced file, which keeps the caller's arguments if it has none.
func (p *process) call(file string, arguments []string, body func()) {
	caller, mark := *p, len(p.parked)
	if p.file, p.hidden = file, map[string]variable{}; arguments != nil {
		p.arguments = arguments
	}
	body()
	p.rejoin(mark, returned)
	maps.Copy(p.vars, p.hidden)
	if p.file, p.hidden, p.at = caller.file, caller.hidden, caller.at; arguments != nil {
		p.arguments = caller.arguments
	}
}

// read plays shell code as far as it can be parsed.
func (p *process) read(code string) {
	failed := false
	// The parser can report its error twice, and must not be stopped in between.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(code)) {
		if failed = failed || err != nil; failed || p.flow != onward {
			continue
		}
		if form, at := p.dialect.unparsed(statement); form != "" {
			p.reach(at)
			p.refuse(form, true)
		}
		p.run(statement)
	}
	if failed && p.flow == onward {
		p.at = cmp.Or(p.file, p.at)
		p.loseTrack()
	}
}

func (p *process) reach(place syntax.Pos) {
	if path.IsAbs(p.file) {
		p.at = fmt.Sprintf("%s:%d", p.file, place.Line())
	}
}

func (p *process) run(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		if p.flow != onward || !p.spend() {
			return
		}
		p.reach(statement.Pos())
		output, excused := p.output, p.excused
		if p.redirect(statement.Redirs) && output != nil {
			p.output = &strings.Builder{}
		}
		p.depth++
		// To dash, &> is & and then >.
		background := statement.Background || (p.dialect.name == dash && slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
			return r.Op == syntax.RdrAll || r.Op == syntax.AppAll
		}))
		if p.acted, p.refused, p.excused = false, false, excused || statement.Negated; background {
			p.subshell(func(child *process) { child.command(statement.Cmd) })
			p.status = machine.Present
		} else {
			p.command(statement.Cmd)
		}
		p.depth--
		if p.output, p.excused = output, excused; statement.Negated {
			p.status, p.acted = not(p.status), false
		}
	}
}

func (p *process) command(command syntax.Command) {
	if word := commandWord(command); p.dialect.lacksCommand(word) {
		p.refuse(word, false)
		return
	}
	if form := p.dialect.unexpanded(command); form != "" {
		p.refuse(form, true)
		return
	}
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		p.simple(c)
	case *syntax.DeclClause:
		p.declare(c)
	case *syntax.Block:
		p.run(c.Stmts...)
	case *syntax.Subshell:
		p.subshell(func(child *process) { child.run(c.Stmts...) })
	case *syntax.TimeClause:
		if c.Stmt != nil {
			p.run(c.Stmt)
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			p.functions[c.Name.Value] = function{p.file, c.Body}
		}
	case *syntax.BinaryCmd:
		p.binary(c)
	case *syntax.IfClause:
		p.ifClause(c)
	case *syntax.CaseClause:
		p.caseClause(p.word(c.Word), c.Items)
	case *syntax.TestClause:
		p.status = p.testClause(c.X)
	case *syntax.WhileClause:
		p.loop(c.Do, func(int) machine.Answer {
			if c.Until {
				return not(p.condition(c.Cond...))
			}
			return p.condition(c.Cond...)
		})
	case *syntax.ForClause:
		p.forClause(c)
	default:
		p.forget(c)
	}
}

func (p *process) subshell(body func(*process)) {
	child, mark := p.fork(), len(p.parked)
	child.final = false
	body(child)
	if p.status, p.refusal = child.status, child.refusal; len(p.parked) > mark {
		p.status = machine.Undetermined
	}
	p.parked = p.parked[:mark]
}

func (p *process) condition(statements ...*syntax.Stmt) machine.Answer {
	testing := p.testing
	p.testing, p.status = true, machine.Present
	p.run(statements...)
	p.testing = testing
	return p.status
}

func (p *process) branch(taken machine.Answer, then, otherwise func(*process)) {
	guarded := p.guarded
	// Nothing that the container is given would change the way after a refusal.
	p.guarded = !p.refused
	defer func() { p.guarded = guarded }()
	switch {
	case p.flow != onward:
	case taken == machine.Present:
		then(p)
	case taken == machine.Absent:
		otherwise(p)
	default:
		p.print(unknown)
		p.either(then, otherwise)
	}
}

func (p *process) binary(c *syntax.BinaryCmd) {
	second := func(way *process) { way.run(c.Y) }
	switch c.Op {
	case syntax.AndStmt:
		// Outside a condition, && joins steps that are all meant to happen.
		excused := p.excused
		p.excused = true
		p.run(c.X)
		if p.excused = excused; p.acted && !p.testing {
			p.status = machine.Present
		}
		p.branch(p.status, second, func(way *process) { way.status, way.acted = machine.Absent, false })
	case syntax.OrStmt:
		p.branch(p.condition(c.X), func(way *process) { way.status = machine.Present }, second)
	default:
		p.subshell(func(child *process) { child.run(c.X) })
		p.subshell(second)
		p.print(unknown)
	}
}

func (p *process) ifClause(c *syntax.IfClause) {
	if c == nil {
		p.status = machine.Present
		return
	}
	p.branch(p.condition(c.Cond...), func(way *process) { way.run(c.Then...) }, func(way *process) { way.ifClause(c.Else) })
}

func (p *process) caseClause(subject string, items []*syntax.CaseItem) {
	if p.status = machine.Present; len(items) == 0 {
		return
	}
	matched := machine.Absent
	for _, pattern := range items[0].Patterns {
		matched = or(matched, p.matches(subject, pattern))
	}
	p.branch(matched, func(way *process) { way.run(items[0].Stmts...) }, func(way *process) { way.caseClause(subject, items[1:]) })
}

func (p *process) forClause(c *syntax.ForClause) {
	over, isList := c.Loop.(*syntax.WordIter)
	if !isList {
		p.forget(c.Loop)
		p.loop(c.Do, func(int) machine.Answer { return machine.Undetermined })
		return
	}
	items := p.arguments
	if over.InPos.IsValid() {
		items = p.fields(over.Items...)
	}
	p.loop(c.Do, func(round int) machine.Answer {
		if round >= len(items) {
			return machine.Absent
		}
		if p.set(over.Name.Value, items[round]); slices.ContainsFunc(items, isUnknown) && round == len(items)-1 {
			return machine.Undetermined
		}
		return machine.Present
	})
}

// loop runs a body while more says so. Once that is undetermined, one round that may not happen stands for the rest.
func (p *process) loop(body []*syntax.Stmt, more func(round int) machine.Answer) {
	// Only a loop that waits or restarts a server goes on for longer.
	const maxRounds = 200
	mark := len(p.parked)
	for round, again := 0, machine.Present; again == machine.Present && p.flow == onward && round < maxRounds; round++ {
		again = more(round)
		p.branch(again, func(way *process) { way.run(body...) }, func(*process) {})
		p.rejoin(mark, continued)
	}
	p.rejoin(mark, broken)
}
