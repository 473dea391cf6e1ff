package experiment

import (
	"cmp"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/trial"
)

// signature tells failures apart. It leaves out messages, which hold addresses and temporary names.
type signature struct {
	result                  trial.Result
	ending, exception, lack string
	file                    string
	line                    int
}

func signatureOf(o *trial.Outcome) signature {
	s := signature{result: o.Result, ending: o.Ending}
	if root := o.Root(); root != nil {
		s.exception = root.Type
		s.lack = root.Module + " " + root.Name
	}
	// A loop that never ends is somewhere else each time. Each trial has its own folder for the work's file.
	if frames := o.Frames(); len(frames) > 0 && o.Result != trial.Hung {
		s.file = path.Base(frames[len(frames)-1].File)
		s.line = frames[len(frames)-1].Line
	}
	return s
}

// failure is an attempt that fails with the mends so far, and how it then does.
type failure struct {
	*attempt
	// now may differ from the attempt's first outcome, if that had two causes.
	now *trial.Outcome
}

// explainFailures takes the smallest failure with those that are like it, until none is left.
func (e *experiment) explainFailures() {
	// Each search takes a few trials, and an environment can be broken in dozens of places.
	const mostSearches = 8
	var open []failure
	for _, a := range e.attempts {
		if a.outcome.Failed() {
			open = append(open, failure{a, a.outcome})
		}
	}
	slices.SortStableFunc(open, func(a, b failure) int {
		return cmp.Or(a.size()-b.size(), cmp.Compare(a.outcome.Took, b.outcome.Took))
	})
	for searches := 0; len(open) > 0 && e.stopped == nil; searches++ {
		first := open[0]
		var result searchResult
		if searches < mostSearches {
			result = e.search(first)
		}
		switch {
		case result.passedAgain:
			open = e.forgive(first, open[1:])
		case result.changes != nil:
			open = e.blameSetting(first, result, open[1:])
		default:
			var alike, rest []failure
			for _, other := range open {
				if signatureOf(other.now) == signatureOf(first.now) {
					alike = append(alike, other)
				} else {
					rest = append(rest, other)
				}
			}
			e.blamePackages(alike, result.telling)
			open = rest
		}
	}
}

// size orders trials by how much takes part in them.
func (a *attempt) size() int {
	switch {
	case a.work != nil && a.work.When == plan.Use:
		return 3
	case a.work != nil:
		return 4
	case len(a.trial.Imports) > 1:
		return 2
	case a.subject.Marker == "" || a.subject.Extends != "":
		return 1
	}
	return 0
}

// forgive takes back a failure that did not repeat. Trials side by side may have left each other no room on the GPU.
func (e *experiment) forgive(f failure, open []failure) (left []failure) {
	f.outcome.Result = trial.Passed
	f.outcome.Exceptions = nil
	f.outcome.Ending = ""
	if e.gpuAlone {
		return open
	}
	e.gpuAlone = true
	for i, outcome := range e.runAll(attemptsOf(open)) {
		open[i].outcome = outcome
		if outcome.Failed() {
			left = append(left, failure{open[i].attempt, outcome})
		}
	}
	return left
}

func attemptsOf(failures []failure) (attempts []*attempt) {
	for _, f := range failures {
		attempts = append(attempts, f.attempt)
	}
	return attempts
}

// blameSetting reports what a search has found, and returns the failures that its changes do not mend.
func (e *experiment) blameSetting(f failure, result searchResult, open []failure) (left []failure) {
	e.locateCrash(f)
	e.mends = append(e.mends, result.changes...)
	again := attemptsOf(open)
	// The frameworks that worked must go on working.
	for _, a := range e.attempts {
		vital := a.work == nil || a.work.When == plan.Use
		if vital && a.outcome.Result == trial.Passed && (a.subject.Marker != "" || a.subject.Wanted) {
			again = append(again, a)
		}
	}
	mended := []failure{f}
	var harmed []string
	for i, outcome := range e.runAll(again) {
		switch {
		case i < len(open) && outcome.Failed():
			left = append(left, failure{open[i].attempt, outcome})
		case i < len(open):
			mended = append(mended, open[i])
		case outcome.Failed() && e.run(e.trialOf(again[i])).Failed():
			// It fails by itself too, and so not for lack of room beside the others.
			harmed = append(harmed, again[i].action+" then fails")
		}
	}
	if result.next != nil {
		left = slices.Insert(left, 0, failure{f.attempt, result.next})
	}
	found := e.settingFinding(f, result, harmed)
	predicted := e.predictionsMendedBy(result.changes)
	if predicted != nil && standsFor(&predicted[0], result.changes) {
		confirmed := e.confirm(&predicted[0], mended, finding.Error)
		isTried := func(untried finding.Remedy) bool {
			return untried.Rename != nil && slices.ContainsFunc(found.Remedies, func(tried finding.Remedy) bool {
				return tried.Rename != nil && *tried.Rename == *untried.Rename
			})
		}
		confirmed.Remedies = slices.Concat(found.Remedies, slices.DeleteFunc(slices.Clone(confirmed.Remedies), isTried))
	} else {
		// One root gives one finding. Looking was not wrong about these, so they are no disagreement.
		e.tried.Refuted = append(e.tried.Refuted, predicted...)
		e.report(found, mended, finding.Error)
	}
	return left
}

