package fix

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/trial"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/staged"
)

// Move is what a step does to one package.
type Move struct {
	Name string `json:"name"`
	// Old is left out for a package that is added, and New for one that is removed.
	Old version.Version `json:"old,omitempty"`
	New version.Version `json:"new,omitempty"`
	// Download is the size of the archive in bytes, if the installer tells it.
	Download int64 `json:"download,omitempty"`
	// Local says that the old wheel did not come from an index.
	Local bool `json:"local,omitempty"`
	// Edited are the old wheel's Python files that were changed after its installation, relative to site-packages.
	Edited []string `json:"edited,omitempty"`
}

// Alternative is the other way to mend what a step does.
type Alternative struct {
	// Keep is the value of --keep that leads to it.
	Keep     []string `json:"keep"`
	Packages []Move   `json:"packages"`
}

// Proved is a staged change that has passed a diagnosis and a trial.
type Proved struct {
	Change    *staged.Change
	Moves     []Move
	Variables []finding.VariableEdit
	// Mends has at least one finding. Whole says that no error is left.
	Mends []finding.Finding
	Whole bool
	// Imported has the real imports that were made with the change, and Cured names those of them that fail without it.
	Imported map[string]*trial.Outcome
	Cured    []string
}

// Step writes the change out for a plan.
func (p Proved) Step(d *diagnose.Diagnosis) *Step {
	exact := &finding.PackageChange{Alone: true, Index: p.Change.Index, KeepPyPI: true}
	for _, pkg := range p.Change.Add {
		pin := finding.Pin(pkg.Name, pkg.Version)
		pin.Build = pkg.Build
		exact.Install = append(exact.Install, pin)
	}
	for _, move := range p.Moves {
		exact.Reinstall = exact.Reinstall || move.Old == move.New
		if move.New == "" {
			exact.Remove = append(exact.Remove, move.Name)
		}
	}
	exact.Conda = slices.ContainsFunc(slices.Concat(p.Change.Add, p.Change.Remove), func(pkg staged.Package) bool { return pkg.Conda })
	step := &Step{Cause: p.Mends[0].Cause, Problem: p.Mends[0].Summary, Packages: withOwnWork(d.Inventory, p.Moves), Staged: p.Change}
	step.mends = p.Mends
	step.imported = p.Imported
	step.cured = p.Cured
	describe(&step.Fix, d, finding.Remedy{Packages: exact, Variables: nativeEdits(d.Machine, p.Variables)})
	step.Fix.Summary = p.summary()
	describeLasting(&step.Fix, d, p.Change)
	step.Fix.Manual = false
	step.Fix.Proof = finding.Simulated
	step.Fix.Checked = p.proof(d)
	if p.Cured != nil {
		step.Fix.Proof = finding.Ran
	}
	return step
}

// summary names the packages that were chosen, and counts those that come along.
func (p Proved) summary() string {
	const mostNamed = 3
	var parts []string
	along := 0
	for _, move := range p.Moves {
		chosen := slices.ContainsFunc(p.Change.Requirements, func(r finding.Requirement) bool { return r.Name == move.Name })
		if (chosen || move.New == "") && len(parts) < mostNamed {
			parts = append(parts, move.String())
		} else {
			along++
		}
	}
	if along > 0 {
		parts = append(parts, "change "+finding.Count(along, "other package")+" to suit")
	}
	for _, edit := range p.Variables {
		parts = append(parts, remedy.DescribeEdit(edit))
	}
	return strings.Join(parts, ", ")
}

func (m Move) String() string {
	verb := "downgrade"
	switch {
	case m.Old == "":
		return "install " + m.Name + " " + string(m.New)
	case m.New == "":
		return "remove " + m.Name + " " + string(m.Old)
	case m.Old == m.New:
		return "reinstall " + m.Name + " " + string(m.New)
	case m.Old.Public() == m.New.Public():
		verb = "change"
	case m.Old.Before(m.New):
		verb = "upgrade"
	}
	return verb + " " + m.Name + " from " + string(m.Old) + " to " + string(m.New)
}

func (p Proved) proof(d *diagnose.Diagnosis) string {
	text := "with exactly these packages in a scratch folder, "
	if p.Cured != nil {
		text += trialText(d, p.Cured) + " works, and "
	}
	if p.Whole {
		text += "the check finds no error"
	} else {
		text += "this fault is gone"
	}
	intact := 0
	for module, outcome := range p.Imported {
		if !outcome.Failed() && !slices.Contains(p.Cured, module) {
			intact++
		}
	}
	if intact > 0 {
		text += "; " + finding.Count(intact, "other import") + " worked too"
	}
	return text
}
