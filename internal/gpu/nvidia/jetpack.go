package nvidia

import (
	"cmp"
	"slices"

	"github.com/culprit/culprit/internal/version"
)

// JetsonLinuxOf returns the release of Jetson Linux that a driver's number stands for, or "" for a desktop driver.
// Only R36 has a branch of its own: nvidia-smi prints 540.4.0 on R36.4, and 540.5.0 on R36.5.
func JetsonLinuxOf(driver version.Version) version.Version {
	const branch, release = 540, 36
	switch {
	case driver.Major() != branch:
		return ""
	case driver.Fields() == 1:
		return version.Of(release)
	}
	return version.Of(release, driver.Field(1))
}

// AsDesktopDriver returns the desktop driver of the same CUDA release as a Jetson's, and any other driver as it is.
func AsDesktopDriver(driver version.Version) version.Version {
	return cmp.Or(desktopDriver(JetsonCUDA(JetsonLinuxOf(driver))), driver)
}

// AnyJetson reports whether one of some GPUs is a Jetson's.
func AnyJetson(gpus []Capability) bool { return slices.ContainsFunc(gpus, Capability.IsJetson) }

// NameDriver names a driver. A Jetson's has no number that its owner would know, and goes by its CUDA release.
func NameDriver(driver version.Version, onJetson bool) string {
	if level, _ := DriverLevel(driver); onJetson {
		return "a JetPack with CUDA " + string(level.CUDA)
	}
	return "driver " + string(driver)
}

// MoveToJetPack says how a Jetson gets what a desktop driver has.
func MoveToJetPack(driver version.Version) string {
	return "move to " + NameDriver(driver, true) + " or later, if there is one for this module"
}

// DriversAfter lists the first driver of each CUDA release that is newer than a driver's, oldest first.
func DriversAfter(driver version.Version) (later []version.Version) {
	for _, toolkit := range hardware().Toolkit {
		if toolkit.Driver.Major() > driver.Major() {
			later = append(later, toolkit.Driver)
		}
	}
	return later
}
