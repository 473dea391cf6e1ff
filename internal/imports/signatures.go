package imports

import (
	"slices"

	"github.com/culprit/culprit/internal/imports/syntax"
)

// A package's calls to itself were released together with what they call, so only those to another package are judged.

// checkCall raises if a function does not take some arguments. It is known to its caller by a name.
func (f *follower) checkCall(fn *function, name string, a arguments) {
	body := f.sources.function(fn)
	if body == nil {
		return
	}
	if kind, argument := misfit(body.Parameters, a); kind != "" {
		f.missing("TypeError", &Fault{Kind: kind, Module: fn.module.name, Name: name, File: fn.module.file, Argument: argument})
	}
}

func (f *follower) isForeign(m *module) bool { return topOf(m.name) != topOf(f.frame.module.name) }

// misfit returns how some arguments do not fit some parameters, or "".
func misfit(parameters []syntax.Parameter, a arguments) (kind FaultKind, argument string) {
	hasStars := func(stars int) bool {
		return slices.ContainsFunc(parameters, func(p syntax.Parameter) bool { return p.Stars == stars })
	}
	for _, k := range a.keywords {
		takes := func(p syntax.Parameter) bool { return p.Name == k.name && p.Stars == 0 && !p.PositionalOnly }
		if !slices.ContainsFunc(parameters, takes) && !hasStars(2) {
			return UnknownArgument, k.name
		}
	}
	left := len(a.positional)
	for _, p := range parameters {
		isNamed := slices.ContainsFunc(a.keywords, func(k keyword) bool { return k.name == p.Name })
		switch {
		case p.Stars != 0:
		case left > 0 && !p.KeywordOnly:
			left--
		case p.Default == nil && !isNamed:
			return MissingArgument, p.Name
		}
	}
	if left > 0 && !hasStars(1) {
		return TooManyArguments, ""
	}
	return "", ""
}

// checkConstruction is checkCall for the __init__ of a class.
func (f *follower) checkConstruction(c *class, a arguments) {
	if !f.isForeign(c.module) {
		return
	}
	if !c.searched {
		c.searched = true
		c.initializer, _ = c.findInitializer()
	}
	if c.initializer != nil {
		a.positional = slices.Concat([]value{nil}, a.positional)
		f.checkCall(c.initializer, c.def.Name, a)
	}
}

// findInitializer reports as plain a class in whose ancestry nothing but __init__ could get at the arguments.
func (c *class) findInitializer() (initializer *function, plain bool) {
	if c.def.Decorated || len(c.bases) > 1 {
		return nil, false
	}
	if len(c.bases) == 1 && c.bases[0] != external("object") {
		base, known := c.bases[0].(*class)
		if !known {
			return nil, false
		}
		if initializer, plain = base.findInitializer(); !plain {
			return nil, false
		}
	}
	for _, s := range c.def.Body {
		switch s := s.(type) {
		case *syntax.Def:
			if s.Name == "__new__" || s.Name == "__init_subclass__" || (s.Name == "__init__" && s.Wrappers != nil) {
				return nil, false
			}
			if s.Name == "__init__" {
				initializer = &function{def: s, module: c.module, file: c.module.source}
			}
		case *syntax.Assign:
			if target, ok := s.Targets[0].(*syntax.Name); !ok || target.ID == "__init__" || target.ID == "__new__" {
				return nil, false
			}
		default:
			return nil, false
		}
	}
	return initializer, true
}
