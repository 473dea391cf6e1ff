package play

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

// flow says where a script goes after a statement. Each skips more of the script than the one before.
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
	// family is the language of the files that the shell reads.
	family    shell.Family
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

	// testing is set within a condition, and guarded within any branch.
	testing, guarded bool
	// ranForEffect is set after a command that is run for its effect, not for its status.
	ranForEffect bool
	// refused is set after a command that the dialect lacks.
	refused bool
	// failing is the last command if it fails as things are, although the script expects it to work.
	failing string

	exportsAll, nullGlob bool
	// exitsOnError is `set -e`, from which a command before && or after ! is excused.
	exitsOnError, excused bool
	// trapsErrors is set by a trap on ERR, which may end the script as `set -e` does, and pipefail by the option of that name.
	trapsErrors, pipefail bool
	// trusted is set within scripts whose statements are taken to succeed.
	trusted bool
	// exitsOnUnset is `set -u`.
	exitsOnUnset bool
	// sourceAliased is set by `alias source=.`.
	sourceAliased bool

	// skipsSubstitutions makes what any command prints unknown.
	skipsSubstitutions bool
	// sawUnknown is set when an expansion reads something unknown, and substituted when it runs a command.
	sawUnknown, substituted bool
}

type function struct {
	file string
	body *syntax.Stmt
}

func (p *Process) run(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		if p.flow != onward || !p.spend() {
			return
		}
		p.statement(statement)
	}
}

func (p *Process) statement(statement *syntax.Stmt) {
	p.reach(statement.Pos())
	output := p.output
	excused := p.excused
	p.excused = excused || statement.Negated
	if diverted := p.redirect(statement.Redirs); diverted && output != nil {
		p.output = &strings.Builder{}
	}
	p.ranForEffect = false
	p.refused = false
	p.failing = ""
	p.depth++
	if statement.Background {
		p.subshell(func(child *Process) { child.command(statement.Cmd) })
		p.status = machine.Present
	} else {
		p.command(statement.Cmd)
	}
	p.depth--
	if p.flow == onward && hasOwnStatus(statement.Cmd) {
		p.requireSuccess(p.status == machine.Present)
	}
	if p.exitsOnError && !p.excused {
		p.doubtFailing()
	}
	p.output = output
	p.excused = excused
	if statement.Negated {
		p.status = not(p.status)
		p.ranForEffect = false
		p.failing = ""
	}
}

// doubtFailing records that the script gets no further if the last command fails.
// Playing goes on, since a volume or a program may supply what the command lacks.
func (p *Process) doubtFailing() {
	if p.failing != "" && !p.testing && p.output == nil && p.flow == onward {
		p.doubt(Doubt{Kind: MayEnd, At: p.At, Name: p.failing})
	}
	p.failing = ""
}

