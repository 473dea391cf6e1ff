package fix

import (
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/view/staged"
)

// Plan is one coherent set of fixes for a diagnosis.
type Plan struct {
	// Steps are what `culprit fix` would do, in order.
	Steps []Step
	// Left holds the errors that it cannot mend by itself, with their fixes.
	Left []finding.Finding

	// Variables is the net effect of the steps on variables.
	Variables []finding.VariableEdit
}

// Step is a fix and the finding that it mends.
type Step struct {
	Cause   cause.ID    `json:"cause"`
	Problem string      `json:"problem"`
	Fix     finding.Fix `json:"fix"`
	// Staged is the exact change of packages that was proved. It is nil for other fixes, and for Julia's.
	Staged *staged.Change `json:"-"`

	found finding.Finding
}

// Reach says which remedies a plan may use.
type Reach struct {
	Variables, Files, Packages bool
	// Strict lets warnings change packages too. Otherwise only their variables are mended.
	Strict bool
	// Once says that the variables are for one command, so nothing has to keep them.
	Once bool
	// Futile holds steps that were tried in vain. Their findings are left.
	Futile []Step
}

// NewPlan takes the findings in turn. Each fix that can be simulated is laid
// over the machine before the next finding is looked at, so later fixes build
// on earlier ones, and faults that were hidden come to light.
func NewPlan(d *diagnose.Diagnosis, reach Reach) *Plan {
	const maxSteps = 24
	plan := new(Plan)
	changed := false
	var handled []finding.Finding
	for range maxSteps {
		Choose(d, finding.Warning)
		found, fix := reach.next(d, handled)
		if found == nil {
			break
		}
		handled = append(handled, *found)
		change := fix.Remedy.Packages
		// Whether a package has to change twice shows in the next round.
		if change != nil && (plan.overlaps(d, change) || (changed && movesOthers(d, change))) {
			continue
		}
		// Two findings can call for one and the same change.
		if !slices.ContainsFunc(plan.Steps, func(s Step) bool { return slices.Equal(s.Fix.Commands, fix.Commands) }) {
			plan.Steps = append(plan.Steps, Step{Cause: found.Cause, Problem: found.Summary, Fix: *fix, found: *found})
		}
		plan.Variables = joinEdits(plan.Variables, fix.Remedy.Variables)
		// What a package manager will do cannot be simulated, so all but other packages waits for another round.
		if change != nil && movesOthers(d, change) {
			break
		} else if change != nil {
			changed = true
			reach.Variables = false
			reach.Files = false
			continue
		}
		if after := rediagnose(d, fix.Remedy, false); after != nil {
			d = after
		}
	}
	for _, found := range d.Findings {
		if found.Severity == finding.Error && !slices.ContainsFunc(handled, func(h finding.Finding) bool { return h.Same(&found) }) {
			plan.Left = append(plan.Left, found)
		}
	}
	return plan
}

func (r Reach) next(d *diagnose.Diagnosis, handled []finding.Finding) (*finding.Finding, *finding.Fix) {
	for i := range d.Findings {
		found := &d.Findings[i]
		if slices.ContainsFunc(handled, func(h finding.Finding) bool { return h.Same(found) }) ||
			slices.ContainsFunc(r.Futile, func(s Step) bool { return s.isFor(found) }) {
			continue
		}
		for j, fix := range found.Fixes {
			remedy := fix.Remedy
			packages := r.Packages && (found.Severity == finding.Error || r.Strict)
			if remedy.Automatic() && (!fix.Manual || r.Once) && (remedy.Variables == nil || r.Variables) &&
				(remedy.Link == nil || r.Files) && (remedy.Packages == nil || packages) {
				return found, &found.Fixes[j]
			}
		}
	}
	return nil, nil
}

// movesOthers reports whether other fixes may be wrong after a change: a solver
// can move anything, and extensions are chosen to suit their framework.
func movesOthers(d *diagnose.Diagnosis, change *finding.PackageChange) bool {
	return change.Conda || change.Julia || slices.ContainsFunc(d.Subjects, func(f *plan.Framework) bool {
		return f.Base != nil && slices.Contains(moved(d, change), f.Base.Name)
	})
}

// moved leaves out the wheels that a change names only to hold them where they are.
func moved(d *diagnose.Diagnosis, change *finding.PackageChange) []string {
	return slices.DeleteFunc(change.Names(), func(name string) bool {
		return !change.Conda && !change.Julia && !change.Reinstall && slices.ContainsFunc(change.Install, func(r finding.Requirement) bool {
			installed := d.Python.Distribution(name)
			return r.Name == name && installed != nil && r.Spec.Exact() == installed.Version
		})
	})
}

// overlaps reports whether a step already changes one of these packages.
func (p *Plan) overlaps(d *diagnose.Diagnosis, change *finding.PackageChange) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		earlier := s.Fix.Remedy.Packages
		return earlier != nil && slices.ContainsFunc(moved(d, earlier), func(name string) bool {
			return slices.Contains(moved(d, change), name)
		})
	})
}
