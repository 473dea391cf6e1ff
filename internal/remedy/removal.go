package remedy

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
)

// BeforeRemoval goes back to the last release of a conda package that has a symbol.
func BeforeRemoval(removal *knowledge.Removal) finding.PackageChange {
	return finding.PackageChange{Conda: true, Install: []finding.Requirement{finding.Pin(removal.Package, removal.Last)}}
}
