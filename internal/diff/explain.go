package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
)

func (g *Group) diagnose() (err error) {
	if g.diagnosis == nil {
		if g.diagnosis, err = g.side.Diagnose(); err != nil {
			return fmt.Errorf("%s: %w", g.side.Label, err)
		}
		fix.Choose(g.diagnosis, finding.Error)
	}
	return nil
}

// explain restates the errors that bad has and good lacks, and returns the
// differences behind them, with good's values first.
func explain(good, bad *Group) (findings []finding.Finding, blamed []Difference, err error) {
	differing := between(good.side, bad.side)
	if !slices.ContainsFunc(differing, Difference.matters) {
		return nil, nil, nil
	}
	for _, g := range []*Group{good, bad} {
		if err := g.diagnose(); err != nil {
			return nil, nil, err
		}
	}
	for _, found := range bad.diagnosis.Findings {
		if found.Severity != finding.Error {
			continue
		}
		c := comparison{good.diagnosis, bad.diagnosis, &found, differing}
		d, proof := c.behind()
		if c.isShared() && (d == nil || proof == "") {
			continue
		}
		restated := respelled(found, bad.diagnosis.Machine)
		// The other side's own error, or its lack of a GPU, may hide this one.
		where := "on " + bad.Label()
		role := "other"
		if len(good.Errors) == 0 && (bad.NoGPU || !good.NoGPU) {
			if len(bad.Members) > 1 {
				where += ","
			}
			where += " and not on " + good.Label()
			role = "works"
		}
		effect := restated.Summary
		evidence := restated.Evidence
		restated.Target = bad.Label()
		restated.Summary = where + ", " + effect
		if d != nil {
			sound, faulty := d.Values()
			restated.Culprit = d.Name
			restated.Evidence = nil
			blamed = append(blamed, *d)
			restated.Summary = title(d) + " is why it fails " + where
			restated.Add(role, good.labelFor(d)+": "+sound)
			restated.Add("fails", bad.labelFor(d)+": "+faulty)
			restated.Add("checked", proof)
			restated.Add("effect", effect)
			restated.Evidence = append(restated.Evidence, evidence...)
		}
		findings = append(findings, restated)
	}
	return findings, blamed, nil
}

// labelFor names those members that are known to have a value. Of a fact that
// their profiles leave out, that is only the one that was diagnosed.
func (g *Group) labelFor(d *Difference) string {
	grouped := slices.ContainsFunc(g.side.Profile, func(f Fact) bool {
		return (f.Kind == d.Kind && f.Name == d.Name) || (f.Kind == Culprit && strings.HasPrefix(f.Value, d.Name+"="))
	})
	if !grouped && (d.Name == commitFact || (d.Kind == Variable && !slices.Contains(diagnose.SteeringVariables(), d.Name))) {
		return g.side.Label
	}
	return g.Label()
}

// respelled writes a finding's paths as its own machine does, since a report may be about two kinds.
func respelled(found finding.Finding, m *machine.Machine) finding.Finding {
	found.Summary = m.NativeText(found.Summary)
	found.Culprit = m.NativeText(found.Culprit)
	found.Target = m.NativeText(found.Target)
	found.Evidence = slices.Clone(found.Evidence)
	found.Fixes = slices.Clone(found.Fixes)
	for i, evidence := range found.Evidence {
		found.Evidence[i].Text = m.NativeText(evidence.Text)
	}
	for i, fix := range found.Fixes {
		found.Fixes[i].Summary = m.NativeText(fix.Summary)
	}
	return found
}

func title(d *Difference) string {
	if d.Kind == Hardware || d.Name == commitFact {
		return "the " + d.Name
	}
	return d.Name
}

// comparison is one error of the bad side.
type comparison struct {
	good, bad *diagnose.Diagnosis
	found     *finding.Finding
	between   []Difference
}

// isShared reports whether the good side has the same error from the same culprit.
func (c comparison) isShared() bool {
	return slices.ContainsFunc(c.good.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Error && f.Cause == c.found.Cause && culpritOf(c.good, f) == culpritOf(c.bad, *c.found)
	})
}

// behind returns the difference that causes the error, or nil, and what a
// simulation showed. A difference that only happens to be there is not named.
func (c comparison) behind() (*Difference, string) {
	other := "the working"
	if c.good.Has(finding.Error) {
		other = "the other side's"
	}
	var untried []string
	for _, name := range c.suspectVariables() {
		switch c.cureBy(c.withVariable(name)) {
		case machine.Present:
			return c.ofVariable(name), "simulated with " + other + " value, the error is gone"
		case machine.Undetermined:
			untried = append(untried, name)
		case machine.Absent:
		}
	}
	if d := c.ofLimit(); d != nil {
		lifted := *c.bad.Machine
		lifted.Limits = c.good.Machine.Limits
		if c.cureBy(&lifted) == machine.Present {
			return d, "simulated with " + other + " limit, the error is gone"
		}
		return d, ""
	}
	// The working value may name folders that the failing side's snapshot does not hold.
	for _, name := range untried {
		if c.fixAgreesWithGood(name) {
			return c.ofVariable(name), "the simulated fix makes the same change as " + other + " value"
		}
	}
	for _, name := range []string{decidingFact(c.found.Cause), c.found.Culprit, path.Base(c.found.Culprit)} {
		if d := c.find(func(d Difference) bool { return d.Name == name && d.Kind != Verdict && d.Kind != Culprit }); d != nil {
			return d, ""
		}
	}
	return c.find(func(d Difference) bool { return d.Kind == Package && c.isAboutRelease(d.Name) }), ""
}

