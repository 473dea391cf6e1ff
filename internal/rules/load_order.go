package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
)

var loadOrder = Rule{
	Cause: "load-order",
	Title: "two imports each work alone, and fail in one order",
	Help: `A process holds one library of each name. If the first import loads an older copy than the second needs, the second gets that copy, whatever its own search paths say.

culprit tries each pair of installed frameworks in both orders, and warns. With --import a,b it plays exactly that order, and a failure is an error.

The fix is the order that works, or to let both find the newer copy.`,
	Avoid:   "rebuilding or reinstalling either package: each is sound",
	explain: explainLoadedEarlier,
	check:   checkLoadOrder,
}

// explainLoadedEarlier covers a real process in which something that no plan
// describes had loaded an unfit copy.
func explainLoadedEarlier(f *Facts, x *failure) *finding.Finding {
	if !x.lacksSymbols() || !f.Adopted[x.Provider] || len(x.fits()) == 0 {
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
	found := &finding.Finding{Summary: "another " + shortName(x.wanted) + " is loaded already", Culprit: f.Machine.Tidy(x.Path)}
	found.Add(labelNeeds, f.needs(x))
	found.Add(labelLoads, f.describe(x.Path)+", loaded earlier for "+first)
	found.Add(labelHides, f.describe(x.fits()[0])+", which has what is needed")
	found.Advise("load " + x.Framework.Name + " before " + first)
	return found
}

func checkLoadOrder(f *Facts) (findings []finding.Finding) {
	if f.Sequence != nil {
		return f.orderFaults(f.Sequence, nil, finding.Error)
	}
	var sound []*plan.Framework
	for _, subject := range f.Subjects {
		if subject.Marker != "" && subject.Extends == "" && !f.ImportFails(subject) {
			sound = append(sound, subject)
		}
	}
	for _, first := range sound {
		for _, second := range sound {
			if first != second && f.interferes(first, second) {
				findings = append(findings, f.orderFaults(f.Theatre.PlayAfter(first, second), first, finding.Warning)...)
			}
		}
	}
	return findings
}

// interferes reports whether one framework leaves anything behind that could
// matter to another, which spares playing most pairs.
func (f *Facts) interferes(first, second *plan.Framework) bool {
	before := f.Theatre.Used(first)
	for module := range f.Theatre.Used(second).Modules() {
		earlier := cmp.Or(before.Loaded(module.File.Soname), before.Loaded(module.Name))
		if earlier != nil && earlier.File != module.File && !module.Assumed() {
			return true
		}
	}
	host := f.Theatre.Host.SpareTLS()
	return 2*host-before.SpareTLS()-f.Theatre.Used(second).SpareTLS() > host
}

// orderFaults keeps the faults of a sequence that its members do not have alone.
func (f *Facts) orderFaults(outcomes []*plan.Outcome, first *plan.Framework, severity finding.Severity) (findings []finding.Finding) {
	faults := func(outcome *plan.Outcome) []finding.Finding {
		return slices.Concat(f.explainOutcome(outcome), f.mixedIn([]*plan.Outcome{outcome}), f.oldMutexes([]*plan.Outcome{outcome}))
	}
	for _, outcome := range outcomes {
		alone := slices.IndexFunc(f.Outcomes, func(o *plan.Outcome) bool { return o.Stage == outcome.Stage })
		found := faults(outcome)
		if len(found) == 0 || found[0].Severity != finding.Error || alone < 0 || len(faults(f.Outcomes[alone])) > 0 {
			continue
		}
		earlier := cmp.Or(first, f.Subjects[0])
		if earlier == outcome.Framework {
			earlier = f.Subjects[len(f.Subjects)-1]
		}
		fault := finding.Finding{Severity: severity, Culprit: found[0].Culprit, Evidence: found[0].Evidence}
		fault.Summary = fmt.Sprintf("after `import %s`, %s", earlier.Name, strings.Replace(found[0].Summary, "is found first", "is loaded already", 1))
		if found[0].Cause == "static-tls" || found[0].Cause == "address-space-limit" {
			fault.Cause = found[0].Cause
			fault.Root = found[0].Root
		}
		if reversed := f.Theatre.PlayAfter(outcome.Framework, earlier); !slices.ContainsFunc(reversed, func(o *plan.Outcome) bool {
			return slices.ContainsFunc(faults(o), func(other finding.Finding) bool { return other.Severity == finding.Error })
		}) {
			fault.Propose(finding.Remedy{Summary: fmt.Sprintf("import %s before %s", outcome.Framework.Name, earlier.Name), Simulated: true})
		}
		fault.Propose(found[0].Remedies...)
		findings = append(findings, fault)
	}
	return findings
}
