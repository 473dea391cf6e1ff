package packages

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// Bounds holds every proposed cuDNN to the releases that have this GPU, and every wheel to what the others require of it.
// It has a remedy name the requirements that it cannot help breaking. Installers check none of this.
var Bounds = rule.Rule{ReviseRemedies: reviseBounds}

func reviseBounds(f *rule.Facts, found *finding.Finding) {
	var kept []finding.Remedy
	withheld := false
	for _, proposal := range found.Remedies {
		if change := proposal.Packages; change != nil && !change.Julia && !change.Reinstall {
			bounded, possible := withCuDNNForGPU(f, *change)
			if !possible {
				withheld = true
				continue
			}
			bounded.Install, proposal.Breaks = withinBounds(f, bounded)
			proposal.Packages = &bounded
		}
		kept = append(kept, proposal)
	}
	found.Remedies = kept
	if withheld {
		found.AdviseSearch(fmt.Sprintf("use a release that takes a cuDNN before %s, since the later ones have dropped this GPU",
			nvidia.CuDNNDropsOldGPUs))
	}
}

// withCuDNNForGPU adds an upper bound where an installer would take a cuDNN without this GPU. It reports false if none would be left.
func withCuDNNForGPU(f *rule.Facts, change finding.PackageChange) (finding.PackageChange, bool) {
	const dropped = nvidia.CuDNNDropsOldGPUs
	wanted := withExtras(f, change)
	at := slices.IndexFunc(wanted, func(r finding.Requirement) bool { return isCuDNN(r.Name) })
	if at < 0 || !slices.ContainsFunc(nvidia.Capabilities(f.VisibleGPUs()), nvidia.Capability.NeedsOldCuDNN) {
		return change, true
	}
	cudnn := wanted[at]
	if lowest := cudnn.Spec.Lowest(); lowest != "" && !lowest.Before(dropped) {
		return change, false
	}
	if !cudnn.Spec.Allows(dropped) {
		return change, true
	}
	// The new bound makes any other upper one idle.
	clauses := slices.DeleteFunc(strings.Split(string(cudnn.Spec), ","), func(clause string) bool {
		return clause == "" || strings.HasPrefix(clause, "<")
	})
	cudnn.Spec = version.Spec(strings.Join(append(clauses, "<"+string(dropped)), ","))
	others := slices.DeleteFunc(slices.Clone(change.Install), func(r finding.Requirement) bool { return r.Name == cudnn.Name })
	change.Install = slices.Concat(others, []finding.Requirement{cudnn})
	return change, true
}

func isCuDNN(name string) bool {
	cudnn := nvidia.LibraryNamed("cudnn")
	stem, _ := nvidia.SplitCUDASuffix(name)
	return stem == cudnn.Wheel || name == cudnn.Conda
}

// withExtras lists what a change names, and then what the extras that it names would add.
func withExtras(f *rule.Facts, change finding.PackageChange) []finding.Requirement {
	var named, added []finding.Requirement
	for _, requirement := range change.Install {
		name, extra, _ := strings.Cut(strings.TrimSuffix(requirement.Name, "]"), "[")
		named = append(named, finding.Requirement{Name: name, Spec: requirement.Spec})
		if extra == "" {
			continue
		}
		// JAX's extras reach cuDNN through a plug-in, which is not there to be asked.
		if major, err := strconv.Atoi(strings.TrimPrefix(extra, "cuda")); err == nil {
			added = append(added, finding.Requirement{Name: nvidia.LibraryNamed("cudnn").Distribution(major)})
		}
		d := f.Python.Distribution(name)
		if d == nil {
			continue
		}
		for _, r := range d.Requirements() {
			switch {
			case r.Extra != extra:
			case requirement.Spec.Allows(d.Version):
				added = append(added, finding.Requirement{Name: r.Name, Spec: r.Spec})
			default:
				// Another release has other bounds.
				added = append(added, finding.Requirement{Name: r.Name})
			}
		}
	}
	return append(named, added...)
}

// withinBounds narrows what a change installs to what the wheels that stay allow.
// It also returns their requirements that are met now, and that no release which the change allows would meet.
func withinBounds(f *rule.Facts, change finding.PackageChange) (narrowed []finding.Requirement, broken []finding.Bound) {
	if change.Conda || f.Python == nil {
		return change.Install, nil
	}
	moving := slices.DeleteFunc(withExtras(f, change), func(r finding.Requirement) bool {
		d := f.Python.Distribution(r.Name)
		return d == nil || r.Spec.Allows(d.Version)
	})
	narrowed = slices.Clone(change.Install)
	for _, moved := range moving {
		for _, bound := range boundsOn(f, moved.Name) {
			goesToo := slices.Contains(change.Remove, bound.by.Name) ||
				slices.ContainsFunc(moving, func(r finding.Requirement) bool { return r.Name == bound.by.Name })
			if goesToo || !packaging.Allows(bound.Spec, f.Python.Distribution(moved.Name).Version) {
				continue
			}
			at := slices.IndexFunc(narrowed, func(r finding.Requirement) bool { return r.Package() == moved.Name })
			if at >= 0 {
				moved.Spec = narrowed[at].Spec
			}
			on := finding.Requirement{Name: bound.Name, Spec: bound.Spec}
			requires := finding.Bound{By: bound.by.Name, ByVersion: bound.by.Version, On: on}
			switch overlap := version.Overlap(moved.Spec, bound.Spec); {
			case !overlap && !slices.Contains(broken, requires):
				broken = append(broken, requires)
			case overlap && at >= 0 && version.Narrows(bound.Spec, moved.Spec):
				narrowed[at].Spec = version.Intersect(moved.Spec, bound.Spec)
			}
		}
	}
	return narrowed, broken
}
