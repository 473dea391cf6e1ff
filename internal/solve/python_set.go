package solve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/version"
)

// PythonFrameworks lists the frameworks whose builds are known.
func PythonFrameworks() []string {
	names := []string{"torch"}
	for _, series := range knowledge.AllSeries() {
		if !slices.Contains(names, series.Framework) {
			names = append(names, series.Framework)
		}
	}
	return names
}

// TorchExtensions lists the packages that are released in step with PyTorch.
func TorchExtensions() []string { return []string{"torchvision", "torchaudio", "xformers"} }

// PythonWant is a framework, or an extension of PyTorch, within some bounds.
type PythonWant struct {
	Name string
	Spec version.Spec
	// CUDA is the major or release that the build must be for, or "". Text is the want as it was typed.
	CUDA version.Version
	Text string
}

// knownRuns lists the runs of releases that the tables have of a framework, and the newest of all.
func knownRuns(framework string) (runs []string, newest version.Version) {
	if framework == "torch" {
		releases := knowledge.TorchReleases()
		newest = releases[len(releases)-1].Version
		return []string{fmt.Sprintf("%s to %s", releases[0].Version, newest)}, newest
	}
	for _, series := range knowledge.AllSeries() {
		if series.Framework != framework || series.Only == "windows" {
			continue
		}
		run := strings.Join(slices.Compact([]string{string(series.From), string(series.To)}), " to ")
		runs = append(runs, fmt.Sprintf("%s for CUDA %d", run, series.CUDA.Major()))
		newest = slices.MaxFunc([]version.Version{cmp.Or(newest, series.To), series.To}, version.Compare)
	}
	return runs, newest
}

// candidates lists the builds of one framework that meet the needs and all the wants, newest first.
func candidates(framework string, wants []PythonWant, needs Needs) (found []Build) {
	known := map[finding.Requirement]bool{}
	for _, build := range everyBuild(framework, wants, needs) {
		wheel := build.Requirement()
		if !known[wheel] && build.meets(wants) && (needs.Python == "" || build.sharing().Python.Allows(needs.Python)) {
			found = append(found, build)
			known[wheel] = true
		}
	}
	slices.SortStableFunc(found, func(a, b Build) int {
		return cmp.Or(version.Compare(b.Version, a.Version), len(a.Index)-len(b.Index), version.Compare(b.CUDA, a.CUDA))
	})
	return found
}

// everyBuild lists, with repeats, the builds that meet the needs at each release that could matter.
func everyBuild(framework string, wants []PythonWant, needs Needs) (builds []Build) {
	if framework == "torch" {
		// An extension's release may go with an earlier patch only.
		return torchBuilds(needs, func(version.Version) bool { return true })
	}
	starts := []version.Version{""}
	_, newest := knownRuns(framework)
	for _, want := range wants {
		// A bound beyond the tables need not be a release at all.
		if lowest := want.Spec.Lowest(); want.Name == framework && lowest != "" && !newest.Before(lowest) {
			starts = append(starts, lowest)
		}
	}
	for _, row := range knowledge.Sharing().Releases {
		if row.Framework == framework {
			starts = append(starts, row.Version)
		}
	}
	for _, start := range starts {
		builds = append(builds, Builds(framework, start, needs)...)
	}
	return builds
}

func (b Build) meets(wants []PythonWant) bool {
	return !slices.ContainsFunc(wants, func(want PythonWant) bool {
		if b.Framework == "torch" && slices.Contains(TorchExtensions(), want.Name) {
			return b.With[want.Name] == "" || !want.allows(b.With[want.Name], b.CUDA)
		}
		return want.Name == b.Framework && !want.allows(b.Version, b.CUDA)
	})
}

func (w PythonWant) allows(release, cuda version.Version) bool {
	return w.Spec.Allows(release) && (w.CUDA == "" || cuda.StartsWith(w.CUDA))
}

// sharing returns the first row that covers the build.
func (b Build) sharing() knowledge.SharedRelease {
	for _, row := range knowledge.Sharing().Releases {
		if row.Framework == b.Framework && !row.Version.Before(b.Version) && (row.CUDA == 0 || row.CUDA == b.CUDA.Major()) {
			return row
		}
	}
	return knowledge.SharedRelease{}
}

// shares reports whether two builds can live in one environment. NVIDIA's
// wheels for two CUDA majors own the same cuDNN files, and one cuDNN must suit both.
func (b Build) shares(other Build) bool {
	x := b.sharing().CuDNN
	y := other.sharing().CuDNN
	return b.CUDA.Major() == other.CUDA.Major() && (x == "" || y == "" || x.Allows(y.Lowest()) || y.Allows(x.Lowest()))
}

