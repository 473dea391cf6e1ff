package julia

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

// RuntimeJLL is the package that chooses the CUDA toolkit for all others.
const RuntimeJLL = "CUDA_Runtime_jll"

// Runtime is that choice.
type Runtime struct {
	Package     *Package
	Preferences Preferences
	// Offered lists the toolkits that there are artifacts of, oldest first.
	Offered []version.Version
	// CUDA is the toolkit chosen, or "" for Julia's "none". Requested is the one that a preference names.
	CUDA, Requested version.Version
	// Local is set if a preference asks for a toolkit that is installed on the machine.
	Local bool
	// Frozen lists the precompile caches that hold on to "none".
	Frozen []string
}

// ChooseRuntime follows the JLL's platform_augmentation.jl. Level is the newest
// CUDA that the driver supports, or "" without a driver.
func (e *Environment) ChooseRuntime(pkg *Package, host Platform, level version.Version, gpus []nvidia.Capability) *Runtime {
	r := &Runtime{Package: pkg, Preferences: e.Preferences(pkg)}
	for _, a := range e.Artifacts(pkg) {
		if a.CUDA().Major() > 0 && a.suits(host, true) {
			r.Offered = append(r.Offered, a.CUDA())
		}
	}
	slices.SortFunc(r.Offered, version.Compare)
	r.Offered = slices.Compact(r.Offered)
	values := r.Preferences.Values
	r.Local = values["local"] == "true" || values["version"] == "local"
	r.Requested = version.Find(values["version"] + ".0").Cut(2)
	if r.Requested != "" || r.Local {
		if r.Local || slices.Contains(r.Offered, r.Requested) {
			r.CUDA = r.Requested
		}
		return r
	}
	// Only recent releases look at the GPUs.
	if !strings.Contains(Code(e.Machine, pkg.Dir+"/.pkg/platform_augmentation.jl"), "cuda_cap_db") {
		gpus = nil
	}
	r.CUDA = r.Best(level, gpus)
	e.readCaches(r, host["arch"])
	return r
}

// Best returns the newest toolkit that suits a driver and as many GPUs as it can, newest GPU first, or "".
func (r *Runtime) Best(level version.Version, gpus []nvidia.Capability) version.Version {
	fitting := slices.DeleteFunc(slices.Clone(r.Offered), func(cuda version.Version) bool {
		return level == "" || cuda.Major() > level.Major() || (level.Major() < 11 && level.Before(cuda))
	})
	for _, gpu := range slices.Backward(slices.Sorted(slices.Values(gpus))) {
		unfit := func(cuda version.Version) bool { return !Targets(cuda, gpu) }
		if subset := slices.DeleteFunc(slices.Clone(fitting), unfit); len(subset) > 0 {
			fitting = subset
		}
	}
	if len(fitting) == 0 {
		return ""
	}
	return fitting[len(fitting)-1]
}

// Targets reports whether a toolkit compiles for a GPU.
func Targets(cuda version.Version, gpu nvidia.Capability) bool {
	generation := gpu.Generation()
	return !cuda.Before(generation.First) && !generation.Last.Before(cuda.Cut(generation.Last.Fields()))
}

// readCaches looks for a choice that was made at precompilation. A cache names
// the wrapper that it included, and none if no toolkit was chosen.
func (e *Environment) readCaches(r *Runtime, arch string) {
	var frozen []string
	// Caches of the package's other versions lie in the same folder.
	separator := "/"
	if e.OS() == "windows" {
		separator = `\`
	}
	below := func(names ...string) []byte {
		return []byte(path.Base(r.Package.Dir) + separator + strings.Join(names, separator))
	}
	source := below("src", RuntimeJLL+".jl")
	for _, depot := range e.Depots {
		for _, file := range e.Machine.Glob(depot, "compiled/v"+string(e.Version.Cut(2))+"/"+RuntimeJLL+"/*.ji") {
			data, _ := e.Machine.Keeping(cacheExcerpt{}).Map(file)
			if !bytes.Contains(data, source) {
				continue
			}
			// With caches of both kinds, one was made under other preferences, and looking does not tell which.
			if bytes.Contains(data, below("src", "wrappers", arch+"-")) {
				return
			}
			frozen = append(frozen, file)
		}
	}
	if frozen != nil {
		r.Frozen = frozen
		r.CUDA = ""
	}
}
