package search

import (
	"context"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/view/staged"
)

// step makes a step of a plan from the candidate that was chosen.
func (s *search) step(ctx context.Context, c *candidate) (*fix.Step, error) {
	for i, release := range s.installerFor(c.conda).Describe(ctx, c.incoming) {
		added := &c.change.Add[i]
		added.Download = max(added.Download, release.Size)
		if err := s.keepMark(added); err != nil {
			return nil, err
		}
	}
	proved := fix.Proved{Change: c.change, Moves: movesOf(c.change), Variables: c.variables, Imported: c.imported}
	for _, f := range s.root.faults {
		if !f.among(c.faults) {
			proved.Mends = append(proved.Mends, f.found)
		}
	}
	for _, module := range s.subjects {
		if outcome := c.imported[module]; outcome != nil && !outcome.Failed() && s.root.imported[module].Failed() {
			proved.Cured = append(proved.Cured, module)
		}
	}
	proved.Whole = !c.d.Has(finding.Error)
	return proved.Step(s.root.d), nil
}

// keepMark leaves a wheel marked as asked for by name only if the one that it replaces was.
func (s *search) keepMark(added *staged.Package) error {
	old := s.root.d.Python.Distribution(added.Name)
	if added.Conda || (old != nil && s.root.d.Machine.Exists(old.Dir+"/REQUESTED")) {
		return nil
	}
	return added.Unrequest()
}

// movesOf gives each package of a change with its old and its new version.
func movesOf(change *staged.Change) (moves []fix.Move) {
	for _, pkg := range change.Add {
		moves = append(moves, fix.Move{Name: pkg.Name, New: pkg.Version, Download: pkg.Download})
	}
	for _, pkg := range change.Remove {
		at := slices.IndexFunc(moves, func(m fix.Move) bool { return m.Name == pkg.Name })
		if at < 0 {
			at = len(moves)
			moves = append(moves, fix.Move{Name: pkg.Name})
		}
		moves[at].Old = pkg.Version
	}
	// What was chosen comes before what it brings along, and another release before the same one.
	rank := func(m fix.Move) int {
		switch {
		case !isNamed(m.Name, change.Requirements):
			return 2
		case m.Old == m.New:
			return 1
		}
		return 0
	}
	slices.SortFunc(moves, func(a, b fix.Move) int { return 2*(rank(a)-rank(b)) + strings.Compare(a.Name, b.Name) })
	return moves
}
