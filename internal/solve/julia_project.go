package solve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/solve/registry"
)

// FromProject makes the question of keeping a project's packages, within its [compat] and its pins.
func FromProject(e *julia.Environment, registries *registry.Set) (Julia, error) {
	project := e.Stack[0]
	q := Julia{Registry: registries, Release: e.Version, OS: e.OS(), Weak: slices.Collect(maps.Values(project.WeakDeps))}
	var err error
	if q.Wants, err = declared(project); err != nil {
		return q, err
	}
	for _, pkg := range project.Packages {
		_, direct := project.Deps[pkg.Name]
		installed := Installed{Name: pkg.Name, UUID: pkg.UUID, Version: pkg.Version, Direct: direct, Tracked: pkg.Tracked != ""}
		if pkg.Pinned {
			ranges, _ := registry.ParseRanges(string(pkg.Version.Cut(3)))
			q.Wants = append(q.Wants, Want{
				Name: pkg.Name, UUID: pkg.UUID, Ranges: ranges, Text: string(pkg.Version), From: Pinned, IfPresent: true,
			})
		}
		if installed.Tracked {
			installed.Version = cmp.Or(installed.Version, "0.0.0")
			if installed.Needs, err = needsOfSource(e, pkg); err != nil {
				return q, err
			}
			for i := range knowledge.Julia().Bad {
				if bad := &knowledge.Julia().Bad[i]; HasFault(e, pkg, bad) {
					installed.Faults = append(installed.Faults, bad)
				}
			}
		}
		// The project's own packages come first, so they are the last to be moved.
		if direct {
			q.Installed = slices.Insert(q.Installed, 0, installed)
		} else {
			q.Installed = append(q.Installed, installed)
		}
	}
	return q, nil
}

// HasFault judges a registered package by its version, and a tracked one by its source.
func HasFault(e *julia.Environment, pkg *julia.Package, bad *knowledge.BadRelease) bool {
	if pkg.Name == bad.Package && pkg.Tracked != "" {
		return strings.Contains(julia.Code(e.Machine, pkg.Dir+"/"+bad.File), bad.Text)
	}
	return pkg.Name == bad.Package && bad.Versions.Allows(pkg.Version)
}

// declared lists what a project file asks for.
func declared(project *julia.Project) (wants []Want, err error) {
	for i, table := range []map[string]string{project.Deps, project.WeakDeps} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			want := Want{Name: name, UUID: table[name], Text: project.Compat[name], From: InProject, IfPresent: i > 0}
			if want.Text != "" {
				want.From = InCompat
				if want.Ranges, err = registry.ParseCompat(want.Text); err != nil {
					return nil, fmt.Errorf("%s: %w", project.File, err)
				}
			}
			wants = append(wants, want)
		}
	}
	return wants, nil
}

func needsOfSource(e *julia.Environment, pkg *julia.Package) (needs []Want, err error) {
	if file := julia.ProjectIn(e.Machine, pkg.Dir); pkg.Dir != "" && file != "" {
		own, err := julia.ReadProject(e.Machine, file)
		if err != nil {
			return nil, err
		}
		return declared(own)
	}
	for _, dep := range pkg.Deps {
		needs = append(needs, Want{Name: dep.Name, UUID: dep.UUID})
	}
	return needs, nil
}
