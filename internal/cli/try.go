package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/trial"
)

// tryFlags ask for trials.
type tryFlags struct {
	try     bool
	timeout time.Duration
}

func (f *tryFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.try, "try", false, "also really import, do GPU work, and find the cause of a failure by experiment")
	cmd.Flags().DurationVar(&f.timeout, "timeout", trial.DefaultPatience, "take a trial for hung after this `TIME` without progress")
}

// options returns nil without --try.
func (f *tryFlags) options(cmd *cobra.Command) (*experiment.Options, error) {
	switch {
	case !f.try && cmd.Flags().Changed("timeout"):
		return nil, errors.New("--timeout is for the trials of --try")
	case !f.try:
		return nil, nil
	case f.timeout <= 0:
		return nil, errors.New("--timeout must be more than zero")
	}
	// A log needs no word of trials that are soon over.
	progress := &progressLine{next: time.Now().Add(betweenLogLines)}
	return &experiment.Options{
		Begin:    func() (context.Context, context.CancelFunc) { return untilInterrupted(cmd.Context()) },
		Patience: f.timeout,
		Progress: progress.say,
	}, nil
}
