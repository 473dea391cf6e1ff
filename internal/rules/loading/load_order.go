package loading

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Judge finds all that is wrong with one stage.
type Judge func(*rule.Facts, *plan.Outcome) []finding.Finding

// LoadOrder finds two imports that each work alone, and fail in one order.
func LoadOrder(judge Judge) rule.Rule {
	return rule.Rule{
		Cause:   cause.LoadOrder,
		Explain: explainLoadedEarlier,
		Check:   func(f *rule.Facts) []finding.Finding { return checkLoadOrder(f, judge) },
	}
}

// explainLoadedEarlier covers a real process in which something that no plan
// describes had loaded an unfit copy.
func explainLoadedEarlier(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if !x.LacksSymbols() || !f.Adopted[x.Provider] || len(x.Fits()) == 0 {
		return nil
	}
	first := "the code that opens that copy"
	for module := range x.Process.Modules() {
		if f.Adopted[module] && slices.ContainsFunc(module.Needs, func(need loader.Need) bool { return need.Module == x.Provider }) {
			first = path.Base(module.Path)
			if python.IsExtension(module.Path, module.File) {
				first = cmp.Or(f.Python.ModuleName(module.Path), first)
			}
			break
		}
	}
	found := &finding.Finding{Summary: "another " + rule.ShortName(x.Wanted) + " is loaded already", Culprit: f.Machine.Tidy(x.Path)}
	found.Needs(f.DescribeNeed(x))
	found.Add("loads", f.Describe(x.Path)+", loaded earlier for "+first)
	found.Add("hides", f.Describe(x.Fits()[0])+", which has what is needed")
	found.Advise("load " + x.Framework.Name + " before " + first)
	return found
}

func checkLoadOrder(f *rule.Facts, judge Judge) (findings []finding.Finding) {
	if f.Sequence != nil {
		return orderFaults(f, judge, f.Sequence, nil, finding.Error)
	}
	var sound []*plan.Framework
	for _, subject := range f.Subjects {
		if subject.Marker != "" && subject.Extends == "" && !f.ImportFails(subject) {
			sound = append(sound, subject)
		}
	}
	for _, first := range sound {
		for _, second := range sound {
			if first != second && interferes(f, first, second) {
				findings = append(findings, orderFaults(f, judge, f.Simulator.PlayAfter(first, second), first, finding.Warning)...)
			}
		}
	}
	return findings
}

// interferes reports whether one framework leaves anything behind that could
// matter to another, which spares playing most pairs.
func interferes(f *rule.Facts, first, second *plan.Framework) bool {
	before := f.Simulator.Used(first)
	for module := range f.Simulator.Used(second).Modules() {
		earlier := cmp.Or(before.Loaded(module.File.Soname), before.Loaded(module.Name))
		if earlier != nil && earlier.File != module.File && !module.Assumed() {
			return true
		}
	}
	host := f.Simulator.Host.SpareTLS()
	return 2*host-before.SpareTLS()-f.Simulator.Used(second).SpareTLS() > host
}

// orderFaults keeps the faults of a sequence that its members do not have alone.
func orderFaults(
	f *rule.Facts, judge Judge, outcomes []*plan.Outcome, first *plan.Framework, severity finding.Severity,
) (findings []finding.Finding) {
	worksThere := func(outcomes []*plan.Outcome) bool {
		isError := func(found finding.Finding) bool { return found.Severity == finding.Error }
		return !slices.ContainsFunc(outcomes, func(o *plan.Outcome) bool { return slices.ContainsFunc(judge(f, o), isError) })
	}
	for _, outcome := range outcomes {
		alone := slices.IndexFunc(f.Outcomes, func(o *plan.Outcome) bool { return o.Stage == outcome.Stage })
		found := judge(f, outcome)
		if len(found) == 0 || found[0].Severity != finding.Error || alone < 0 || len(judge(f, f.Outcomes[alone])) > 0 {
			continue
		}
		earlier := cmp.Or(first, f.Subjects[0])
		if earlier == outcome.Framework {
			earlier = f.Subjects[len(f.Subjects)-1]
		}
		fault := finding.Finding{Severity: severity, Culprit: found[0].Culprit, Evidence: found[0].Evidence}
		fault.Unmet = found[0].Unmet
		fault.Involves = found[0].Involves
		fault.Summary = fmt.Sprintf("after `import %s`, %s", earlier.Name, found[0].Summary)
		if found[0].Cause.Is(cause.Cumulative) {
			fault.Cause = found[0].Cause
			fault.Root = found[0].Root
		}
		if worksThere(f.Simulator.PlayAfter(outcome.Framework, earlier)) {
			fault.Propose(finding.Remedy{
				Summary:   fmt.Sprintf("import %s before %s", outcome.Framework.Name, earlier.Name),
				Simulated: true,
			})
		}
		fault.Propose(found[0].Remedies...)
		findings = append(findings, fault)
	}
	return findings
}
