package rules

import (
	"cmp"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/packages"
	"github.com/culprit/culprit/internal/rules/rule"
)

// explainOutcome explains the first problem of a failed load. The others add to
// it if they have the same cause, and otherwise wait until it is mended.
func explainOutcome(f *rule.Facts, outcome *plan.Outcome, afterOther bool) (findings []finding.Finding) {
	const maxGroups = 24
	// The framework whose import is in the way has the finding.
	if slices.Contains(f.Subjects, outcome.Blocker) && f.ImportFails(outcome.Blocker) {
		return nil
	}
	if outcome.Stage.When == plan.Scan && !f.Notes && harmlessPlugIn(f, outcome) {
		return nil
	}
	problems := callProblems(outcome)
	if outcome.Failed != nil {
		problems = slices.DeleteFunc(slices.Clone(outcome.Failed.Problems), func(p loader.Problem) bool { return p.When != loader.AtLoad })
	}
	for groups := 0; len(problems) > 0 && groups < maxGroups; groups++ {
		x := f.Examine(outcome, problems)
		x.AfterOther = afterOther
		problems = slices.DeleteFunc(problems, func(p loader.Problem) bool { return rule.SameFault(x.Related[0], p) })
		if found := explainFailure(f, x); found != nil && (findings == nil || found.Cause == findings[0].Cause) {
			findings = append(findings, *found)
		}
	}
	return findings
}

// explainFailure offers a failure to each rule in turn, and returns nil if all decline.
func explainFailure(f *rule.Facts, x *rule.Failure) (found *finding.Finding) {
	all := applicable(f)
	for _, r := range all {
		if r.Explain == nil {
			continue
		}
		if found = r.Explain(f, x); found != nil {
			found.Attribute(r.Cause)
			break
		}
	}
	if found == nil {
		return nil
	}
	addConsequence(f, x, found)
	for _, r := range all {
		if r.AddContext != nil {
			r.AddContext(f, x, found)
		}
	}
	return found
}

func addConsequence(f *rule.Facts, x *rule.Failure, found *finding.Finding) {
	effect := x.Consequence()
	found.Break(x.ID(), effect)
	if x.When == loader.AtCall {
		effect = path.Base(x.Module.Path) + " will die when it calls " + rule.ShortSymbol(x.Name)
		found.Breaks = []string{effect}
		found.Stages = nil
	}
	found.Involves = append(found.Involves, x.Path)
	if x.Module != nil {
		found.Involves = append(found.Involves, x.Module.Path)
	}
	found.Severity = rule.SeverityFor(x.Framework, cmp.Or(found.Severity, finding.Error).AtMost(likelySeverity(f, x, found)))
	if x.Seldom {
		effect = x.Framework.Title + " will fail on the few models that need this part of cuDNN"
	}
	// A process that was seen has had its chance to do that.
	if x.Rescue != nil && f.Adopted != nil {
		found.Advise(x.Rescue.Advice)
	} else if x.Rescue != nil {
		effect += " unless its libraries are preloaded"
		found.Severity = found.Severity.AtMost(finding.Warning)
		found.Advise(x.Rescue.Advice)
	}
	found.Summary = effect + ": " + found.Summary
	weighFailure(f, x, found)
}

// callProblems lists the lazily bound functions that are still undefined,
// except the driver's in a file that can open the driver by itself.
func callProblems(outcome *plan.Outcome) (problems []loader.Problem) {
	for _, load := range outcome.Loads {
		for _, problem := range load.Problems {
			if problem.When != loader.AtCall || outcome.Process.Callable(problem) {
				continue
			}
			library := knowledge.LibraryExporting(problem.Name)
			if library == nil || !library.Driver || slices.Contains(problem.Module.File.Needed, library.Soname(0)) {
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

// explainImports gives a finding for each followed import that fails in Python code.
func explainImports(f *rule.Facts) (findings []finding.Finding) {
	for _, followed := range f.Followed {
		if followed.Trace == nil || followed.Trace.Fault == nil || followed.Trace.Fault.Kind == imports.NativeFailure {
			continue
		}
		x := f.ExamineFault(followed, followed.Trace.Fault)
		if packages.ExplainedOtherwise(f, x) {
			continue
		}
		if found := ExplainFault(f, x); found != nil {
			effect := followed.Action() + " will fail"
			found.Severity = rule.SeverityFor(followed.Framework, finding.Error)
			found.Summary = effect + ": " + found.Summary
			found.Break(followed.ID(), effect)
			findings = append(findings, *found)
		}
	}
	return findings
}

// ExplainFault offers a fault in Python code to each rule in turn, and returns nil if all decline. The summary is only the reason.
func ExplainFault(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	for _, r := range applicable(f) {
		if r.ExplainImport == nil {
			continue
		}
		if found := r.ExplainImport(f, x); found != nil {
			found.Attribute(r.Cause)
			found.Involves = append(found.Involves, x.Asker().File, x.File)
			found.AskedBy = rule.ReleaseOf(x.AskingWheel)
			found.LackedBy = rule.ReleaseOf(x.OtherWheel)
			return found
		}
	}
	return nil
}
