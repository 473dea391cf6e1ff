package solve

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
)

// Misfit is a run of releases that does not suit the driver or a GPU.
type Misfit struct {
	knowledge.JuliaLimit
	// GPU is the one that is too old or too new. If it is zero, the driver is at fault, and Level is its CUDA.
	GPU   nvidia.Capability
	Level version.Version
}

// String says what the releases need.
func (m Misfit) String() string {
	releases := m.Package + string(m.Versions)
	switch {
	case m.GPU == 0:
		return fmt.Sprintf("%s needs a driver for CUDA%s, and this one is for %s", releases, m.Driver, m.Level)
	case m.GPU < m.OldestGPU:
		return fmt.Sprintf("%s needs a GPU of %s or later, and this one is %s", releases, m.OldestGPU, m.GPU)
	}
	return fmt.Sprintf("%s knows no GPU after %s, and this one is %s", releases, m.NewestGPU, m.GPU)
}

// level returns the newest CUDA that the driver supports, or "" if the driver is not known.
func (q Julia) level() version.Version {
	// A Jetson's module is numbered after its Linux release.
	if !nvidia.IsDriverRelease(q.Driver) {
		return ""
	}
	toolkit, _ := nvidia.DriverLevel(q.Driver)
	// The table begins with CUDA 9.
	return cmp.Or(toolkit.CUDA, "8.0")
}

// misfits lists the limits that the machine breaks. A GPU counts before the driver, since no update mends it.
func (q Julia) misfits() (found []Misfit) {
	level := q.level()
	for _, limit := range knowledge.JuliaHardware().Limits {
		unfit := slices.IndexFunc(q.GPUs, func(gpu nvidia.Capability) bool {
			return gpu < limit.OldestGPU || (limit.NewestGPU != 0 && gpu > limit.NewestGPU)
		})
		switch {
		case unfit >= 0:
			found = append(found, Misfit{JuliaLimit: limit, GPU: q.GPUs[unfit]})
		case level != "" && !limit.Driver.Allows(level):
			found = append(found, Misfit{JuliaLimit: limit, Level: level})
		}
	}
	return found
}

func (g *graph) forbidMisfits() {
	for _, misfit := range g.misfits() {
		if n := g.named(misfit.Package); n != nil {
			g.state(fact{misfit: &misfit}, n.among(func(r *registry.Release) bool { return misfit.Versions.Allows(r.Version.Public()) }))
		}
	}
}

// ceiling returns the nearest misfit above a package's chosen release, which Pkg would take if left to itself, or nil.
func (g *graph) ceiling(n *node) *Misfit {
	misfits := g.misfits()
	for _, release := range n.releases[n.Chosen():] {
		for _, misfit := range misfits {
			if misfit.Package == n.name && misfit.Versions.Allows(release.Version.Public()) {
				return &misfit
			}
		}
	}
	return nil
}

// toolkitToRequest returns the CUDA release to ask this CUDA_Runtime_jll for,
// if the one that it would choose has dropped a GPU, and otherwise "".
func (q Julia) toolkitToRequest(runtime version.Version) version.Version {
	if runtime == "" || len(q.GPUs) == 0 || !knowledge.JuliaHardware().RuntimeIgnoresGPU.Allows(runtime.Public()) {
		return ""
	}
	if last := slices.Min(q.GPUs).Generation().Last; last.Major() < q.level().Major() {
		return last
	}
	return ""
}

// DriverNeeded returns a GPU that is newer than the driver, and the first driver that knows it, or "".
func (q Julia) DriverNeeded() (nvidia.Capability, version.Version) {
	for _, gpu := range q.GPUs {
		if first := gpu.Generation().First; q.level() != "" && q.level().Before(first) {
			toolkit, _ := gpu.FirstToolkit()
			return gpu, toolkit.Driver
		}
	}
	return 0, ""
}

// DependsOnHardware reports whether the set has a package whose releases differ in the drivers and GPUs that they suit.
func (a *Answer) DependsOnHardware() bool {
	return slices.ContainsFunc(knowledge.JuliaHardware().Limits, func(limit knowledge.JuliaLimit) bool {
		return a.Versions[limit.Package] != ""
	})
}
