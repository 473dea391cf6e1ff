package search

import (
	"context"
	"slices"

	"github.com/culprit/culprit/internal/trial"
)

// repeatWork gives a candidate back each fault that `--try` found in GPU work, unless that work now passes.
func (s *search) repeatWork(ctx context.Context, c *candidate, base trial.Trial) error {
	tried := s.root.d.Options.Tried
	if tried == nil {
		return nil
	}
	runner, err := s.Trials.Runner()
	if err != nil {
		return err
	}
	for _, failed := range tried.FailedWork {
		i := slices.IndexFunc(s.root.faults, func(f fault) bool { return f.found.Same(&failed.Finding) })
		if i < 0 || s.root.faults[i].among(c.faults) {
			continue
		}
		base.Imports = failed.Trial.Imports
		base.Work = failed.Trial.Work
		base.Patience = failed.Trial.Patience
		outcome, err := runner.Run(ctx, base)
		if err != nil {
			return err
		}
		if outcome.Failed() {
			c.faults = append(c.faults, s.root.faults[i])
		}
	}
	return nil
}