func (c comparison) find(matches func(Difference) bool) *Difference {
	if i := slices.IndexFunc(c.between, matches); i >= 0 {
		return &c.between[i]
	}
	return nil
}

// suspectVariables lists those that differ and could have caused the error.
func (c comparison) suspectVariables() []string {
	// One system's values mean nothing on the other.
	if c.good.OnWindows() != c.bad.OnWindows() {
		return nil
	}
	return slices.DeleteFunc(diagnose.Variables(), func(name string) bool {
		return variable(c.good, name) == variable(c.bad, name) || !c.concerns(name)
	})
}

// ofVariable also serves for one that profiles leave out because it does not tell nodes apart, such as CUDA_VISIBLE_DEVICES.
func (c comparison) ofVariable(name string) *Difference {
	known := c.find(func(d Difference) bool { return d.Kind == Variable && d.Name == name })
	return cmp.Or(known, &Difference{Kind: Variable, Name: name, First: variable(c.good, name), This: variable(c.bad, name)})
}

// ofLimit returns the difference in the limit that is the error's culprit, or nil. Profiles leave out Windows' commit.
func (c comparison) ofLimit() *Difference {
	ample := c.good.Machine.Limits.Data
	short := c.bad.Machine.Limits.Data
	if c.found.Culprit == commitFact && c.good.OnWindows() && ample > short {
		return &Difference{Kind: Limit, Name: commitFact, First: finding.Size(ample) + " left", This: finding.Size(short) + " left"}
	}
	return c.find(func(d Difference) bool { return d.Kind == Limit && d.Name == c.found.Culprit })
}

// decidingFact names the fact of a machine on which a cause depends, or returns "".
func decidingFact(id cause.ID) string {
	switch {
	case id.Is(cause.DecidedByDriver):
		return driverFact
	case id.Is(cause.DecidedByGPU):
		return gpuFact
	case id.Is(cause.DecidedByGlibc):
		return glibcFact
	}
	return ""
}

// concerns spares the simulation of variables that cannot have caused the error.
func (c comparison) concerns(name string) bool {
	steers := slices.Contains(diagnose.SteeringVariables(), name) || (name == "PATH" && c.bad.OnWindows())
	return steers || c.found.Culprit == name || c.fixedThrough(name)
}

func (c comparison) fixedThrough(name string) bool {
	return slices.ContainsFunc(c.found.Fixes, func(fix finding.Fix) bool {
		_, edited := fix.Env[name]
		return edited && fix.Proof == finding.Simulated
	})
}

// fixAgreesWithGood reports whether a simulated fix drops only entries that the
// working value lacks, and adds only entries that it has.
func (c comparison) fixAgreesWithGood(name string) bool {
	working := c.withVariable(name).PathList(name)
	has := func(entry string) bool { return slices.Contains(working, entry) }
	lacks := func(entry string) bool { return !has(entry) }
	return slices.ContainsFunc(c.found.Fixes, func(fix finding.Fix) bool {
		edits := fix.Remedy.Variables
		return fix.Proof == finding.Simulated && len(edits) == 1 && edits[0].Name == name && edits[0].EditsList() &&
			!slices.ContainsFunc(edits[0].Drop, has) && !slices.ContainsFunc(edits[0].Prepend, lacks)
	})
}

// isAboutRelease reports whether the finding lies in the release or build of a framework.
func (c comparison) isAboutRelease(name string) bool {
	if !c.found.Cause.Is(cause.OfRelease) {
		return false
	}
	names := []string{name}
	if framework := plan.Find(c.bad.Subjects, name); framework != nil {
		names = append(names, framework.PackageNames()...)
	}
	return slices.ContainsFunc(c.bad.Parties(*c.found), func(party string) bool { return slices.Contains(names, party) })
}

// withVariable returns the bad machine with the good one's value.
func (c comparison) withVariable(name string) *machine.Machine {
	var value *string
	if working, set := c.good.Machine.LookupEnv(name); set && c.good.Isolated() && c.bad.Isolated() {
		value = new(strings.ReplaceAll(working, c.good.Machine.Native(c.good.Prefix+"/"), c.bad.Machine.Native(c.bad.Prefix+"/")))
	} else if set {
		value = &working
	}
	return c.bad.Machine.WithEnv(map[string]*string{name: value})
}

// cureBy says whether an edit is a cure: the error is gone, and there is no new one.
func (c comparison) cureBy(edited *machine.Machine) machine.Answer {
	// A fresh view has none of the open questions of earlier trials.
	after, err := c.bad.Again(edited.Through(func(tree machine.Tree) machine.Tree { return tree }), c.bad.Options)
	if err != nil || len(after.Questions) > len(c.bad.Questions) {
		return machine.Undetermined
	}
	if slices.ContainsFunc(after.Findings, func(f finding.Finding) bool {
		known := slices.ContainsFunc(c.bad.Findings, func(old finding.Finding) bool { return old.Same(&f) })
		return f.Severity == finding.Error && (f.Same(c.found) || !known)
	}) {
		return machine.Absent
	}
	return machine.Present
}
