// Package staged shows an environment as it would be after a change of packages, without touching it.
//
// The new packages lie unpacked in scratch folders. A Change lays them over a machine for
// looking, or builds a stand-in for the environment in which Python can really be run.
package staged

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/version"
)

// Change is an exact set of packages that leave an environment, and of unpacked ones that enter it.
type Change struct {
	// Prefix is the environment.
	Prefix string
	// Remove has each installed package that goes, also if another release or the same one takes its place.
	Remove []Package
	// Add is in the order of installing: of a file that two have, the later one's stays.
	Add []Package
	// Requirements are what the installer was asked for. The rest of Add is what they need.
	Requirements []finding.Requirement
	// Index is the wheel index or conda channel that was asked besides the user's own, or "".
	Index string
}

// Package is one release of a wheel or a conda package, with its files.
type Package struct {
	Name    string
	Version version.Version
	Conda   bool
	// Build and Address, the archive's URL, are those of a conda package.
	Build, Address string
	// Root is the folder that holds the Files, laid out as the environment is. For an installed package it is the environment.
	// A wheel's were written by the environment's own installer, scripts and metadata included, and are ready to be moved in.
	// A conda package's are for looking and trying only: conda installs it from its cache, where it now is.
	Root string
	// Files are relative to Root.
	Files []string
	// Download is the size of the archive in bytes, or 0 if the installer does not tell.
	Download int64
}
