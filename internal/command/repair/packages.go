package repair

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/fix/search"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// checkKept refuses a name in --keep that holds nothing, since a mistake in it would let the package move.
func (t *transaction) checkKept(d *diagnose.Diagnosis) error {
	for _, name := range t.Keep {
		if d.Python.Distribution(python.Normalize(name)) == nil && d.Conda.Package(name) == nil {
			return fmt.Errorf("--keep names %q, and no such package is installed in %s", name, d.Describe())
		}
	}
	return nil
}

// plan makes one plan for all the faults: first what needs no download, and then the packages for what that leaves.
func (t *transaction) plan(d *diagnose.Diagnosis) (*fix.Plan, error) {
	if err := t.noteRealFailure(d); err != nil {
		return nil, err
	}
	plan := fix.NewPlan(d, t.reach)
	// If the steps leave no error, the next round tries the imports for real.
	waits := plan.Supposed == nil || (len(plan.Steps) > 0 && len(plan.Left) == 0)
	if t.reach.Search != fix.SearchToCome || waits {
		return plan, nil
	}
	if len(plan.Steps) == 0 {
		blamed, err := t.blameSettings(d)
		if err != nil {
			return nil, err
		}
		if blamed {
			return t.plan(d)
		}
	}
	found, err := t.searcher().Run(t.ctx, plan.Supposed)
	if err != nil {
		return nil, err
	}
	t.found = found
	if found.Obstacle != nil {
		t.reach.Search = fix.SearchOver
		t.result.Failure = found.Obstacle.Error()
	}
	if found.Step == nil && found.Obstacle != nil {
		return fix.NewPlan(d, t.reach), nil
	}
	if found.Step != nil {
		plan.Add(*found.Step)
	}
	return plan, nil
}

// blameSettings keeps packages from being changed for an import that a variable or a file of the user's breaks.
func (t *transaction) blameSettings(d *diagnose.Diagnosis) (blamed bool, err error) {
	if d.Options.Tried != nil {
		return false, nil
	}
	failed, err := t.session.Trials.Suspicious(t.ctx, d)
	if err != nil || len(failed) == 0 {
		return false, err
	}
	runner, err := t.session.Trials.Runner()
	if err != nil {
		return false, err
	}
	blamed, err = experiment.BlameSettings(t.ctx, d, runner, failed)
	t.tried = cmp.Or(t.tried, d.Options.Tried)
	return blamed, err
}

// noteRealFailure finds out whether an import fails, if that decides about renaming a file.
func (t *transaction) noteRealFailure(d *diagnose.Diagnosis) error {
	suspected := slices.ContainsFunc(d.Findings, func(found finding.Finding) bool {
		renames := slices.ContainsFunc(found.Remedies, func(r finding.Remedy) bool { return r.Rename != nil })
		return renames && found.Severity == finding.Warning
	})
	t.reach.ImportFails = false
	if !suspected || t.reach.Search == fix.NoSearch {
		return nil
	}
	outcomes, err := t.session.Trials.ImportEach(t.ctx, d, fix.Subjects(d))
	for _, outcome := range outcomes {
		t.reach.ImportFails = t.reach.ImportFails || outcome.Failed()
	}
	return err
}

func (t *transaction) searcher() *search.Searcher {
	if t.search != nil {
		return t.search
	}
	budget := &installer.Budget{Limit: t.MaxDownload, Announce: t.Printer.Downloading}
	t.search = &search.Searcher{
		Place: installer.Workplace{Budget: budget}, Trials: &t.session.Trials, Keep: t.Keep, Strict: t.Strict,
		Variables: t.reach.Variables, Compare: t.Compare, Prepare: t.makeScratch, Progress: t.noteCandidate,
	}
	return t.search
}

func (t *transaction) noteCandidate(judged search.Candidate) {
	t.result.Tried = append(t.result.Tried, judged)
	t.Printer.Candidate(judged)
}

// makeScratch prefers the environment's own file system, from which staged files can be linked in.
func (t *transaction) makeScratch() (dir string, err error) {
	t.Printer.Searching(t.MaxDownload)
	if t.DryRun {
		dir, err = os.MkdirTemp("", "culprit-")
		return machine.FromHost(dir), err
	}
	dir = t.session.Journal.Scratch()
	return dir, os.MkdirAll(machine.HostPath(dir), 0o700)
}

func (t *transaction) removeScratch() {
	t.session.Trials.Close()
	if t.search != nil && t.search.Place.Scratch != "" {
		_ = os.RemoveAll(machine.HostPath(t.search.Place.Scratch)) // What stays in the journal's goes when that is next opened.
	}
}

// explainSearch says why packages were not changed, where they might have been.
func (t *transaction) explainSearch() (sentences []string) {
	for _, found := range t.found.Disproved {
		sentences = append(sentences, "No package was changed for "+found.Culprit+", since the import works when it is tried.")
	}
	obstacle := t.found.Obstacle
	if obstacle == nil {
		return sentences
	}
	sentences = append(sentences, "The search for packages ended: "+obstacle.Error()+".")
	if large, ok := errors.AsType[*installer.Error](obstacle); ok && large.Kind == installer.OverBudget {
		sentences = append(sentences, "A higher --max-download lets it go on.")
	}
	return sentences
}
