package play

import (
	"cmp"
	"maps"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// branch takes the way that a condition chooses, or both.
func (p *Process) branch(taken machine.Answer, then, otherwise func(*Process)) {
	guarded := p.guarded
	// A command that the shell lacks fails whatever the script is given, so it guards nothing.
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

// either takes both ways of a branch whose condition is undetermined.
func (p *Process) either(one, other func(*Process)) {
	unsure := p.unsure
	p.unsure = true
	second := p.fork()
	one(p)
	other(second)
	p.join(second)
	p.unsure = unsure
}

// join merges another way through the script into this one. What they disagree on becomes unknown.
func (p *Process) join(other *Process) {
	if p.flow != other.flow {
		if p.flow > other.flow {
			*p, *other = *other, *p
		}
		p.parked = append(p.parked, other)
		return
	}
	for name := range other.vars {
		if _, ours := p.vars[name]; !ours {
			p.vars[name] = variable{}
		}
	}
	for name, ours := range p.vars {
		p.vars[name] = merge(name, ours, other.vars[name])
	}
	for n, limit := range p.Limits {
		p.Limits[n] = limit.merge(other.Limits[n])
	}
	p.Refusal = cmp.Or(p.Refusal, other.Refusal)
	p.Risk = cmp.Or(p.Risk, other.Risk)
	maps.Copy(p.functions, other.functions)
	if p.status != other.status {
		p.status = machine.Undetermined
	}
	if !slices.Equal(p.arguments, other.arguments) {
		p.arguments = []string{unknown}
	}
}

// rejoin takes back the ways that have left by a flow since mark, now that they lead here.
func (p *Process) rejoin(mark int, by flow) {
	if p.flow == by {
		p.flow = onward
	}
	unsure := p.unsure
	waiting := slices.Clone(p.parked[mark:])
	p.parked = p.parked[:mark]
	for _, other := range waiting {
		if other.flow != by {
			p.parked = append(p.parked, other)
			continue
		}
		other.flow = onward
		p.join(other)
	}
	p.unsure = unsure
}

func merge(name string, a, b variable) variable {
	if len(a.Str) < len(b.Str) {
		a, b = b, a
	}
	switch {
	case a.Str == b.Str && a.Exported == b.Exported && slices.Equal(a.List, b.List):
		return a
	// If one way activates an environment, that is the one to check, and it has the longer value.
	case slices.Contains([]string{"PATH", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "VIRTUAL_ENV"}, name):
		return a
	}
	merged := variable{text(unknown), cmp.Or(a.at, b.at)}
	merged.Exported = a.Exported || b.Exported
	if slices.Contains(LoaderVariables, name) {
		merged.Str = withUnknownFolders(b.Str)
	}
	return merged
}
