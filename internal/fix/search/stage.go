package search

import (
	"context"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/version"
	"github.com/culprit/culprit/internal/view/staged"
)

// unpackedKey tells apart the packages that have been unpacked.
type unpackedKey struct {
	name    string
	version version.Version
	build   string
	source  installer.Source
}

func keyOf(release installer.Release) unpackedKey {
	return unpackedKey{release.Name, release.Version, release.Build, release.Source}
}

// boundFor says what a project has to require so that the fault does not come back.
func boundFor(release installer.Release, old version.Version) finding.Requirement {
	bound := finding.Pin(release.Name, release.Version)
	switch {
	case release.Version != release.Version.Public() || old.Public() == release.Version:
	case release.Version.Before(old):
		bound.Spec = version.Spec("<=" + release.Version)
	default:
		bound.Spec = version.Spec(">=" + release.Version)
	}
	return bound
}

// stage unpacks those of a candidate's releases that no earlier one had, and describes its change.
func (s *search) stage(ctx context.Context, c *candidate) error {
	absent := slices.DeleteFunc(slices.Clone(c.incoming), func(release installer.Release) bool {
		return s.unpacked[keyOf(release)].Root != ""
	})
	packages, err := s.installerFor(c.conda).Unpack(ctx, absent)
	if err != nil {
		return err
	}
	if s.unpacked == nil {
		s.unpacked = map[unpackedKey]staged.Package{}
	}
	for i, release := range absent {
		s.unpacked[keyOf(release)] = packages[i]
	}
	names := slices.Clone(c.removed)
	c.change = &staged.Change{Prefix: s.root.d.Prefix}
	for _, release := range c.incoming {
		names = append(names, release.Name)
		c.change.Add = append(c.change.Add, s.unpacked[keyOf(release)])
		if slices.Contains(c.asked, release.Name) {
			c.change.Requirements = append(c.change.Requirements, boundFor(release, s.root.versionOf(release.Name, c.conda)))
		}
		if release.Source.Index != "" {
			c.change.Index = release.Source.Index
		}
	}
	c.change.Remove = staged.Outgoing(s.root.d.Inventory, names, c.conda)
	return nil
}
