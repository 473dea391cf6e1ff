package image

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
)

// A variable that the image does not set may be given when the container
// starts. Scripts are played without it, and a fault that follows is a question.

// unsetIn lists such variables that a word is made from, directly or through others.
func (p *process) unsetIn(word *syntax.Word) (names []string) {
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
			name, v := e.Param.Value, p.Get(e.Param.Value)
			_, given := p.given[name]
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

// checkExtension questions the habit of adding to a list that is not set, which `set -u` does not allow.
// Any other variable that a script insists on is taken to be given.
func (p *process) checkExtension(a *syntax.Assign) {
	name := a.Name.Value
	if !p.exitsOnUnset || p.unsure || p.vars[name].Set || a.Value == nil {
		return
	}
	syntax.Walk(a.Value, func(node syntax.Node) bool {
		e, isVariable := node.(*syntax.ParamExp)
		if isVariable && e.Exp == nil && e.Param != nil && e.Param.Value == name {
			p.ask("whether the container is given "+name+", without which `set -u` ends the script at "+p.at, "write ${"+name+":-} there, or give it with `--env "+name+"=...`")
		}
		return !isVariable
	})
}

// trace records what a text, which is a word or NAME=VALUE, was made from.
func (p *process) trace(text string, unset []string) {
	const maxNames = 8
	if delete(p.madeFrom, text); len(unset) > 0 {
		names := slices.Compact(slices.Sorted(slices.Values(unset)))
		p.madeFrom[text] = names[:min(len(names), maxNames)]
		p.steps += len(text) / 100
	}
}

// lacking returns, for each variable that a program gets, the unset ones that it was made from.
func (p *process) lacking() map[string][]string {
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

func askForUnset(what string, unset []string) finding.Question {
	return finding.Question{
		What:   what + ", since the image does not set " + strings.Join(unset, " or "),
		Settle: "give what the container will get, with `--env " + strings.Join(unset, "=... --env ") + "=...`",
	}
}

func (c *Container) qualifyUnset(d *diagnose.Diagnosis) {
	for _, name := range slices.Sorted(maps.Keys(c.lacks)) {
		// A finding about the value itself has nothing left to say.
		before := len(d.Findings)
		d.Findings = slices.DeleteFunc(d.Findings, func(f finding.Finding) bool { return f.Culprit == name && f.Severity != finding.Note })
		if soften(d, "the container is started without "+strings.Join(c.lacks[name], " or "), restsOn(name)) || len(d.Findings) < before {
			question := askForUnset("what "+c.setAt[name]+" makes of "+name, c.lacks[name])
			d.Ask(question.What, question.Settle)
		}
	}
}