func (p *Process) command(command syntax.Command) {
	if word := commandWord(command); p.dialect.lacksCommand(word) {
		p.refuse(word, false)
		return
	}
	switch c := command.(type) {
	case nil:
		p.status = machine.Present
	case *syntax.CallExpr:
		p.simple(c)
	case *syntax.DeclClause:
		p.declare(c)
	case *syntax.Block:
		p.run(c.Stmts...)
	case *syntax.Subshell:
		p.subshell(func(child *Process) { child.run(c.Stmts...) })
	case *syntax.TimeClause:
		if c.Stmt != nil {
			p.run(c.Stmt)
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			p.functions[c.Name.Value] = function{p.file, c.Body}
		}
		p.status = machine.Present
	case *syntax.BinaryCmd:
		p.binary(c)
	case *syntax.IfClause:
		p.ifClause(c)
	case *syntax.CaseClause:
		p.caseClause(p.word(c.Word), c.Items)
	case *syntax.TestClause:
		p.status = p.testClause(c.X)
		if p.status == machine.Absent {
			p.failing = "[[ ... ]]"
		}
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

func (p *Process) subshell(body func(*Process)) {
	mark := len(p.parked)
	child := p.fork()
	child.Final = false
	body(child)
	p.status = child.status
	p.Refusal = child.Refusal
	if len(p.parked) > mark || (child.Risk != p.Risk && p.status == machine.Present) {
		p.status = machine.Undetermined
	}
	p.parked = p.parked[:mark]
}

func (p *Process) condition(statements ...*syntax.Stmt) machine.Answer {
	testing := p.testing
	p.testing = true
	p.status = machine.Present
	p.run(statements...)
	p.testing = testing
	return p.status
}

func (p *Process) binary(c *syntax.BinaryCmd) {
	switch c.Op {
	case syntax.AndStmt:
		p.andThen(c.X, c.Y)
	case syntax.OrStmt:
		p.orElse(c.X, c.Y)
	default:
		p.subshell(func(child *Process) {
			child.excused = true // Only the status of the whole pipeline counts.
			child.run(c.X)
		})
		first := p.status
		p.subshell(func(child *Process) { child.run(c.Y) })
		if p.pipefail {
			p.status = and(first, p.status)
		}
		p.print(unknown)
	}
}

func (p *Process) andThen(first, second *syntax.Stmt) {
	excused := p.excused
	p.excused = true
	p.run(first)
	p.excused = excused
	// Outside a condition, && joins steps that are all meant to happen.
	presumed := p.ranForEffect && !p.testing && p.status != machine.Present
	if p.ranForEffect && !p.testing {
		p.doubtFailing()
		p.status = machine.Present
	}
	p.failing = ""
	p.branch(p.status, func(way *Process) { way.run(second) }, func(way *Process) {
		way.status = machine.Absent
		way.ranForEffect = false
	})
	if presumed && p.status == machine.Present && p.flow == onward {
		p.status = machine.Undetermined
		p.ranForEffect = true
	}
}

func (p *Process) orElse(first, second *syntax.Stmt) {
	worked := p.condition(first)
	failure := Doubt{Kind: MayEnd, At: p.At, Name: p.failing}
	meantToWork := p.failing != "" && p.ranForEffect && !p.testing
	p.failing = ""
	p.branch(worked, func(way *Process) { way.status = machine.Present }, func(way *Process) {
		way.run(second)
		if meantToWork && way.flow == exited {
			way.doubt(failure)
		}
	})
}

func (p *Process) ifClause(c *syntax.IfClause) {
	if c == nil {
		p.status = machine.Present
		return
	}
	holds := p.condition(c.Cond...)
	p.failing = ""
	p.branch(holds, func(way *Process) { way.run(c.Then...) }, func(way *Process) { way.ifClause(c.Else) })
}

func (p *Process) caseClause(subject string, items []*syntax.CaseItem) {
	p.status = machine.Present
	if len(items) == 0 {
		return
	}
	matched := machine.Absent
	for _, pattern := range items[0].Patterns {
		matched = or(matched, p.matches(subject, pattern))
	}
	p.branch(matched, func(way *Process) { way.run(items[0].Stmts...) }, func(way *Process) { way.caseClause(subject, items[1:]) })
}

func (p *Process) forClause(c *syntax.ForClause) {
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
		p.set(over.Name.Value, items[round])
		if round == len(items)-1 && slices.ContainsFunc(items, IsUnknown) {
			return machine.Undetermined
		}
		return machine.Present
	})
}

// loop runs a body while more says so. Once that is undetermined, one round that may not happen stands for the rest.
func (p *Process) loop(body []*syntax.Stmt, more func(round int) machine.Answer) {
	// Only a loop that waits or restarts a server goes on for longer.
	const maxRounds = 200
	mark := len(p.parked)
	again := machine.Present
	p.status = machine.Present
	for round := 0; again == machine.Present && p.flow == onward && round < maxRounds; round++ {
		last := p.status
		again = more(round)
		p.failing = ""
		p.branch(again, func(way *Process) { way.run(body...) }, func(way *Process) { way.status = last })
		p.rejoin(mark, continued)
	}
	p.rejoin(mark, broken)
}
