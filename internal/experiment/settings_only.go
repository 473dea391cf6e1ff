package experiment

import (
	"context"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/trial"
)

// BlameSettings searches for the settings behind some modules' imports that have really failed, and adds
// a finding for each to the diagnosis. It makes no other trial, and leaves the other failures unexplained.
func BlameSettings(
	ctx context.Context, d *diagnose.Diagnosis, runner *trial.Runner, failed map[string]*trial.Outcome,
) (found bool, err error) {
	e := &experiment{ctx: ctx, d: d, runner: runner, secrets: findSecrets(d.Machine)}
	e.Patience = trial.DefaultPatience
	e.Progress = func(string) {}
	e.tried.Machine = d.Machine
	var open []failure
	for _, a := range pythonAttempts(d, fix.TrialOf(d)) {
		if len(a.trial.Imports) == 1 && failed[a.trial.Imports[0]] != nil {
			a.outcome = failed[a.trial.Imports[0]]
			open = append(open, failure{a, a.outcome})
		}
	}
	for len(open) > 0 && e.stopped == nil {
		first := open[0]
		open = open[1:]
		if result := e.search(first); result.changes != nil {
			open = e.blameSetting(first, result, open)
		}
	}
	if e.stopped != nil || len(e.tried.Found)+len(e.tried.Confirmed) == 0 {
		return false, e.stopped
	}
	d.Accept(&e.tried)
	return true, nil
}
