package play

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// A variable that an image does not set may be given when the container starts.
// Scripts are played without it, and what was made from it is kept track of.

// unsetIn lists such variables that a word is made from, directly or through others.
func (p *Process) unsetIn(word *syntax.Word) (names []string) {
	if word == nil {
		return nil
	}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch e := node.(type) {
		case *syntax.CmdSubst, *syntax.ArithmExp:
			return false
		case *syntax.ParamExp:
			if e.Param == nil {
				return false
			}
			name := e.Param.Value
			v := p.Get(name)
			_, given := p.Given[name]
			switch {
			case e.Exp != nil && (e.Exp.Op == syntax.AlternateUnset || e.Exp.Op == syntax.AlternateUnsetOrNull):
				return v.Str != ""
			case e.Exp != nil && e.Exp.Word != nil && v.Str == "" && slices.Contains([]string{"-", ":-", "=", ":="}, e.Exp.Op.String()):
				return true
			case !syntax.ValidName(name): // An argument was a word.
				if v.Set && v.List == nil {
					names = append(names, p.madeFrom[v.Str]...)
				}
			case !v.Set && !given:
				names = append(names, name)
			default:
				names = append(names, p.madeFrom[name+"="+v.Str]...)
			}
			return false
		}
		return true
	})
	return names
}

// trace records what a text, which is a word or NAME=VALUE, was made from.
func (p *Process) trace(text string, unset []string) {
	const maxNames = 8
	delete(p.madeFrom, text)
	if len(unset) > 0 {
		names := slices.Compact(slices.Sorted(slices.Values(unset)))
		p.madeFrom[text] = names[:min(len(names), maxNames)]
		p.steps += len(text) / 100
	}
}

// Lacking returns, for each variable that a program gets, the unset ones that it was made from.
func (p *Process) Lacking() map[string][]string {
	lacks := map[string][]string{}
	for name, v := range p.vars {
		// Adding to a list that is not set yet is only a habit.
		unset := slices.DeleteFunc(slices.Clone(p.madeFrom[name+"="+v.Str]), func(from string) bool { return from == name && v.Str != "" })
		if v.Exported && len(unset) > 0 {
			lacks[name] = unset
		}
	}
	return lacks
}

// UnsetBehind returns the unset variables that a word of a command was made from.
func (pl *Player) UnsetBehind(word string) []string { return pl.madeFrom[word] }
