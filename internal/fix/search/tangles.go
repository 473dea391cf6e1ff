package search

import (
	"slices"

	"github.com/culprit/culprit/internal/cause"
)

// isTangle reports whether a fault is that of two packages which have written to the same files.
func isTangle(f fault) bool { return f.found.Cause == cause.DuplicatePackages }

// hasOnlyTangles reports whether a candidate has the right releases, as far as is known, and only their files are wrong.
func (c *candidate) hasOnlyTangles() bool {
	return !slices.ContainsFunc(c.faults, func(f fault) bool { return !isTangle(f) && !f.beyondPackages })
}

// untangleAll mends several tangles in one move, as a change of CUDA's major version leaves them. It returns nil for fewer.
func untangleAll(c *candidate) *move {
	if len(c.faults) < 2 || !c.hasOnlyTangles() {
		return nil
	}
	all := &move{first: true, again: true, alone: true}
	for _, f := range c.faults {
		moves := proposed(c, f)
		if len(moves) == 0 || !moves[0].again || moves[0].conda {
			return nil
		}
		all.install = append(all.install, moves[0].install...)
		all.remove = append(all.remove, moves[0].remove...)
	}
	return all
}