// blamePackages reports failures that are alike, and that no setting explains. Telling is as in a searchResult.
func (e *experiment) blamePackages(alike []failure, telling []string) {
	f := alike[0]
	severity := finding.Warning
	for _, other := range alike {
		// Many people do without a compiler or a library for some feature.
		dispensable := other.work != nil && other.work.When != plan.Use && other.now.Result == trial.Raised
		if !dispensable && rule.SeverityFor(other.subject, finding.Error) == finding.Error {
			severity = finding.Error
		}
	}
	if predicted := e.predictionOf(alike); predicted != nil {
		e.confirm(predicted, alike, severity)
		return
	}
	e.locateCrash(f)
	found := e.trace(f)
	if slices.Contains([]cause.ID{cause.ImportFailed, cause.GPUWorkFailed, cause.NativeCrash}, found.Cause) {
		if telling != nil {
			found.Add("suspect", "the value of "+rule.List(telling)+", without which it fails in another way")
		}
		blameFixedLimits(found)
	}
	e.report(found, alike, severity)
	if f.work != nil && f.now.Imported == len(f.trial.Imports) {
		e.tried.FailedWork = append(e.tried.FailedWork, diagnose.FailedWork{Trial: e.trialOf(f.attempt), Finding: *found})
	}
}

// report adds a finding of the trials' own. Its summary has only the reason so far.
func (e *experiment) report(found *finding.Finding, failures []failure, severity finding.Severity) {
	found.Severity = severity
	found.Summary = failures[0].effect() + ": " + found.Summary
	found.Attribute(found.Cause)
	if i := slices.IndexFunc(e.tried.Found, func(other finding.Finding) bool { return other.Same(found) }); i >= 0 {
		found = &e.tried.Found[i]
	} else {
		e.tried.Found = append(e.tried.Found, *found)
		found = &e.tried.Found[len(e.tried.Found)-1]
	}
	found.Severity = worse(found.Severity, severity)
	for _, f := range failures {
		if !slices.Contains(found.Breaks, f.effect()) {
			found.Breaks = append(found.Breaks, f.effect())
		}
		found.Stages = append(found.Stages, f.stages...)
	}
}

// confirm returns the copy of a finding of the model's that takes its place, now that it has been seen to happen.
func (e *experiment) confirm(predicted *finding.Finding, failures []failure, severity finding.Severity) *finding.Finding {
	i := slices.IndexFunc(e.tried.Confirmed, func(other finding.Finding) bool { return other.Same(predicted) })
	if i < 0 {
		i = len(e.tried.Confirmed)
		confirmed := *predicted
		unproved := func(line finding.Evidence) bool { return line.Label == "unproved" }
		confirmed.Evidence = slices.DeleteFunc(slices.Clone(predicted.Evidence), unproved)
		if e.d.BreaksAt(confirmed, plan.Fallback) && failures[0].now.Result != trial.OnCPU {
			// Looking expected it to carry on with the CPU.
			confirmed.Summary = failures[0].effect() + ": " + confirmed.Cause.Entry().Title
			confirmed.Breaks = []string{failures[0].effect()}
		}
		confirmed.Add("ran", failures[0].effect()+": "+e.quote(failures[0].now))
		e.tried.Confirmed = append(e.tried.Confirmed, confirmed)
	}
	confirmed := &e.tried.Confirmed[i]
	if severity.Rank() < confirmed.Severity.Rank() {
		confirmed.Severity = severity
		e.disagree(diagnose.Understated, confirmed)
	}
	return confirmed
}

func worse(a, b finding.Severity) finding.Severity {
	if b.Rank() < a.Rank() {
		return b
	}
	return a
}

// effect says what happened, as a clause.
func (f failure) effect() string {
	action := f.action
	switch imported := f.now.Imported; {
	case !f.now.Started && f.trial.Program != "":
		action = "starting " + path.Base(f.trial.Program)
	case f.work != nil && imported < len(f.trial.Imports):
		action = importAction(trial.Trial{Project: f.trial.Project, Imports: f.trial.Imports[imported : imported+1]})
	}
	switch f.now.Result {
	case trial.OnCPU:
		return action + " falls back to the CPU"
	case trial.WrongResult:
		return action + " gives a wrong result"
	case trial.Crashed:
		return action + " crashes"
	case trial.Hung:
		return action + " hangs"
	}
	return action + " fails"
}
