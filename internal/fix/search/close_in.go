package search

import (
	"context"

	"github.com/culprit/culprit/internal/version"
)

// closeIn halves the way back from an older release that works towards the one that is installed, so that no more is given up than need be.
func (s *search) closeIn(ctx context.Context, m *move, proved *candidate) error {
	const mostHalvings = 4
	if m.span == nil || m.span.high == "" || s.onlyLooks {
		return nil
	}
	s.closingIn = true
	s.onlyLooks = !m.from.hasUnseen()
	nearest := proved
	rest := m.span.above("")
	for range mostHalvings {
		if rest == nil || rest.isOneSeries() {
			break
		}
		probe := *m
		probe.span = rest
		probe.first = false
		// A failure here costs only the nearer release.
		c, _ := s.make(ctx, &probe)
		switch {
		case c == nil:
			rest = rest.above("")
		case c.verdict == Mends:
			nearest = c
			rest = rest.above("")
		default:
			rest = rest.below(c.versionOf(rest.name, m.conda).Public(), "")
		}
	}
	looked := s.onlyLooks
	s.onlyLooks = false
	s.best = nearest
	if nearest != proved && looked {
		if harmful, err := s.try(ctx, nearest); err != nil || harmful || len(nearest.faults) > 0 {
			s.best = proved
		}
	}
	return nil
}

// isOneSeries reports whether a span has only patch releases of the series of its upper end, which is known not to work.
func (s span) isOneSeries() bool {
	return s.low.Major() > 0 && version.Compare(s.low.Cut(2), s.high.Cut(2)) == 0
}
