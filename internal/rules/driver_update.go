package rules

import (
	"fmt"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

// nameDriver names a driver. A Jetson's has no number that its owner would know, and goes by its CUDA release.
func (f *Facts) nameDriver(driver version.Version) string {
	if level, _ := nvidia.DriverLevel(driver); f.GPU().IsJetson() {
		return "a JetPack with CUDA " + string(level.CUDA)
	}
	return "driver " + string(driver)
}

// updateDriver says how to get a driver that is at least as new as the given one.
func (f *Facts) updateDriver(driver version.Version) string {
	if f.GPU().IsJetson() {
		return fmt.Sprintf("move to %s or later, if there is one for this module", f.nameDriver(driver))
	}
	return fmt.Sprintf("as root, update the driver to %s or later", driver)
}

// driverFloor returns the oldest driver of a subject's CUDA major, or "".
func (f *Facts) driverFloor(subject *plan.Framework) version.Version {
	switch {
	case subject.CUDAVersion == "":
		return ""
	case f.OnWindows():
		return nvidia.WindowsDriverFloor(subject.CUDAVersion)
	}
	return nvidia.DriverFloor(subject.CUDAVersion)
}

// belowFloor reports whether the driver is of an older CUDA major than the subject.
func (f *Facts) belowFloor(subject *plan.Framework) bool {
	// --driver 525 means the branch, so only the fields that were given are compared.
	driver := f.DriverVersion()
	return driver.Before(f.driverFloor(subject).Cut(driver.Fields()))
}

// driverThatRuns returns the oldest driver that takes both a subject's CUDA major and all the code for these GPUs,
// so that one update is enough.
func (f *Facts) driverThatRuns(subject *plan.Framework) version.Version {
	needed := f.driverFloor(subject)
	for _, gap := range f.uncoveredCode() {
		if gap.obstacle.kind != noCode && needed.Before(gap.obstacle.driver()) {
			needed = gap.obstacle.driver()
		}
	}
	return needed
}
