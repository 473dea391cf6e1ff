package fix

import (
	"errors"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// IneffectiveError says that activating the environment would not give a variable the value that a fix needs.
type IneffectiveError struct {
	Variable string
	// Unreached says that activation ends before the fix's lines. Otherwise something sets the variable after them.
	Unreached bool
	// At is the line that sets it last, or "".
	At string
}

func (e *IneffectiveError) Error() string {
	if !e.Unreached {
		return fmt.Sprintf("activation sets %s again after the fix, at %s. Mend that line", e.Variable, e.At)
	}
	text := "activation ends, as at a `return`, before it reaches the lines that mend " + e.Variable + ". Take that out"
	if e.At != "" {
		text += ", or mend " + e.At
	}
	return text
}

// CheckActivation plays the environment's activation as it is on disk, since the session's diagnoses only suppose
// that it makes the edits. It returns an *IneffectiveError for an edit that is lost. Supposed is such a diagnosis.
func (s *Session) CheckActivation(supposed *diagnose.Diagnosis) error {
	home, isActivated := s.Home.(environmentHome)
	if !isActivated || s.Edits == nil {
		return nil
	}
	// What an earlier activation has left in this shell says nothing of the next.
	forgotten := map[string]*string{}
	for _, edit := range s.Edits {
		forgotten[madeName(home.Prefix, edit.Name)] = nil
	}
	player := &play.Player{Base: machine.Live().WithEnv(forgotten)}
	activated := player.Activate(familyOf(supposed.Machine), home.Prefix)
	if slices.ContainsFunc(player.Doubts, func(doubt play.Doubt) bool { return doubt.Kind == play.TooLong }) {
		return nil
	}
	for _, edit := range s.Edits {
		made := activated.Get(madeName(home.Prefix, edit.Name))
		last := activated.Get(edit.Name)
		lost := &IneffectiveError{Variable: edit.Name, Unreached: !made.Set, At: activated.SetAt()[edit.Name]}
		if lost.Unreached {
			return lost
		}
		if last.Str == made.Str || play.IsUnknown(made.Str) {
			continue
		}
		// A later script may only add to the variable, and do no harm.
		known := finding.VariableEdit{Name: edit.Name}
		if last.Set {
			known.Value = new(activated.Machine().Getenv(edit.Name))
		}
		actual, err := s.Diagnose(append(slices.Clone(s.Edits), known))
		if err != nil {
			return err
		}
		if bringsFaults(supposed, actual) {
			return lost
		}
	}
	return nil
}

// madeName is the variable in which the scripts note the value that they made.
func madeName(prefix, variable string) string { return savedName(prefix, variable) + "_MADE" }

func bringsFaults(before, after *diagnose.Diagnosis) bool {
	return slices.ContainsFunc(after.Findings, func(found finding.Finding) bool {
		wasThere := slices.ContainsFunc(before.Findings, func(other finding.Finding) bool { return other.Same(&found) })
		return found.Severity != finding.Note && !wasThere
	})
}

// VerifyActivation returns a *FutileError with the steps whose edits activation would lose.
func (s *Session) VerifyActivation(supposed *diagnose.Diagnosis, steps []Step) error {
	err := s.CheckActivation(supposed)
	lost, isLost := errors.AsType[*IneffectiveError](err)
	if !isLost {
		return err
	}
	futile := slices.DeleteFunc(slices.Clone(steps), func(step Step) bool {
		return !slices.ContainsFunc(step.Fix.Remedy.Variables, func(edit finding.VariableEdit) bool { return edit.Name == lost.Variable })
	})
	// An edit of an earlier fix says nothing against these steps.
	if len(futile) == 0 {
		return nil
	}
	return &FutileError{Steps: futile, Err: err}
}
