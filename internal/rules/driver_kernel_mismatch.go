package rules

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

var driverKernelMismatch = Rule{
	Cause: "driver-kernel-mismatch",
	Title: "the driver's libraries and its running kernel module differ",
	Help: `The libraries and the kernel module must be of the same release, to the last digit. An update replaces the files at once, but the old module runs until it is reloaded. CUDA then fails with error 803, and nvidia-smi says "Driver/library version mismatch".

If the module on disk agrees with the libraries, a reboot mends it. If not, the update is unfinished.`,
	Avoid: "reinstalling CUDA or the framework",
	check: checkKernelMismatch,
}

// compatState says how a libcuda fares on the running kernel module.
type compatState int

const (
	compatUnneeded compatState = iota
	compatWorks
	// compatIneligible is error 804, and compatRefused error 803.
	compatIneligible
	compatRefused
)

func (f *Facts) forwardCompatibility(driver *loader.Module, release version.Version) compatState {
	host := f.GPU()
	// --driver 580 means the branch.
	if host.Platform != nvidia.Native || release.Major() < 100 || host.Module == "" || version.Compare(release, host.Module) == 0 || (host.Supposed.Driver != "" && release.StartsWith(host.Module)) {
		return compatUnneeded
	}
	// Only the compat package's libraries were installed to run over an older module.
	if !f.isCompat(driver) || release.Before(host.Module) {
		return compatRefused
	}
	if slices.ContainsFunc(host.Devices, func(d nvidia.Device) bool { return d.AllowsCompat() == machine.Absent }) {
		return compatIneligible
	}
	if branches := nvidia.AcceptedBranches(driver.File); branches != nil && !slices.Contains(branches, host.Module.Major()) {
		return compatRefused
	}
	return compatWorks
}

func checkKernelMismatch(f *Facts) []finding.Finding {
	for _, driver := range f.realDrivers() {
		release := f.Release(driver.module.Path)
		running := f.GPU().Module
		switch {
		case f.forwardCompatibility(driver.module, release) != compatRefused:
			continue
		case !f.localGPU():
			return []finding.Finding{f.shadowsHost(driver)}
		case f.matchingDriver(driver) != "":
			continue
		}
		found := finding.Finding{Severity: finding.Error, Culprit: "nvidia kernel module"}
		found.Summary = fmt.Sprintf("CUDA will not start (error 803): the driver's libraries are %s, and its running kernel module is %s", release, running)
		found.Add(labelLoads, f.loads(driver.module.Path, driver.module.Source))
		disk := nvidia.OnDisk(f.Machine)
		if disk.Version != "" {
			found.Add("on disk", fmt.Sprintf("%s (%s)", disk.Path, disk.Version))
		}
		switch {
		case system.Container(f.Machine) != "":
			found.Culprit = f.Machine.Tidy(driver.module.Path)
			found.Advise("remove the driver from the image, and start the container again so that it gets the host's")
		case disk.Version == "" || version.Compare(disk.Version, release) == 0:
			found.Advise("reboot, so that the updated module is loaded", shell.Run("sudo", "reboot"))
		default:
			found.Advise(fmt.Sprintf("as root, finish the driver's update so that the module on disk is %s too, then reboot; a reboot alone will not do", release))
		}
		return []finding.Finding{found}
	}
	return nil
}
