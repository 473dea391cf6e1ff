package search

import (
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/project"
)

// asLocked puts the packages at fault back to what a project's lock file says, which leaves the project as it is.
func (s *search) asLocked(c *candidate, f fault) []*move {
	p := project.Of(c.d.Inventory)
	if c != s.root || !p.Managed() || p.Tool == project.Pixi {
		return nil
	}
	names := []string{f.found.Culprit}
	for _, pkg := range slices.Concat(f.lacking, f.asking) {
		names = append(names, pkg.Name)
	}
	locked := p.Locked()
	var pins []finding.Requirement
	for _, name := range names {
		// Of several releases, each is for another kind of machine.
		if releases := locked[name]; len(releases) == 1 && releases[0] != c.versionOf(name, false) && !isNamed(name, pins) {
			pins = append(pins, finding.Pin(name, releases[0]))
		}
	}
	if pins == nil {
		return nil
	}
	return []*move{{first: true, install: pins}}
}
