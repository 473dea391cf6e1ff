package nvidia

import (
	_ "embed"
	"strconv"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/hardware.toml
var hardwareText string

var hardware = datafile.Table[struct {
	Toolkit      []ToolkitRelease
	Floor        map[string]version.Version
	WindowsFloor map[string]version.Version `toml:"windows_floor"`
	Since        DriverFeatures
	Capability   []Generation
	PCI          []struct {
		From, To   int
		Capability Capability
	}
	Model, Tegra map[string]Capability
	Jetson       map[string]version.Version
}]{Text: &hardwareText}

// DriverReservation is the address space that cuInit reserves. It was measured
// with driver 580 on an H100 and an H200: 12 GiB is too little, 13 GiB enough.
const DriverReservation = 12 << 30

// ToolkitRelease is a CUDA release with the driver and PTX version that came with it.
type ToolkitRelease struct{ CUDA, Driver, PTX version.Version }

// DriverLevel returns the newest toolkit that a driver supports in full. Beyond
// says that the driver is newer than the table, so that this is a lower bound.
func DriverLevel(driver version.Version) (level ToolkitRelease, beyond bool) {
	toolkits := hardware.Get().Toolkit
	for _, toolkit := range toolkits {
		if toolkit.Driver.Major() <= driver.Major() {
			level = toolkit
		}
	}
	return level, driver.Major() > toolkits[len(toolkits)-1].Driver.Major()
}

// ToolkitFor returns the first toolkit that is at least the given release.
func ToolkitFor(cuda version.Version) (ToolkitRelease, bool) {
	return firstToolkit(func(t ToolkitRelease) bool { return !t.CUDA.Before(cuda.Cut(2)) })
}

// FirstToolkit returns the toolkit, and so the driver, that came with a GPU's generation.
func (c Capability) FirstToolkit() (ToolkitRelease, bool) { return ToolkitFor(c.Generation().First) }

// ReleaseOfNumber reads a CUDA release as the driver and the runtime give it: 11040 is 11.4.
func ReleaseOfNumber(number int) version.Version { return version.Of(number/1000, number%1000/10) }

// ToolkitForPTX returns the first toolkit that knows a PTX version.
func ToolkitForPTX(ptx version.Version) (ToolkitRelease, bool) {
	return firstToolkit(func(t ToolkitRelease) bool { return !t.PTX.Before(ptx) })
}

func firstToolkit(fits func(ToolkitRelease) bool) (ToolkitRelease, bool) {
	for _, toolkit := range hardware.Get().Toolkit {
		if fits(toolkit) {
			return toolkit, true
		}
	}
	return ToolkitRelease{}, false
}

// DriverFloor returns the oldest driver that runs a build for a CUDA release,
// or "" if the release is "" or newer than the table. Windows' drivers have numbers of their own.
func DriverFloor(cuda version.Version, windows bool) version.Version {
	major := strconv.Itoa(cuda.Major())
	if floor := hardware.Get().WindowsFloor[major]; windows && floor != "" {
		return floor
	}
	if cuda.Before("11") {
		toolkit, _ := ToolkitFor(cuda)
		return toolkit.Driver
	}
	return hardware.Get().Floor[major]
}

// DriverTooOld reports whether a driver is known to be below the floor of a CUDA release.
// A driver of "525" means the branch, so only the fields that it has are compared.
func DriverTooOld(driver, cuda version.Version, windows bool) bool {
	return driver.Before(DriverFloor(cuda, windows).Cut(driver.Fields()))
}

// DriverFeatures holds the CUDA release whose driver first takes each form of GPU code.
type DriverFeatures struct{ Zstd, Concatenated, Orin version.Version }

// DriverSince returns those releases.
func DriverSince() DriverFeatures { return hardware.Get().Since }

// CUDAMajorOfCode returns the major of the toolkit that made some GPU code, or 0 if the code does not show it.
func CUDAMajorOfCode(target Capability, ptx version.Version, layout int) int {
	if toolkit, known := ToolkitForPTX(ptx); known && ptx != "" {
		return toolkit.CUDA.Major()
	}
	// Seen in what nvcc 12.9, 13.0 and 13.5 write: before 13, only Blackwell's code had layout 8.
	if layout >= 8 && target < 100 {
		return 13
	}
	return 0
}
