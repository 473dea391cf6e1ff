package device

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/rules/rule"
)

// DriverNotInjected finds that a container was given no driver, or only part of one.
var DriverNotInjected = rule.Rule{
	Cause:   cause.DriverNotInjected,
	Applies: rule.OnLinux,
	Check:   checkNotInjected,
}

func checkNotInjected(f *rule.Facts) []finding.Finding {
	if f.InImage() {
		return checkInjection(f)
	}
	if !f.LocalGPU() || f.GPU().Platform != nvidia.Native || f.GPU().Module == "" {
		return nil
	}
	container := system.Container(f.Machine)
	if container == "" {
		return nil
	}
	found := finding.Finding{Severity: finding.Error, Culprit: "container"}
	found.Add("host", fmt.Sprintf("has %s and driver %s", f.GPU().Devices[0], f.GPU().Module))
	start := map[string]string{
		"Docker":     "start the container with `--gpus all`, which needs NVIDIA's container toolkit on the host",
		"Apptainer":  "start the container with `--nv`",
		"Podman":     "start the container with `--device nvidia.com/gpu=all`",
		"Kubernetes": "give the pod a limit for `nvidia.com/gpu`, and NVIDIA's runtime class",
	}[container]
	if node := nvidia.MissingNode(f.Machine); node != "" {
		found.Summary = "CUDA will find no GPU: this " + container + " container was not given the GPU"
		found.Add("lacks", node)
		found.Advise(start)
		return []finding.Finding{found}
	}
	for _, used := range assumedDrivers(f) {
		if driverLibraryMissing(f, used) != nil {
			continue
		}
		name := used.Module.Name
		capability := nvidia.LibraryOf(used.Module.Name).ContainerCapability()
		found.Summary = used.Consequence() + ": this " + container + " container was not given the driver's " + name
		// Apptainer goes by a list of its own, and not by the variable.
		switch given, _ := nvidia.DriverCapabilities(f.Machine); {
		case container == "Apptainer" && f.Machine.Glob(nvidia.ApptainerLibraries, "libnvidia-*") != nil:
			found.Add("because", "--nv bound other libraries, and finds them by the host's ld.so.cache and nvliblist.conf")
			start = "on the host, as root, install " + name + " and run ldconfig"
		case container != "Apptainer" && !slices.Contains(given, capability):
			found.Culprit = nvidia.CapabilitiesVariable
			found.Add("because", fmt.Sprintf("%s is %s, without %s", found.Culprit, strings.Join(given, ","), capability))
			start = fmt.Sprintf("create the container with `-e %s=%s`", found.Culprit, strings.Join(append(given, capability), ","))
		}
		found.Advise(start)
		return []finding.Finding{found}
	}
	return nil
}
