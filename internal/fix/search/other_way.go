package search

import (
	"context"
	"slices"

	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/installer"
)

// otherWay searches briefly for a change that keeps what the best one gives up: the release of
// a package that the user asked for, or a newer release for an older one. It returns nil if there is none.
func (s *search) otherWay(ctx context.Context) *fix.Alternative {
	const mostDownloaded = 200 << 20
	var keep []string
	for _, move := range movesOf(s.best.change) {
		givenUp := move.Old != "" && move.Old != move.New && (s.wants.named[move.Name] || move.New.Before(move.Old))
		if givenUp && slices.Contains(s.best.asked, move.Name) {
			keep = append(keep, move.Name)
		}
	}
	// What only a real import shows, looking cannot judge.
	if keep == nil || s.root.hasUnseen() {
		return nil
	}
	quiet := *s.Searcher
	quiet.Progress = nil
	quiet.Keep = slices.Concat(s.Keep, keep)
	budget := s.Place.Budget
	quiet.Place.Budget = &installer.Budget{Limit: min(budget.Limit-budget.Spent, mostDownloaded)}
	other := &search{
		Searcher: &quiet, root: s.root, subjects: s.subjects, disproved: s.disproved, asked: s.asked, seen: map[string]*candidate{},
		left: limits{resolutions: 6, trials: 1}, onlyLooks: true,
	}
	err := other.explore(ctx)
	budget.Spent += quiet.Place.Budget.Spent
	if err != nil {
		return nil
	}
	return &fix.Alternative{Keep: quiet.Keep, Packages: movesOf(other.best.change)}
}
