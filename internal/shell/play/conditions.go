package play

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
)

func answer(yes bool) machine.Answer {
	if yes {
		return machine.Present
	}
	return machine.Absent
}

func not(a machine.Answer) machine.Answer {
	if a == machine.Undetermined {
		return a
	}
	return answer(a == machine.Absent)
}

func or(a, b machine.Answer) machine.Answer {
	if a == machine.Present || b == machine.Absent {
		return a
	}
	return b
}

func and(a, b machine.Answer) machine.Answer { return not(or(not(a), not(b))) }

// test evaluates the arguments of `test`.
func (p *Process) test(words []string) machine.Answer {
	if n := slices.Index(words, "-o"); n > 0 {
		return or(p.test(words[:n]), p.test(words[n+1:]))
	}
	if n := slices.Index(words, "-a"); n > 0 {
		return and(p.test(words[:n]), p.test(words[n+1:]))
	}
	switch {
	case slices.ContainsFunc(words, IsUnknown):
	case len(words) < 2:
		return answer(len(words) == 1 && words[0] != "")
	case words[0] == "!":
		return not(p.test(words[1:]))
	case len(words) == 2:
		return p.testOne(words[0], words[1])
	case len(words) == 3:
		return compare(words[0], words[1], words[2])
	}
	return machine.Undetermined
}

func (p *Process) testOne(operator, operand string) machine.Answer {
	switch operator {
	case "-n", "-z":
		return answer((operand == "") == (operator == "-z"))
	case "-v":
		return answer(p.vars[operand].Set)
	}
	m := p.files()
	name := m.Tidy(operand)
	if p.written[name] || IsUnknown(name) || (p.FilledLater != nil && p.FilledLater(name)) {
		return machine.Undetermined
	}
	info, err := m.Stat(name)
	exists := err == nil && operand != ""
	switch operator {
	case "-e", "-r":
		return answer(exists)
	case "-f":
		return answer(exists && info.Mode.IsRegular())
	case "-d":
		return answer(exists && info.Mode.IsDir())
	case "-s":
		return answer(exists && info.Size > 0)
	case "-x":
		return answer(exists && info.Mode&0o111 != 0)
	}
	return machine.Undetermined
}

func compare(left, operator, right string) machine.Answer {
	if operator == "=" || operator == "==" || operator == "!=" {
		return answer((left == right) == (operator != "!="))
	}
	a, errA := strconv.Atoi(left)
	b, errB := strconv.Atoi(right)
	if errA != nil || errB != nil {
		return machine.Undetermined
	}
	switch operator {
	case "-eq":
		return answer(a == b)
	case "-ne":
		return answer(a != b)
	case "-lt":
		return answer(a < b)
	case "-le":
		return answer(a <= b)
	case "-gt":
		return answer(a > b)
	case "-ge":
		return answer(a >= b)
	}
	return machine.Undetermined
}

// testClause evaluates what stands between [[ and ]].
func (p *Process) testClause(expression syntax.TestExpr) machine.Answer {
	switch e := expression.(type) {
	case *syntax.Word:
		return p.test([]string{p.word(e)})
	case *syntax.ParenTest:
		return p.testClause(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return not(p.testClause(e.X))
		}
		if operand, ok := e.X.(*syntax.Word); ok {
			return p.test([]string{e.Op.String(), p.word(operand)})
		}
	case *syntax.BinaryTest:
		left, _ := e.X.(*syntax.Word)
		right, _ := e.Y.(*syntax.Word)
		switch {
		case e.Op == syntax.AndTest:
			first := p.testClause(e.X)
			if first == machine.Absent {
				return first
			}
			return and(first, p.testClause(e.Y))
		case e.Op == syntax.OrTest:
			first := p.testClause(e.X)
			if first == machine.Present {
				return first
			}
			return or(first, p.testClause(e.Y))
		case left == nil || right == nil:
		case e.Op == syntax.TsMatch, e.Op == syntax.TsMatchShort:
			return p.matches(p.word(left), right)
		case e.Op == syntax.TsNoMatch:
			return not(p.matches(p.word(left), right))
		default:
			return p.test([]string{p.word(left), e.Op.String(), p.word(right)})
		}
	}
	return machine.Undetermined
}

// matches compares text with a pattern of `case`.
func (p *Process) matches(subject string, word *syntax.Word) machine.Answer {
	var glob string
	known, _ := p.expanding(func(config *expand.Config) (err error) {
		glob, err = expand.Pattern(config, word)
		return err
	})
	if known && glob == "*" {
		return machine.Present
	}
	expression, err := pattern.Regexp(glob, pattern.EntireString|pattern.ExtendedOperators)
	if !known || err != nil || strings.Contains(subject+glob, unknown) {
		return machine.Undetermined
	}
	matched, err := regexp.MatchString(expression, hideRawBytes(subject))
	if err != nil {
		return machine.Undetermined
	}
	return answer(matched)
}
