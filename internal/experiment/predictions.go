package experiment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/trial"
)

// This file holds the model's findings against the trials.

func (a *attempt) goesThrough(stage finding.Stage) bool {
	return slices.Contains(a.stages, stage) || (a.work != nil && stage == plan.DriverStage())
}

// subjectOf returns the subject that a finding without stages blames, or nil.
func (e *experiment) subjectOf(found *finding.Finding) *plan.Framework {
	for _, subject := range e.d.Subjects {
		names := append(subject.PackageNames(), subject.Name)
		if slices.Contains(names, found.Culprit) || slices.Contains(names, found.Root) {
			return subject
		}
	}
	return nil
}

// isAbsence reports whether a finding says that a module which the user named is not installed.
func (e *experiment) isAbsence(found *finding.Finding) bool {
	return found.Cause == cause.ModuleMissing && slices.Contains(e.d.Absent, found.Culprit)
}

// predicts reports whether a finding says that an attempt fails.
func (e *experiment) predicts(found *finding.Finding, a *attempt) bool {
	switch subject := e.subjectOf(found); {
	case found.Severity == finding.Note:
		return false
	case e.isAbsence(found):
		return found.Culprit == a.subject.Name
	case found.Stages != nil:
		// A warning that breaks nothing only says which imports it concerns.
		return (found.Severity == finding.Error || found.Breaks != nil) && slices.ContainsFunc(found.Stages, a.goesThrough)
	case found.Severity != finding.Error:
		return false
	case subject != nil:
		return subject == a.subject
	}
	return a.work != nil || found.Cause == cause.NoDevice || found.Cause == cause.ModuleShadowed
}

// predictionOf returns the finding of the model's that explains some failures that are alike, or nil.
func (e *experiment) predictionOf(alike []failure) *finding.Finding {
	for _, f := range alike {
		for i := range e.d.Findings {
			if found := &e.d.Findings[i]; e.predicts(found, f.attempt) && !e.failsElsewhere(f) {
				return found
			}
		}
	}
	if alike[0].work == nil {
		return nil
	}
	return cmp.Or(e.warningThatFits(alike[0]), e.closingState(alike[0]))
}

// closingState returns the finding that the driver keeps programs from a GPU, if indeed no work has passed, or nil.
func (e *experiment) closingState(f failure) *finding.Finding {
	worked := slices.ContainsFunc(e.attempts, func(a *attempt) bool { return a.work != nil && a.outcome.Result == trial.Passed })
	inPython := f.now.Imported < len(f.trial.Imports) || (f.now.Root() != nil && f.now.Root().Kind != "")
	i := slices.IndexFunc(e.states, func(found finding.Finding) bool { return found.Cause != cause.GPUMemoryHeld })
	if worked || inPython || i < 0 {
		return nil
	}
	return &e.states[i]
}

// warningThatFits returns a finding that the words of a failure point to, although it is only a warning, or nil.
func (e *experiment) warningThatFits(f failure) *finding.Finding {
	facts, err := logs.Read(strings.NewReader(wordsOf(f.now)))
	if err != nil {
		return nil
	}
	copied := *e.d
	copied.Findings = slices.Clone(e.d.Findings)
	if explanation := logs.Explain(facts); explanation == nil || !copied.Reproduce(explanation) {
		return nil
	}
	return &e.d.Findings[slices.IndexFunc(e.d.Findings, func(found finding.Finding) bool { return found.Same(&copied.Findings[0]) })]
}

// failsElsewhere reports whether the model has an import end at a statement that its real failure does not pass through.
func (e *experiment) failsElsewhere(f failure) bool {
	trace := f.followed(e.d).Trace
	if trace == nil || trace.Fault == nil || trace.Fault.Kind == imports.NativeFailure || e.d.ImportFails(f.subject) {
		return false
	}
	asker := trace.Fault.Asker()
	return asker.File != "" && !slices.ContainsFunc(f.now.Exceptions, func(exception trial.Exception) bool {
		return slices.ContainsFunc(exception.Frames, func(frame trial.Frame) bool { return e.d.Machine.SameFile(frame.File, asker.File) })
	})
}

// predictionsMendedBy returns the findings of the model's that some changes do away with.
func (e *experiment) predictionsMendedBy(changes []change) (mended []finding.Finding) {
	after := e.d
	if edits := editsOf(changes); edits != nil {
		if again, err := e.d.Again(e.d.Machine.WithEnv(fix.Variables(e.d.Machine, edits)), e.d.Options); err == nil {
			after = again
		}
	}
	for _, found := range e.d.Findings {
		// The driver's states are in no repeated diagnosis.
		gone := !slices.ContainsFunc(after.Findings, sameAs(&found)) && !slices.ContainsFunc(e.states, sameAs(&found))
		blamed := slices.ContainsFunc(changes, func(c change) bool { return c.blames(&found) })
		if found.Severity != finding.Note && (gone || blamed) {
			mended = append(mended, found)
		}
	}
	return mended
}

// standsFor reports whether a finding of the model's says all that a search has found. It cannot stand for two settings, or another.
func standsFor(found *finding.Finding, changes []change) bool {
	return len(changes) == 1 && (found.Cause != cause.HarmfulSetting || found.Culprit == changes[0].name)
}

func sameAs(found *finding.Finding) func(finding.Finding) bool {
	return func(other finding.Finding) bool { return other.Same(found) }
}

// blames reports whether a change that no diagnosis can be repeated with is about the same thing as a finding.
func (c change) blames(found *finding.Finding) bool {
	switch c.kind {
	case hideFiles:
		return slices.Contains(c.parts, found.Culprit)
	case raiseLimit:
		return found.Cause == cause.AddressSpaceLimit
	case importFirst, importLast:
		return found.Cause == cause.LoadOrder
	}
	return false
}

// refutes reports whether what a finding says will fail has been seen to work.
func (e *experiment) refutes(found *finding.Finding) bool {
	if slices.ContainsFunc(e.tried.Confirmed, sameAs(found)) {
		return false
	}
	var concerned []*attempt
	for _, a := range e.attempts {
		if e.predicts(found, a) && a.outcome.Result != trial.Untried {
			concerned = append(concerned, a)
		}
	}
	fellShort := func(a *attempt) bool { return a.outcome.Failed() || a.outcome.Partial }
	if concerned == nil || slices.ContainsFunc(concerned, fellShort) {
		return false
	}
	if e.isAbsence(found) {
		return true
	}
	didWork := slices.ContainsFunc(concerned, func(a *attempt) bool { return a.work != nil })
	if found.Stages != nil {
		// The summary is about the first. A warning about GPU work is about the programs that do it in another way.
		first := slices.IndexFunc(concerned, func(a *attempt) bool { return a.goesThrough(found.Stages[0]) })
		return first >= 0 && (found.Severity == finding.Error || concerned[first].work == nil)
	}
	// An import may work and give the wrong module, and one framework's work says nothing of another's files.
	_, ofVariable := e.d.Machine.LookupEnv(found.Culprit)
	return didWork && found.Cause != cause.ModuleShadowed && (e.subjectOf(found) != nil || ofVariable || found.Cause.Is(cause.OfNode))
}
