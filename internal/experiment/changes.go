package experiment

import (
	"slices"

	"github.com/culprit/culprit/internal/experiment/search"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/trial"
)

// changeKind says what a change does to a trial.
type changeKind int

const (
	// unsetVariable, dropEntry and dropPart take away a variable, a folder from its list, and one of its options.
	unsetVariable changeKind = iota
	dropEntry
	dropPart
	// setValue, addSystemPath, moveCache and leaveOutUserSite give a variable a value.
	setValue
	addSystemPath
	moveCache
	leaveOutUserSite
	// proposed is the edit that one of the model's findings proposes.
	proposed
	hideFiles
	skipStartupFile
	raiseLimit
	// importFirst puts a module before the others, and importLast after them.
	importFirst
	importLast
)

// change is one way in which a trial is repeated.
type change struct {
	search.Candidate
	kind changeKind
	// name is the variable, file, folder or module that it is about.
	name string
	// edit is set for the kinds that change a variable.
	edit *finding.VariableEdit
	// parts has the files that are hidden, or what is taken from a value.
	parts []string
	// within has the files that do the harm in a folder that is dropped, if they are known.
	within []string
	limit  trial.Limit
}

func (c change) apply(t *trial.Trial) {
	others := slices.DeleteFunc(slices.Clone(t.Imports), func(name string) bool { return name == c.name })
	switch c.kind {
	case hideFiles:
		t.Hidden = slices.Concat(t.Hidden, c.parts)
	case skipStartupFile:
		t.Skipped = append(slices.Clone(t.Skipped), c.name)
	case raiseLimit:
		t.Raised = append(slices.Clone(t.Raised), c.limit)
	case importFirst:
		t.Imports = append([]string{c.name}, others...)
	case importLast:
		if len(others) < len(t.Imports) {
			t.Imports = append(others, c.name)
		}
	default:
		t.Machine = t.Machine.WithEnv(fix.Variables(t.Machine, []finding.VariableEdit{*c.edit}))
	}
}

// pick returns the items with the given numbers.
func pick[T any](items []T, numbers []int) (picked []T) {
	for _, i := range numbers {
		picked = append(picked, items[i])
	}
	return picked
}

func editsOf(changes []change) (edits []finding.VariableEdit) {
	for _, c := range changes {
		if c.edit != nil {
			edits = append(edits, *c.edit)
		}
	}
	return edits
}
