// Package solve chooses versions that work together.
package solve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/version"
)

// Needs is what a build has to work with. Unset fields allow anything.
type Needs struct {
	Driver version.Version
	GPUs   []nvidia.Capability
	Python version.Version
	// CUDAMajor is that of the libraries that are to be kept.
	CUDAMajor int
	// Windows has fewer builds, and none of PyTorch's for CUDA on PyPI.
	Windows bool
}

// Build is a CUDA build of a Python framework.
type Build struct {
	Framework     string
	Version, CUDA version.Version
	// Wheel is the distribution, with any extra that brings NVIDIA's libraries.
	Wheel string
	// Index is where it is published, or "" for PyPI.
	Index string
	// With gives the matching release of each extension.
	With map[string]version.Version
}

// String names the build.
func (b Build) String() string {
	cuda := b.CUDA
	if b.Framework != "torch" {
		cuda = cuda.Cut(1)
	}
	return fmt.Sprintf("%s %s for CUDA %s", b.Framework, b.Version, cuda)
}

// Requirement pins the build.
func (b Build) Requirement() finding.Requirement {
	if b.Index != "" {
		return finding.Pin(b.Wheel, b.Version+"+"+version.Version(b.Index[strings.LastIndexByte(b.Index, '/')+1:]))
	}
	return finding.Pin(b.Wheel, b.Version)
}

func (n Needs) allow(cuda version.Version, python version.Spec, runs func(nvidia.Capability) bool) bool {
	return !nvidia.DriverTooOld(n.Driver, cuda, n.Windows) && (n.Python == "" || python.Allows(n.Python)) &&
		(n.CUDAMajor == 0 || n.CUDAMajor == cuda.Major()) &&
		!slices.ContainsFunc(n.GPUs, func(gpu nvidia.Capability) bool { return !runs(gpu) })
}

// Builds lists a framework's builds that meet the needs, nearest to the
// installed release first, or newest first if none is installed.
func Builds(framework string, installed version.Version, needs Needs) []Build {
	installed = installed.Public()
	found := seriesBuilds(framework, installed, needs)
	if framework == "torch" {
		found = torchBuilds(needs, func(release version.Version) bool { return release == installed })
	}
	// Moving up is preferred to moving down by as much, and PyPI to another index.
	distance := func(b Build) int {
		steps := position(b.Version) - position(cmp.Or(installed, "999"))
		return max(2*steps, -2*steps+1)
	}
	slices.SortStableFunc(found, func(a, b Build) int {
		return cmp.Or(distance(a)-distance(b), len(a.Index)-len(b.Index), version.Compare(b.CUDA, a.CUDA))
	})
	return found
}

// position turns a release into one number, so that distances between releases can be compared.
func position(v version.Version) int { return v.Major()*100_000 + v.Field(1)*100 + min(v.Field(2), 9) }

// torchBuilds offers the last patch of each minor, and the earlier ones that are wanted.
func torchBuilds(needs Needs, wanted func(release version.Version) bool) (found []Build) {
	releases := knowledge.TorchReleases()
	level, _ := nvidia.DriverLevel(needs.Driver)
	for i, release := range releases {
		if i+1 < len(releases) && releases[i+1].Version.Cut(2) == release.Version.Cut(2) && !wanted(release.Version) {
			continue
		}
		for _, cuda := range append([]version.Version{release.CUDA}, release.Other...) {
			runs := func(gpu nvidia.Capability) bool {
				return slices.ContainsFunc(knowledge.TorchTargets(release.Version, cuda), func(target nvidia.Capability) bool {
					fits, since := gpu.Runs(target, "", false)
					// Where it takes a newer driver, it also takes NVIDIA's libraries of that driver's major.
					return fits && !level.CUDA.Before(since) && !cuda.Before(since.Cut(1))
				})
			}
			if !needs.allow(cuda, release.Python, runs) {
				continue
			}
			build := Build{Framework: "torch", Version: release.Version, CUDA: cuda, Wheel: "torch", With: release.With}
			if cuda != release.CUDA || needs.Windows {
				build.Index = TorchIndex(cuda)
			}
			found = append(found, build)
		}
	}
	return found
}

// IndexOf returns the index that an installed wheel came from, going by its
// version's label, or "" for PyPI.
func IndexOf(name string, v version.Version) string {
	_, label, _ := strings.Cut(string(v), "+")
	if strings.HasPrefix(name, "torch") && (label == "cpu" || strings.HasPrefix(label, "cu")) {
		return torchIndexes + label
	}
	return ""
}

const torchIndexes = "https://download.pytorch.org/whl/"

// TorchIndex returns PyTorch's wheel index for a CUDA release.
func TorchIndex(cuda version.Version) string {
	return fmt.Sprintf("%scu%d%d", torchIndexes, cuda.Major(), cuda.Field(1))
}

func seriesBuilds(framework string, installed version.Version, needs Needs) (found []Build) {
	for _, series := range knowledge.AllSeries() {
		runs := func(gpu nvidia.Capability) bool { return gpu >= series.Oldest }
		otherSystem := series.Only != "" && (series.Only == "windows") != needs.Windows
		if series.Framework != framework || otherSystem || !needs.allow(series.CUDA, series.Python, runs) {
			continue
		}
		chosen := installed
		if chosen.Before(series.From) {
			chosen = series.From
		} else if chosen == "" || (series.To.Before(chosen) && !series.Current) {
			chosen = series.To
		}
		found = append(found, Build{Framework: framework, Version: chosen, CUDA: series.CUDA, Wheel: series.Wheel})
	}
	return found
}

// TorchRelease returns what is known about a release, or nil.
func TorchRelease(release version.Version) *knowledge.TorchRelease {
	releases := knowledge.TorchReleases()
	if i := slices.IndexFunc(releases, func(r knowledge.TorchRelease) bool { return version.Compare(r.Version, release) == 0 }); i >= 0 {
		return &releases[i]
	}
	return nil
}
