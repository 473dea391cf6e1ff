package cli

import (
	"errors"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/view/image"
)

func (a *app) diagnoseIn(container *image.Container, q *question, name string, host gpu.WhatIf) (*diagnose.Diagnosis, error) {
	a.view = container.Machine
	m, target, options, err := a.pose(q, name)
	options.WhatIf = host
	if err != nil {
		return nil, err
	}
	container.Constrain(&options)
	return diagnose.Run(m, a.cache, target, options)
}

// diagnoseContainer returns at least one diagnosis.
func (a *app) diagnoseContainer(container *image.Container, q *question, targets []string, host gpu.WhatIf) (diagnoses []*diagnose.Diagnosis, err error) {
	run := func(name string) (*diagnose.Diagnosis, error) {
		return a.diagnoseIn(container, q, name, host)
	}
	unnamed := targets[0] == "" && q.kernel == ""
	if unnamed {
		targets = []string{container.Program(len(q.imports)+len(q.require) > 0)}
	}
	for _, name := range targets {
		d, err := run(name)
		// An image without Python may be a bare toolkit, and its variables count in any case.
		for _, folder := range []string{"/usr/local/cuda/lib64", "/"} {
			if errors.Is(err, diagnose.ErrNoTarget) && container.Machine.IsDir(folder) {
				d, err = run(folder)
			}
		}
		if err != nil {
			return nil, err
		}
		diagnoses = append(diagnoses, d)
	}
	// A native program may only be there to start the frameworks.
	if unnamed && diagnoses[0].Target.Kind == diagnose.Program {
		if d, err := run(""); err == nil && len(d.Subjects) > 0 {
			diagnoses = append(diagnoses, d)
		}
	}
	return diagnoses, nil
}

// diagnoseOthers checks the further programs that an image's scripts start, and returns those that do not pass.
func (a *app) diagnoseOthers(container *image.Container, q *question, host gpu.WhatIf, verdict report.Verdict) (diagnoses []*diagnose.Diagnosis) {
	// What --import and --require ask is about the main program.
	general := *q
	general.imports = nil
	general.require = nil
	for _, other := range container.Others {
		d, err := a.diagnoseIn(other, &general, other.Program(false), host)
		if err != nil || len(d.Subjects) == 0 {
			continue
		}
		failed := d.Has(finding.Error)
		asked := len(d.Questions)
		conclude(other, q, []*diagnose.Diagnosis{d}, verdict)
		if failed || len(d.Questions) > asked {
			diagnoses = append(diagnoses, d)
		}
	}
	return diagnoses
}

// conclude chooses the fixes, as a Dockerfile has them, and adds what the scripts left open.
func conclude(container *image.Container, q *question, diagnoses []*diagnose.Diagnosis, verdict report.Verdict) {
	for _, d := range diagnoses {
		fix.Choose(d, verdict.Lowest())
		container.Qualify(d, q.addressLimit != "")
		container.Recast(d)
	}
	diagnoses[0].Questions = append(diagnoses[0].Questions, container.Questions...)
}

// tellOfCommand adds why the image's own command is not what was checked.
func tellOfCommand(container *image.Container, d *diagnose.Diagnosis) {
	switch {
	case container.Fault != nil && !slices.Contains(d.Options.Ignore, container.Fault.Cause):
		d.Findings, d.Questions = slices.Insert(d.Findings, 0, *container.Fault), d.Unread()
	case container.Unfollowed != nil:
		d.Questions = slices.Insert(d.Questions, len(d.Unread()), *container.Unfollowed)
	}
}
