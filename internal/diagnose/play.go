package diagnose

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/plan"
)

func (d *Diagnosis) play() error {
	t := d.Theatre
	seen := d.Options.Observed
	if seen != nil && seen.adopt {
		d.Adopted = t.Adopt(seen.Mapped)
	}
	switch d.Target.Kind {
	case Program:
		d.Outcomes = append(d.Outcomes, t.PlayFirstUse(d.Outcomes[0])...)
		d.Outcomes = append(d.Outcomes, d.playGoProgram()...)
	case Library:
		d.Subjects = []*plan.Framework{t.ForFile(d.Target.Path, d.Target.Host != "")}
		d.Subjects[0].OpenFirst(d.Options.Before)
		d.playSubjects()
	case JuliaProject:
		d.playJulia()
	case Environment:
		if err := d.chooseSubjects(); err != nil {
			return err
		}
		d.playSubjects()
		if d.Thorough = d.Options.All; d.Thorough {
			d.Survey = t.Scan()
			d.Outcomes = append(d.Outcomes, d.Survey.Failures...)
		}
	}
	d.Outcomes = append(d.Outcomes, t.PlayDriver())
	return nil
}

func (d *Diagnosis) playSubjects() {
	outcomes := make([][]*plan.Outcome, len(d.Subjects))
	parallel.Each(len(d.Subjects)+1, func(i int) {
		if i == len(d.Subjects) {
			d.GPU()
			return
		}
		outcomes[i] = d.Theatre.Play(d.Subjects[i])
		if general := d.Subjects[i].Marker == ""; general {
			outcomes[i] = append(outcomes[i], d.Theatre.PlayFirstUse(outcomes[i][0])...)
		}
	})
	d.Outcomes = slices.Concat(outcomes...)
	// An earlier import can supply what a later one lacks, and then the order decides.
	for i, alone := range d.Outcomes {
		for _, ordered := range d.Sequence {
			if ordered.Stage == alone.Stage && alone.Failed != nil {
				d.Outcomes[i] = ordered
			}
		}
	}
}

// chooseSubjects takes the imports that were named, or else every framework, or
// else the environment's NVIDIA libraries.
func (d *Diagnosis) chooseSubjects() error {
	t := d.Theatre
	named := slices.Concat(d.Options.Imports, d.Options.Require)
	if d.Python == nil && len(d.Options.Imports) > 0 {
		return fmt.Errorf("--import needs Python, and %s has none", d.Target.Path)
	}
	if d.Options.Observed != nil {
		// A process that has imported nothing yet, such as a fresh kernel, is asked about everything.
		d.chooseObserved()
		if d.Subjects != nil || d.Options.Observed.Imports != nil {
			return nil
		}
	}
	add := func(f *plan.Framework) {
		if f != nil && !slices.Contains(d.Subjects, f) {
			d.Subjects = append(d.Subjects, f)
		}
	}
	var sequence []*plan.Framework
	for i, name := range named {
		if slices.Contains(named[:i], name) {
			continue
		}
		f := t.ForImport(name)
		if f == nil {
			// A requirement may go by its wheel's name, as pillow does. Or it lies where we could not look, which is reported.
			if byWheel := i >= len(d.Options.Imports) && d.Python.Distribution(python.Normalize(name)) != nil; !byWheel && d.Machine.Gaps() == nil {
				d.Absent = append(d.Absent, name)
			}
			continue
		}
		if i < len(d.Options.Imports) && !slices.Contains(sequence, f) {
			sequence = append(sequence, f)
		}
		add(f)
	}
	for _, f := range sequence {
		add(f.Base)
	}
	if len(sequence) > 1 {
		d.Sequence = t.Play(sequence...)
	}
	if len(d.Options.Imports) > 0 {
		return nil
	}
	// Frameworks come before what extends them, so that a shared fault is told of the first.
	for _, later := range []bool{false, true} {
		for _, f := range t.Frameworks {
			if !f.Support && !f.OnRequest && later == (f.Extends != "" || f.Incidental) {
				add(f)
			}
		}
	}
	if len(d.Subjects) == 0 {
		d.Subjects = t.ForLibraries()
	}
	return nil
}
