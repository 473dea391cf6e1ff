package search

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
)

// hiddenDamage unpacks again any package whose files are not those on record, for a fault that only a real import shows.
// Native code imports modules too, and no traceback then names the one that is damaged.
func (s *search) hiddenDamage(c *candidate, f fault) (moves []*move) {
	if !f.unseen || c != s.root {
		return nil
	}
	again := func(pin finding.Requirement, inConda bool) {
		moves = append(moves, &move{install: []finding.Requirement{pin}, conda: inConda, again: true, alone: true})
	}
	byPip := map[string]bool{}
	for _, wheel := range ownWheels(c.d) {
		if owner := ownerOfWheel(c.d, wheel); owner.Manager == inventory.Wheel {
			byPip[wheel.Name] = true
			if wheel.IsAltered() {
				again(finding.Pin(wheel.Name, wheel.Version), false)
			}
		}
	}
	if s.conda == nil {
		return moves
	}
	for _, pkg := range c.d.Conda.Packages {
		if !byPip[pkg.Name] && c.d.Conda.IsCutShort(pkg) {
			pin := finding.Pin(pkg.Name, pkg.Version)
			pin.Build = pkg.Build
			again(pin, true)
		}
	}
	return moves
}
