package experiment

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/experiment/search"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/trial"
)

// division is a change taken apart: a folder into its files, or a variable into its options.
type division struct {
	parts []string
	// only returns the change that takes away no more than some of the parts.
	only func(some []string) change
}

// divide gives no parts for a change that has none.
func (r *repeater) divide(whole change) division {
	m := r.d.Machine
	hide := func(dir string) func([]string) change {
		return func(some []string) change { return change{kind: hideFiles, name: dir, parts: some} }
	}
	switch {
	case whole.kind == hideFiles:
		return division{whole.parts, hide(whole.name)}
	case whole.kind == dropEntry && !m.IsWindows():
		dir := m.Abs(whole.parts[0])
		return division{entriesOf(m, dir, "*"), hide(dir)}
	case whole.kind == unsetVariable:
		parts, separator := splitValue(whole.name, m.Getenv(whole.name))
		return division{parts, func(some []string) change {
			kept := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return slices.Contains(some, part) })
			edit := &finding.VariableEdit{Name: whole.name, Value: new(strings.Join(kept, separator))}
			return change{kind: dropPart, name: whole.name, edit: edit, parts: some}
		}}
	}
	return division{}
}

// searchParts prepares a search among the parts of a change, with some other changes made throughout.
func (r *repeater) searchParts(d division, others []change) *search.Search {
	words := wordsOf(r.failure.now)
	var candidates []search.Candidate
	for _, part := range d.parts {
		candidates = append(candidates, search.Candidate{Weight: r.weigh(part, words)})
	}
	return search.New(candidates, func(some []int) search.Verdict {
		if len(some) == 0 {
			return search.Same
		}
		return r.try(append(slices.Clone(others), d.only(pick(d.parts, some))))
	})
}

// refine makes one of some changes that work smaller.
func (r *repeater) refine(changes []change, i int) change {
	whole := changes[i]
	// The rest of a secret could not be written into the fix.
	if whole.kind == unsetVariable && !r.secrets.mayShow(whole.name) {
		return whole
	}
	others := slices.Delete(slices.Clone(changes), i, i+1)
	if whole.kind == unsetVariable {
		if c, found := r.corrected(whole.name, others); found {
			return c
		}
	}
	d := r.divide(whole)
	needed := d.parts
	if len(d.parts) > 1 {
		s := r.searchParts(d, others)
		needed = pick(d.parts, s.Narrow(s.All()))
	}
	switch {
	case whole.kind == dropEntry:
		// A folder on a path is seldom the user's own to change, so the fix still drops all of it.
		whole.within = needed
	case len(needed) < len(d.parts):
		return d.only(needed)
	}
	return whole
}

// harmfulPart looks into a variable or a folder that the trial cannot do without.
func (r *repeater) harmfulPart(whole change) (c change, found bool) {
	d := r.divide(whole)
	if len(d.parts) < 2 {
		return change{}, false
	}
	least, _ := r.searchParts(d, nil).Least()
	return d.only(pick(d.parts, least)), least != nil
}

// weigh favours a file or an option that the failure mentions.
func (r *repeater) weigh(part, words string) float64 {
	inStack := slices.ContainsFunc(r.failure.now.Frames(), func(frame trial.Frame) bool { return strings.HasPrefix(frame.File, part) })
	if option, _, _ := strings.Cut(strings.TrimLeft(part, "-"), "="); inStack || strings.Contains(words, path.Base(option)) {
		return named
	}
	return possible
}

// splitValue divides a list of flags, folders or options.
func splitValue(name, value string) (parts []string, separator string) {
	flags := strings.Fields(value)
	switch {
	case !slices.ContainsFunc(flags, func(flag string) bool { return !strings.HasPrefix(flag, "-") }):
		return flags, " "
	case strings.HasSuffix(name, "PATH") && !strings.Contains(value, `\`), name == "GLIBC_TUNABLES":
		separator = ":"
	case strings.Contains(value, ";"):
		separator = ";"
	default:
		separator = ","
	}
	return strings.Split(value, separator), separator
}
