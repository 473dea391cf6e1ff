package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/version"
)

// JetsonLinuxOf returns the release of Jetson Linux that a driver's number stands for, or "" for a desktop driver.
// Only R36 has a branch of its own: nvidia-smi prints 540.4.0 on R36.4, and 540.5.0 on R36.5.
func JetsonLinuxOf(driver version.Version) version.Version {
	const branch = 540
	const release = 36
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

// SupposeDriver takes a driver's version, or a release of Jetson Linux such as R36.4. The GPU has to be set first.
func SupposeDriver(w *gpu.WhatIf, text string) error {
	const oldestBranch = 300
	number, named := strings.CutPrefix(strings.ToUpper(text), "R")
	driver := version.Version(number)
	release := JetsonLinuxOf(driver)
	capability := CapabilityOf(w.Target)
	if (named || capability.IsJetson()) && !IsDriverRelease(driver) && driver.Major() >= oldestJetsonLinux {
		release = driver
	}
	switch {
	case strings.Trim(number, "0123456789.") != "" || (release == "" && driver.Major() < oldestBranch):
		return fmt.Errorf("--driver takes a driver's version such as 535.104, not %q; it is not the CUDA version", text)
	case release == "":
		w.Driver = driver
		return nil
	case capability != 0 && !capability.IsJetson():
		return fmt.Errorf("--driver %s is a Jetson's, and %s is no Jetson", text, SupposedDevice(*w))
	case JetsonCUDA(release) == "":
		return fmt.Errorf("--driver: the CUDA of Jetson Linux R%s is not known; give the release with its revision, such as R36.4", release)
	}
	w.JetsonLinux = release
	w.Driver = desktopDriver(JetsonCUDA(release))
	return nil
}

// oldestJetsonLinux is the first release in the table. A lower number is more likely CUDA's.
const oldestJetsonLinux = 32

// AnyJetson reports whether one of some GPUs is a Jetson's.
func AnyJetson(gpus []Capability) bool { return slices.ContainsFunc(gpus, Capability.IsJetson) }

// NameDriver names a driver. A Jetson's has no number that its owner would know, and goes by its CUDA release.
func NameDriver(driver version.Version, onJetson bool) string {
	if onJetson {
		level, _ := DriverLevel(driver)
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
	for _, toolkit := range hardware.Get().Toolkit {
		if toolkit.Driver.Major() > driver.Major() {
			later = append(later, toolkit.Driver)
		}
	}
	return later
}

// UseJetPackBuild says what takes the place of a desktop's build of a framework on a Jetson. The framework may be "".
func UseJetPackBuild(framework string) string {
	if framework == "" {
		return "use a build that was made for this release of JetPack"
	}
	return "use a build of " + framework + " that was made for this release of JetPack"
}
