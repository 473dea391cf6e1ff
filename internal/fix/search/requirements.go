package search

import (
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/installer"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/inventory/python"
)

// dependency is what one installed wheel requires of another.
type dependency struct {
	python.Requirement
	by *python.Distribution
}

// dependents is dependentsIn for a candidate that has been looked at.
func (c *candidate) dependents() map[string][]dependency {
	if c.required == nil {
		c.required = dependentsIn(c.d)
	}
	return c.required
}

// dependentsIn gives, for each name, what the environment's wheels require of it, also through the extras that others ask of them.
func dependentsIn(d *diagnose.Diagnosis) map[string][]dependency {
	dependents := map[string][]dependency{}
	extras := map[string][]string{}
	wheels := ownWheels(d)
	for _, wheel := range wheels {
		for _, r := range wheel.Needs() {
			extras[r.Name] = append(extras[r.Name], r.Extras.Names()...)
		}
	}
	for _, wheel := range wheels {
		for _, r := range wheel.Needs(extras[wheel.Name]...) {
			if r.Name != wheel.Name {
				dependents[r.Name] = append(dependents[r.Name], dependency{r, wheel})
			}
		}
	}
	return dependents
}

// ownWheels lists the distributions in the environment's own site-packages, each name once.
func ownWheels(d *diagnose.Diagnosis) []*python.Distribution {
	if d.Python == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.Python.Distributions), func(wheel *python.Distribution) bool {
		return wheel.Site != d.Python.Site || wheel.Version == "" || d.Python.Distribution(wheel.Name) != wheel
	})
}

// isMet reports whether the release that is installed is allowed. It is false if none is installed.
func (r dependency) isMet(d *diagnose.Diagnosis) bool {
	installed := d.Python.Distribution(r.Name)
	return installed != nil && packaging.Allows(r.Spec, installed.Version)
}

// brokenRequirements lists the bounds that a change of wheels breaks. Those that were broken before are not its fault.
func brokenRequirements(root, c *candidate) (broken []dependency) {
	before := root.d
	after := c.d
	// conda's solver keeps conda's bounds, which often differ from those in a package's Python metadata.
	if after.Python == nil {
		return nil
	}
	old := root.dependents()
	for name, dependencies := range c.dependents() {
		for _, r := range dependencies {
			wasBroken := func(other dependency) bool { return other.by.Name == r.by.Name && !other.isMet(before) }
			if after.Python.Distribution(name) != nil && !r.isMet(after) && !slices.ContainsFunc(old[name], wasBroken) &&
				r.by.Installer() != "conda" && r.by.Installer() != "" {
				broken = append(broken, r)
			}
		}
	}
	return broken
}

// breaksExtra reports whether a release is outside the bounds of an extra that seems to have been
// asked for, since all its packages are installed. Nothing records that, so it is only to be avoided.
func breaksExtra(d *diagnose.Diagnosis, release installer.Release) bool {
	isAbsent := func(r python.Requirement) bool { return d.Python.Distribution(r.Name) == nil }
	for _, wheel := range ownWheels(d) {
		for _, r := range wheel.Requirements() {
			breaks := r.Name == release.Name && r.Extra != "" && !packaging.Allows(r.Spec, release.Version)
			if breaks && (dependency{r, wheel}).isMet(d) && !slices.ContainsFunc(wheel.Needs(python.Normalize(r.Extra)), isAbsent) {
				return true
			}
		}
	}
	return false
}

// lacksRequired reports whether a candidate has removed a wheel that another requires.
func (c *candidate) lacksRequired() bool {
	return !c.conda && slices.ContainsFunc(c.removed, func(name string) bool { return c.dependents()[name] != nil })
}
