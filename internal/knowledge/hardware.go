package knowledge

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/version"
)

var hardware = table[struct {
	Toolkit      []Toolkit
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
}]("hardware.toml")

// DriverReservation is the address space that cuInit reserves. It was measured
// with driver 580 on an H100 and an H200: 12 GiB is too little, 13 GiB enough.
const DriverReservation = 12 << 30

// Toolkit is a CUDA release with the driver and PTX version that came with it.
type Toolkit struct{ CUDA, Driver, PTX version.Version }

// DriverLevel returns the newest toolkit that a driver supports in full. Beyond
// says that the driver is newer than the table, so that this is a lower bound.
func DriverLevel(driver version.Version) (level Toolkit, beyond bool) {
	toolkits := hardware().Toolkit
	for _, toolkit := range toolkits {
		if toolkit.Driver.Major() <= driver.Major() {
			level = toolkit
		}
	}
	return level, driver.Major() > toolkits[len(toolkits)-1].Driver.Major()
}

// ToolkitFor returns the first toolkit that is at least the given release.
func ToolkitFor(cuda version.Version) (Toolkit, bool) {
	return firstToolkit(func(t Toolkit) bool { return !t.CUDA.Before(cuda.Cut(2)) })
}

// ToolkitForPTX returns the first toolkit that knows a PTX version.
func ToolkitForPTX(ptx version.Version) (Toolkit, bool) {
	return firstToolkit(func(t Toolkit) bool { return !t.PTX.Before(ptx) })
}

func firstToolkit(fits func(Toolkit) bool) (Toolkit, bool) {
	for _, toolkit := range hardware().Toolkit {
		if fits(toolkit) {
			return toolkit, true
		}
	}
	return Toolkit{}, false
}

// DriverFloor returns the oldest driver that runs a build for a CUDA release,
// or "" if the release is newer than the table.
func DriverFloor(cuda version.Version) version.Version {
	if toolkit, _ := ToolkitFor(cuda); cuda.Before("11") {
		return toolkit.Driver
	}
	return hardware().Floor[strconv.Itoa(cuda.Major())]
}

// DriverFeatures holds the CUDA release whose driver first takes each form of GPU code.
type DriverFeatures struct{ Zstd, Concatenated, Orin version.Version }

// DriverSince returns those releases.
func DriverSince() DriverFeatures { return hardware().Since }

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

// Capability is a compute capability times ten, or 0 if it is unknown.
type Capability int

// String returns nvcc's name for it.
func (c Capability) String() string { return fmt.Sprintf("sm_%d", int(c)) }

// Generation is a range of capabilities and the toolkits that target it.
type Generation struct {
	From, To    Capability
	Name        string
	First, Last version.Version
}

// Generation is empty for a capability that is newer than the table.
func (c Capability) Generation() Generation {
	for _, generation := range hardware().Capability {
		if generation.From <= c && c <= generation.To {
			return generation
		}
	}
	return Generation{}
}

// IsJetson reports whether only Jetson modules have this capability.
func (c Capability) IsJetson() bool {
	return slices.Contains(slices.Collect(maps.Values(hardware().Tegra)), c)
}

// Runs reports whether a GPU runs code built for target, and if only newer drivers let it, since
// which CUDA release. Suffix is nvcc's "a" or "f", and portable code is PTX.
func (c Capability) Runs(target Capability, suffix string, portable bool) (runs bool, since version.Version) {
	const orin = 87
	inFamily := c/10 == target/10 && c >= target
	switch {
	case c == target, suffix == "a":
		return c == target, ""
	case portable && suffix == "":
		return c >= target, ""
	case c == orin:
		return inFamily, hardware().Since.Orin
	// The Jetson chips before it take no desktop machine code.
	case c < orin && c.IsJetson():
		return false, ""
	}
	return inFamily, ""
}

// CapabilityOfDevice goes by the PCI device number.
func CapabilityOfDevice(device int) Capability {
	for _, block := range hardware().PCI {
		if block.From <= device && device <= block.To {
			return block.Capability
		}
	}
	return 0
}

// CapabilityOfModel goes by a product name such as "NVIDIA A100-SXM4-40GB" or "rtx4090".
func CapabilityOfModel(name string) Capability {
	name = strings.NewReplacer("-", " ", "_", " ", "DGX", "DGX ").Replace(strings.ToUpper(name))
	// Workstation cards reuse their numbers, so a word tells their generation.
	if _, rest, isRTX := strings.Cut(strings.ReplaceAll(name, " ", ""), "RTX"); isRTX && strings.HasPrefix(rest, "PRO") {
		return hardware().Model["RTXPRO"]
	} else if strings.Contains(rest, "ADA") {
		return hardware().Model["RTXADA"]
	}
	for _, series := range []string{"RTX", "GTX"} {
		// Consumer cards are known by the first two of their four digits. Workstation
		// cards of any generation have round numbers.
		if _, rest, ok := strings.Cut(strings.ReplaceAll(name, " ", ""), series); ok && len(rest) >= 4 && rest[2] >= '5' && rest[0] <= '9' && rest[3] == '0' && rest[1:3] != "88" {
			return hardware().Model[series+rest[:2]]
		}
	}
	for word := range strings.FieldsSeq(name) {
		if capability := hardware().Model[word]; capability != 0 {
			return capability
		}
	}
	return 0
}

// ParseCapability accepts "sm_86", "compute_86", "8.6", "86" and product names, with or without "RTX" or "GTX".
func ParseCapability(text string) (Capability, error) {
	number := strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(text), "compute"), "sm"), "_"), "af")
	if major, minor, ok := strings.Cut(number, "."); ok && len(minor) == 1 {
		number = major + minor
	}
	if n, err := strconv.Atoi(number); err == nil && n >= 30 && n < 400 {
		return Capability(n), nil
	}
	if capability := CapabilityOfModel(text); capability != 0 {
		return capability, nil
	}
	if card := regexp.MustCompile(`(?i)^(?:nvidia|geforce|[ _-])*(\d{4})(?:ti|super|d|[ _-])*$`).FindStringSubmatch(text); card != nil {
		if capability := cmp.Or(CapabilityOfModel("RTX"+card[1]), CapabilityOfModel("GTX"+card[1])); capability != 0 {
			return capability, nil
		}
	}
	return 0, fmt.Errorf("%q is not a GPU that culprit knows; give its compute capability, such as sm_86 or 8.6", text)
}

// CapabilityOfTegra goes by the chip that a device tree names.
func CapabilityOfTegra(compatible string) Capability {
	for chip, capability := range hardware().Tegra {
		if strings.Contains(compatible, chip) {
			return capability
		}
	}
	return 0
}

// JetsonCUDA returns the CUDA release of a Jetson Linux release such as 36.4. It is "" for
// one that is newer than the table, or that lacks the revision which would decide.
func JetsonCUDA(release version.Version) version.Version {
	var nearest version.Version
	for name := range hardware().Jetson {
		switch from := version.Version(name); {
		case from.Major() != release.Major():
		case from.Fields() > release.Fields():
			return ""
		case !release.Before(from) && !from.Before(nearest):
			nearest = from
		}
	}
	return hardware().Jetson[string(nearest)]
}

// WindowsDriverFloor is DriverFloor in the numbers of Windows' drivers.
func WindowsDriverFloor(cuda version.Version) version.Version {
	return cmp.Or(hardware().WindowsFloor[strconv.Itoa(cuda.Major())], DriverFloor(cuda))
}
