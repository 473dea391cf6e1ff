package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
)

var driverNotInjected = Rule{
	Cause: "driver-not-injected",
	Title: "a container was given no driver, or only part of one",
	Help: `An image never contains the driver. The container runtime adds the host's device files and libraries when the container starts, and only if asked: --gpus for Docker, --nv for Apptainer, a GPU resource for Kubernetes. NVIDIA_DRIVER_CAPABILITIES decides which libraries come, and setting it inside a running container does nothing.

The fix changes how the container is started.`,
	Avoid: "installing a driver inside the image, which then clashes with the host's",
	check: checkNotInjected,
}

func checkNotInjected(f *Facts) []finding.Finding {
	if f.inImage() {
		return f.checkInjection()
	}
	if !f.localGPU() || f.GPU().Platform != nvidia.Native || f.GPU().Module == "" {
		return nil
	}
	container := system.Container(f.Machine)
	if container == "" {
		return nil
	}
	found := finding.Finding{Severity: finding.Error, Culprit: "container"}
	found.Add("host", fmt.Sprintf("has %s and driver %s", f.GPU().Devices[0], f.GPU().Module))
	start := map[string]string{
		"Docker": "start the container with `--gpus all`, which needs NVIDIA's container toolkit on the host", "Apptainer": "start the container with `--nv`",
		"Podman": "start the container with `--device nvidia.com/gpu=all`", "Kubernetes": "give the pod a limit for `nvidia.com/gpu`, and NVIDIA's runtime class",
	}[container]
	if node := f.missingNode(); node != "" {
		found.Summary = "CUDA will find no GPU: this " + container + " container was not given the GPU"
		found.Add("lacks", node)
		found.Advise(start)
		return []finding.Finding{found}
	}
	for _, used := range f.assumed() {
		if f.driverLibraryMissing(used) != nil {
			continue
		}
		name := used.module.Name
		capability := capabilityOf(used.module)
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
