// Package rules turns facts into findings. Each cause is one Rule, in a file of
// its own name, and its Help is the cause's manual page.
package rules

import (
	"cmp"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/plan"
)

// Rule establishes one cause. It reads only through its arguments.
type Rule struct {
	Cause finding.Cause
	// Title is one line; Help is a few paragraphs.
	Title, Help string
	// Avoid is the popular wrong fix, unless a finding names its own.
	Avoid string

	// explain is offered each failed load that no earlier rule explained. Its
	// Summary is only the reason: the consequence is put in front.
	explain func(*Facts, *failure) *finding.Finding
	// explainImport is offered each fault in Python code that no earlier rule explained.
	explainImport func(*Facts, *importFault) *finding.Finding
	// check looks for faults that no failed load shows.
	check func(*Facts) []finding.Finding
}

// All lists the rules. The order decides which rule explains a failure that
// several could, so the specific come before the general.
func All() []*Rule {
	return []*Rule{
		&interpreterMissing, &addressSpaceLimit, &noexecMount, &execStack, &staticTLS,
		&driverStub, &driverNotInjected, &driverMissing, &driverKernelMismatch, &deviceHidden, &devicePermission, &fabricManager, &driverWedged,
		&filePermission, &corruptFile, &moduleShadowed, &moduleMissing, &duplicatePackages, &cpuOnlyBuild, &mixedChannels, &packageIncompatible,
		&cxxRuntimeOld, &eagerBinding, &loadOrder, &mixedLibraryVersions, &libraryShadowed, &glibcOld, &driverOld, &symbolRemoved,
		&libraryNotOnPath, &wrongArchitecture, &sonameMajorMismatch, &libraryMissing, &abiMismatch,
		&archUnsupported, &ptxUnsupported, &toolkitNotFound, &hostToolchainMissing,
		&staleBuild, &preferenceIgnored, &backendNotImported, &homePackages, &noDevice, &gpuWorkFailed, &notALoadProblem,
	}
}

// Named returns the rule of a cause, or nil.
func Named(cause finding.Cause) *Rule {
	all := All()
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.Cause == cause }); i >= 0 {
		return all[i]
	}
	return nil
}

// Evaluate applies every rule. Findings come most likely root cause first: by
// severity, and then in the order in which a user would meet them.
func Evaluate(facts *Facts) []finding.Finding {
	facts.rules = All()
	facts.origins = &origin.Finder{Machine: facts.Machine, Places: origin.Places{
		Prefix: facts.Prefix, Kernel: facts.Kernel, Wrappers: facts.Wrappers, ActivatedAt: facts.ActivatedAt,
	}}
	var checked, late []finding.Finding
	early, foreign := facts.foreignWheels()
	for _, outcome := range facts.Outcomes {
		if slices.Contains(foreign, outcome.Framework) {
			continue
		}
		if found := facts.explainOutcome(outcome); outcome.Stage.When == plan.Import {
			early = append(early, found...)
		} else {
			late = append(late, found...)
		}
	}
	if foreign == nil {
		early = append(early, facts.explainImports()...)
	}
	facts.askAboutImports()
	for _, rule := range facts.rules {
		if rule.check == nil || !facts.concerns(rule) {
			continue
		}
		for _, found := range rule.check(facts) {
			rule.stamp(&found)
			if rule == &noDevice {
				late = append(late, found)
			} else {
				checked = append(checked, found)
			}
		}
	}
	findings := facts.blameHome(slices.Concat(early, facts.checkJulia(), facts.checkWindows(), checked, late))
	facts.reword(findings)
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return a.Severity.Rank() - b.Severity.Rank() })
	findings = merge(findings)
	for i := range findings {
		facts.withholdOverwrites(&findings[i])
	}
	return findings
}

func (r *Rule) stamp(found *finding.Finding) {
	found.Cause = cmp.Or(found.Cause, r.Cause)
	if found.Cause == r.Cause {
		found.Avoid = cmp.Or(found.Avoid, r.Avoid)
	}
}

// merge folds the symptoms of one root cause into its first finding.
func merge(findings []finding.Finding) (merged []finding.Finding) {
	for _, next := range findings {
		i := slices.IndexFunc(merged, func(f finding.Finding) bool { return f.Same(&next) })
		if i < 0 {
			merged = append(merged, next)
			continue
		}
		first := &merged[i]
		if next.Severity == finding.Note && first.Severity != finding.Note {
			continue
		}
		for _, action := range next.Breaks {
			if !slices.Contains(first.Breaks, action) {
				first.Breaks = append(first.Breaks, action)
			}
		}
		// Several libraries can be missing for one reason, and one command brings them all.
		if next.Culprit != first.Culprit && len(next.Evidence) > 0 && next.Evidence[0].Label == labelNeeds {
			if !slices.Contains(first.Others, next.Culprit) {
				first.Others = append(first.Others, next.Culprit)
			}
			joinInstalls(first, &next)
		}
	}
	return merged
}

func joinInstalls(first, next *finding.Finding) {
	if len(first.Remedies) == 0 || len(next.Remedies) == 0 {
		return
	}
	into := first.Remedies[0].Packages
	from := next.Remedies[0].Packages
	if into == nil || from == nil || into.Conda != from.Conda || into.Index != from.Index || into.Remove != nil {
		return
	}
	into.Reinstall = into.Reinstall || from.Reinstall
	// On Windows each wheel's folder has to go on PATH too.
	for _, more := range next.Remedies[0].Variables {
		if edits := &first.Remedies[0].Variables; more.Name == "PATH" && *edits == nil {
			*edits = []finding.VariableEdit{more}
		} else if more.Name == "PATH" && !slices.Contains((*edits)[0].Prepend, more.Prepend[0]) {
			(*edits)[0].Prepend = append((*edits)[0].Prepend, more.Prepend...)
		}
	}
	for _, requirement := range from.Install {
		if !slices.ContainsFunc(into.Install, func(r finding.Requirement) bool { return r.Name == requirement.Name }) {
			into.Install = append(into.Install, requirement)
		}
	}
}