// extend picks one of each list so that all can share an environment, or
// returns nil. Earlier lists get their earlier entries first.
func extend(chosen []Build, rest [][]Build) []Build {
	if len(rest) == 0 {
		return chosen
	}
	for _, build := range rest[0] {
		if slices.ContainsFunc(chosen, func(other Build) bool { return !build.shares(other) }) {
			continue
		}
		if set := extend(append(slices.Clip(chosen), build), rest[1:]); set != nil {
			return set
		}
	}
	return nil
}

// String names the machine.
func (n Needs) String() string { return strings.Join(n.parts(), " · ") }

func (n Needs) parts() []string {
	parts := []string{nvidia.NameDriver(n.Driver, nvidia.AnyJetson(n.GPUs))}
	for _, gpu := range n.GPUs {
		parts = append(parts, gpu.String())
	}
	if n.Python != "" {
		parts = append(parts, "Python "+string(n.Python))
	}
	return parts
}

// PythonSet is builds that can share an environment.
type PythonSet struct {
	Builds []Build
	// Extensions go with PyTorch's release. CuDNN bounds that library, if the newest would not do.
	Extensions []finding.Requirement
	CuDNN      version.Spec
	Notes      []string
}

// Python chooses the newest builds of some frameworks, or says why there are none.
func Python(frameworks []string, wants []PythonWant, needs Needs, pypiOnly bool) (*PythonSet, *finding.Finding) {
	if found := unsupportedGPU(needs); found != nil {
		return nil, found
	}
	var all, onPyPI [][]Build
	for _, framework := range frameworks {
		builds := candidates(framework, wants, needs)
		if builds == nil {
			return nil, noBuild(framework, wants, needs)
		}
		all = append(all, builds)
		onPyPI = append(onPyPI, slices.DeleteFunc(slices.Clone(builds), func(b Build) bool { return b.Index != "" }))
	}
	set := &PythonSet{Builds: extend(nil, all)}
	plain := extend(nil, onPyPI)
	i := slices.IndexFunc(set.Builds, func(b Build) bool { return b.Index != "" })
	if pypiOnly {
		set.Builds = plain
	} else if i >= 0 && plain != nil {
		set.Notes = append(set.Notes, fmt.Sprintf("That torch is on PyTorch's own index; --pypi keeps to PyPI, which has %s.", plain[i]))
	}
	if set.Builds == nil {
		found := &finding.Finding{Cause: cause.PackageIncompatible, Severity: finding.Error, Culprit: frameworks[0]}
		found.Summary = "no known builds of " + strings.Join(frameworks, " and ") + " can share one CUDA and one cuDNN on this machine"
		for _, builds := range all {
			newest := builds[0].String()
			if cudnn := builds[0].sharing().CuDNN; cudnn != "" {
				newest += ", with cuDNN " + string(cudnn)
			}
			found.Add("newest", newest)
		}
		if pypiOnly && extend(nil, all) != nil {
			found.Summary = "no known builds of " + strings.Join(frameworks, " and ") + " on PyPI suit this machine"
			found.Fixes = []finding.Fix{advice("leave out --pypi")}
			return nil, found
		}
		found.Fixes = []finding.Fix{advice("loosen the bounds, or give each framework an environment of its own")}
		return nil, found
	}
	set.complete(wants, needs)
	return set, nil
}

func (s *PythonSet) complete(wants []PythonWant, needs Needs) {
	var floor version.Version
	for _, build := range s.Builds {
		for _, want := range wants {
			if release := build.With[want.Name]; release != "" && !slices.Contains(s.Extensions, finding.Pin(want.Name, release)) {
				s.Extensions = append(s.Extensions, finding.Pin(want.Name, release))
			}
		}
		if build.Framework != "torch" && !strings.Contains(build.Wheel, "[") {
			s.Notes = append(s.Notes, fmt.Sprintf("The wheel of %s brings none of NVIDIA's libraries; "+
				"once it is installed, `culprit` says which it lacks.", build))
		}
		row := build.sharing()
		if floor == "" || floor.Before(row.Python.Lowest()) {
			floor = row.Python.Lowest()
		}
		// An open bound would bring the newest cuDNN, which has dropped old GPUs.
		pinsCuDNN := func(b Build) bool { return b.sharing().CuDNN.Exact() != "" }
		if row.CuDNN.Allows(nvidia.CuDNNDropsOldGPUs) && !slices.ContainsFunc(s.Builds, pinsCuDNN) &&
			slices.ContainsFunc(needs.GPUs, nvidia.Capability.NeedsOldCuDNN) {
			s.CuDNN = version.Spec("<" + nvidia.CuDNNDropsOldGPUs)
		}
		if release := TorchRelease(build.Version); build.Framework == "torch" && (floor == "" || floor.Before(release.Python.Lowest())) {
			floor = release.Python.Lowest()
		}
	}
	if floor != "" && needs.Python == "" {
		s.Notes = append(s.Notes, fmt.Sprintf("They need Python %s or later; --python chooses for a given one.", floor))
	}
}

func advice(summary string) finding.Fix {
	return finding.Fix{Summary: summary, Proof: finding.Known, Commands: []string{}}
}
