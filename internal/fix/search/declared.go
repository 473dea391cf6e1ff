package search

import (
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/version"
)

// declared meets the requirements that are declared around a fault and are not met: each alone, and all at once.
func declared(c *candidate, f fault) (moves []*move) {
	all := &move{cost: costOfStep, first: true}
	for _, r := range unmetAround(c, f) {
		alone := &move{cost: costOfAsking, first: true, install: []finding.Requirement{r}}
		if hasPackage(f.lacking, r.Name) || hasPackage(f.asking, r.Name) {
			alone.cost = 0
		}
		moves = append(moves, alone)
		all.install = append(all.install, r)
	}
	if all.install != nil {
		moves = append(moves, all)
	}
	return append(moves, unmetInConda(c, f)...)
}

// unmetAround lists the bounds that the packages on a fault's two sides break or are owed, and those on the way of the imports.
func unmetAround(c *candidate, f fault) (unmet []finding.Requirement) {
	sides := slices.Concat(f.lacking, f.asking)
	dependents := c.dependents()
	for _, name := range slices.Sorted(maps.Keys(dependents)) {
		warned := slices.ContainsFunc(c.d.Findings, func(found finding.Finding) bool {
			return found.Culprit == name && (found.Cause == cause.PackageIncompatible || found.Cause == cause.ModuleMissing)
		})
		installed := c.d.Python.Distribution(name)
		// People leave a requirement out on purpose, or put a variant in its place. The rules tell which.
		if (installed == nil && !warned) || (installed != nil && !isOwnWheel(c, name)) {
			continue
		}
		var specs []version.Spec
		for _, r := range dependents[name] {
			concerned := warned || hasPackage(sides, name) || hasPackage(sides, r.by.Name)
			if concerned && !r.isMet(c.d) && isOwnWheel(c, r.by.Name) {
				specs = append(specs, r.Spec)
			}
		}
		if specs != nil {
			unmet = append(unmet, finding.Requirement{Name: name, Spec: version.Intersect(specs...)})
		}
	}
	return unmet
}

// isOwnWheel is false for what conda installed, which has its own names and bounds, and for what lies outside the environment.
func isOwnWheel(c *candidate, name string) bool {
	owner := ownerOfWheel(c.d, c.d.Python.Distribution(name))
	return owner != nil && owner.Manager != inventory.Conda
}

// unmetInConda has conda's solver meet the requirements of the packages that asked, by naming them.
func unmetInConda(c *candidate, f fault) (moves []*move) {
	m := &move{conda: true, first: true}
	for _, pkg := range f.asking {
		if pkg.Manager != inventory.Conda {
			continue
		}
		for _, text := range pkg.Prefix.Record(pkg.Record).Depends {
			name, spec := conda.ParseRequirement(text)
			if installed := c.versionOf(name, true); !strings.HasPrefix(name, "__") && (installed == "" || !spec.Allows(installed)) {
				m.install = append(m.install, finding.Requirement{Name: name, Spec: spec})
			}
		}
	}
	if m.install == nil {
		return nil
	}
	return []*move{m}
}
