package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
)

// importFault is what a followed import ends with, and the wheels on its two sides.
type importFault struct {
	*imports.Fault
	followed *plan.Followed
	// asker has the statement that fails, and other is what lacks something or is refused. Either may be nil.
	asker, other *python.Distribution
}

func (f *Facts) examineFault(followed *plan.Followed, fault *imports.Fault) *importFault {
	x := &importFault{Fault: fault, followed: followed, asker: f.Python.Provider(fault.Asker().File)}
	x.other = cmp.Or(f.Python.Distribution(fault.Distribution), f.Python.Provider(fault.File))
	// A package may refuse on behalf of its caller, and a lazy module imports on behalf of whoever asks.
	for _, place := range slices.Backward(fault.Chain) {
		if x.asker == x.other && x.other != nil && fault.Kind == imports.Refusal {
			x.asker = f.Python.Provider(place.File)
		}
	}
	return x
}

// explainImports gives a finding for each followed import that fails in Python code.
func (f *Facts) explainImports() (findings []finding.Finding) {
	for _, followed := range f.Followed {
		if followed.Trace == nil || followed.Trace.Fault == nil || followed.Trace.Fault.Kind == imports.NativeFailure {
			continue
		}
		x := f.examineFault(followed, followed.Trace.Fault)
		if f.explainedOtherwise(x) {
			continue
		}
		for _, rule := range f.rules {
			if rule.explainImport == nil {
				continue
			}
			if found := rule.explainImport(f, x); found != nil {
				rule.stamp(found)
				effect := followed.Action() + " will fail"
				found.Severity = severityFor(followed.Framework, finding.Error)
				found.Summary = effect + ": " + found.Summary
				found.Breaks = []string{effect}
				findings = append(findings, *found)
				break
			}
		}
	}
	return findings
}

// explainedOtherwise reports whether a native file fails before the fault, or a plan knows the same refusal and its fix.
func (f *Facts) explainedOtherwise(x *importFault) bool {
	if f.ImportFails(x.followed.Framework) {
		return true
	}
	return x.Kind == imports.Refusal && slices.ContainsFunc(f.Subjects, func(subject *plan.Framework) bool {
		if subject.Package == nil || subject.Marker == "" || topModule(x.Asker().Module) != subject.Name {
			return false
		}
		known := append(f.cudaBounds(subject), f.partnerBounds(subject)...)
		return slices.ContainsFunc(known, func(found finding.Finding) bool { return found.Severity == finding.Error })
	})
}

func topModule(name string) string {
	top, _, _ := strings.Cut(name, ".")
	return top
}

// askerName names the side that fails.
func (x *importFault) askerName() string {
	if x.asker != nil {
		return wheelName(x.asker)
	}
	if x.Asker().Module == "__main__" {
		return path.Base(x.Asker().File)
	}
	return topModule(x.Asker().Module)
}

// otherName names the side that lacks something.
func (x *importFault) otherName() string {
	if x.other != nil {
		return wheelName(x.other)
	}
	return cmp.Or(x.Distribution, topModule(x.Module))
}

func wheelName(d *python.Distribution) string {
	return strings.TrimSpace(d.Name + " " + string(d.Version.Public()))
}

// wanted is the dotted name that is missing.
func (x *importFault) wanted() string { return strings.TrimSuffix(x.Module+"."+x.Name, ".") }

// addChain shows the failing statement, and the packages through which the import comes to it.
func (x *importFault) addChain(found *finding.Finding) {
	if len(x.Chain) == 0 {
		return
	}
	asker := x.Asker()
	if x.Kind == imports.Refusal {
		found.Add("raises", fmt.Sprintf("at %s:%d", asker.File, asker.Line))
	} else {
		found.Add(labelNeeds, fmt.Sprintf("%s, at %s:%d", x.wanted(), asker.File, asker.Line))
	}
	var packages []string
	for _, place := range x.Chain {
		if top := topModule(place.Module); !slices.Contains(packages, top) && top != "__main__" {
			packages = append(packages, top)
		}
	}
	if len(packages) > 1 {
		found.Add("through", strings.Join(packages, " > "))
	}
}

// askAboutImports leaves the verdict open where an import could not be followed to its end.
func (f *Facts) askAboutImports() {
	for _, followed := range f.Followed {
		trial := remedy.Spell(f.Machine, f.Python.Program, "-c", "import "+followed.Subject.Module)
		if followed.Subject.Script != "" {
			trial = remedy.Spell(f.Machine, f.Python.Program, followed.Subject.Script)
		}
		switch trace := followed.Trace; {
		case trace == nil && followed.Framework.Marker == "" && !f.WithoutTraces:
			f.Ask("the snapshot does not hold what "+followed.Action()+" does", "take the snapshot again with the same --import")
		case trace == nil, trace.Fault != nil, f.ImportFails(followed.Framework):
		case trace.Unread != nil:
			f.Ask(fmt.Sprintf("cannot follow %s: %s", trace.Unread[0].File, trace.Unread[0].Reason), trial)
		case trace.Modules == 0 || slices.Contains(trace.Hidden, topModule(followed.Subject.Module)):
			if trace.Hidden != nil {
				f.Ask(followed.Action()+" goes through an import hook, which looking cannot follow", trial)
			}
		case !followed.Framework.Incidental || followed.Framework.Wanted:
			if x := f.weightyDoubt(followed); x != nil {
				f.Ask(fmt.Sprintf("whether %s fails: %s", followed.Action(), x.describeDoubt()), trial)
			}
		}
	}
}

// weightyDoubt returns the first doubtful fault that is more than an optional package being absent, or nil.
func (f *Facts) weightyDoubt(followed *plan.Followed) *importFault {
	for _, doubt := range followed.Trace.Doubts {
		x := f.examineFault(followed, doubt)
		optional := x.Kind == imports.MissingModule && x.other == nil && f.unmetRequirementFor(x) == nil && f.Python.Recorders(x.Module) == nil
		// Within one wheel, both sides were released together.
		own := x.Kind != imports.Refusal && x.asker != nil && x.asker == x.other
		if !optional && !own && x.Kind != imports.NativeFailure {
			return x
		}
	}
	return nil
}

func (x *importFault) describeDoubt() string {
	place := fmt.Sprintf("%s:%d", x.Asker().File, x.Asker().Line)
	switch {
	case x.Kind == imports.Refusal:
		return place + " seems to raise an exception"
	case len(x.Chain) == 0:
		return x.otherName() + " seems to lack " + x.wanted()
	case x.MaySupply:
		return fmt.Sprintf("%s needs %s, which only code that was not followed could supply", place, x.wanted())
	}
	return fmt.Sprintf("%s, if it is reached, needs %s, which is missing", place, x.wanted())
}
