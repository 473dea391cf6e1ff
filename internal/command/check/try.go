package check

import (
	"errors"
	"fmt"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/view"
)

// MakeTrials tries a target that has been looked at, if the question asks for that.
func (q Question) MakeTrials(d *diagnose.Diagnosis) error {
	if q.Try == nil {
		return nil
	}
	return experiment.Try(d, *q.Try)
}

// whyNotTry returns the reason why nothing can be run for a question, whatever its target, or nil.
func (q Question) whyNotTry() error {
	const runs = "--try runs things on this machine, "
	switch {
	case q.Source.Image != nil:
		return errors.New(runs + "and an image is only read; run `culprit --try` inside its container")
	case q.Source.Root != "":
		return errors.New(runs + "and --root shows another; run `culprit --try` there")
	case q.Source.PID != 0:
		return errors.New("--try starts new processes, and --pid is about one that is running; name its environment")
	case q.Node != nil, q.Options.WhatIf.Any(), q.Options.AddressLimit != nil:
		return errors.New(runs + "as it is, so it goes with none of --gpu, --driver, --on and --address-limit")
	}
	return nil
}

// whyNotTry returns the reason why a target cannot be tried, or nil.
func whyNotTry(v *view.View, target diagnose.Target) error {
	switch {
	case v.Kind == view.Snapshot:
		return errors.New("--try runs things on this machine, and a snapshot only records another; run `culprit --try` there")
	case target.Kind == diagnose.Program:
		return fmt.Errorf("--try runs no program of yours; `culprit run` runs %s and watches it", target.Path)
	case target.Kind == diagnose.Library:
		return fmt.Errorf("--try imports packages, and %s is a library; name its environment, and its module with --import", target.Path)
	case target.Windows && !machine.Live().IsWindows():
		return fmt.Errorf("--try runs things on this machine, and %s is for Windows; run `culprit --try` there", target.Path)
	}
	return nil
}
