package nvidia

import (
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// inspectJetson reads a line such as "# R36 (release), REVISION: 4.3, GCID: 1".
func (h *Host) inspectJetson(m *machine.Machine) {
	release, _ := m.Keeping(jetsonReleaseExcerpt).ReadHead("/etc/nv_tegra_release", 256)
	compatible, _ := m.Keeping(attributeExcerpt).ReadHead("/proc/device-tree/compatible", 1024)
	model, _ := m.Keeping(attributeExcerpt).ReadHead("/proc/device-tree/model", 256)
	h.Platform = Jetson
	capability := CapabilityOfTegra(compatible)
	h.Devices = []Device{{Model: strings.TrimRight(model, "\x00\n"), Capability: capability, Minor: -1}}
	if match := regexp.MustCompile(`R(\d+)(?:.*REVISION: (\d+(?:\.\d+)*))?`).FindStringSubmatch(release); match != nil {
		h.JetsonLinux = version.Version(strings.TrimSuffix(match[1]+"."+match[2], "."))
	}
	h.Module = desktopDriver(JetsonCUDA(h.JetsonLinux))
}

// desktopDriver expresses a Jetson's driver as the desktop one of the same CUDA release, or "".
func desktopDriver(cuda version.Version) version.Version {
	if cuda == "" {
		return ""
	}
	toolkit, _ := ToolkitFor(cuda)
	return toolkit.Driver
}

// JetsonCompatDriver returns the driver that a compat libcuda gives a Jetson, or "".
// The file's name holds no version there, so this goes by the toolkit's folder.
func JetsonCompatDriver(file string) version.Version {
	if match := regexp.MustCompile(`cuda-(\d+\.\d+)/compat`).FindStringSubmatch(file); match != nil {
		return desktopDriver(version.Version(match[1]))
	}
	return ""
}

// IsJetson reports whether the GPU in question, here or in a what-if, is a Jetson's.
func (h *Host) IsJetson() bool {
	if h.Supposed.JetsonLinux != "" || (h.Platform == Jetson && h.Supposed.Target == "") {
		return true
	}
	return slices.ContainsFunc(h.Devices, func(d Device) bool { return d.Capability.IsJetson() })
}

// JetsonCUDA returns the CUDA release of a Jetson Linux release such as 36.4. It is "" for
// one that is newer than the table, or that lacks the revision which would decide.
func JetsonCUDA(release version.Version) version.Version {
	var nearest version.Version
	for name := range hardware.Get().Jetson {
		switch from := version.Version(name); {
		case from.Major() != release.Major():
		case from.Fields() > release.Fields():
			return ""
		case !release.Before(from) && !from.Before(nearest):
			nearest = from
		}
	}
	return hardware.Get().Jetson[string(nearest)]
}
