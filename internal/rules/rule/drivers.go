package rule

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// IsDriver reports whether a module is the driver's library, or a stub of it.
func IsDriver(module *loader.Module) bool {
	return module.File.Soname == nvidia.DriverSoname || module.Name == nvidia.DriverSoname || module.Name == nvidia.DriverLinkName
}

// RealDrivers lists the copies of libcuda, other than stubs, that would meet the
// kernel module in question. Another machine has its own, so of this one's only
// a compat library counts there, and only if the user's settings bring it along.
func (f *Facts) RealDrivers() []Use {
	if !f.LocalGPU() && (!f.HasGPU() || f.GPU().Module == "") {
		return nil
	}
	return f.Uses(func(m *loader.Module) bool {
		return IsDriver(m) && !m.Assumed() && !nvidia.IsStub(f.Machine.Real(m.Path), m.File) &&
			(f.LocalGPU() || f.InImage() || f.isOwnCompat(m))
	})
}

// isOwnCompat recognises a compat libcuda that a variable or the environment supplies, and not the system.
func (f *Facts) isOwnCompat(driver *loader.Module) bool {
	return f.IsCompat(driver) && driver.Source.Via != loader.ViaCache && driver.Source.Via != loader.ViaDefault
}

// IsCompat reports whether a driver lies in a folder of the forward-compatibility package.
func (f *Facts) IsCompat(driver *loader.Module) bool {
	return strings.Contains(path.Dir(f.Machine.Real(driver.Path)), "compat")
}

// DriverVersion returns the version of the driver that programs get, or "". A
// forward-compatibility library raises it above the kernel module's.
func (f *Facts) DriverVersion() version.Version { return f.driverAmong(f.RealDrivers()) }

// SystemDriver is DriverVersion for other environments on the same machine.
func (f *Facts) SystemDriver() version.Version {
	return f.driverAmong(slices.DeleteFunc(f.RealDrivers(), func(driver Use) bool { return f.isOwnCompat(driver.Module) }))
}

func (f *Facts) driverAmong(drivers []Use) version.Version {
	host := f.GPU()
	if host.Platform == nvidia.Jetson && len(drivers) > 0 && f.IsCompat(drivers[0].Module) {
		return nvidia.JetsonCompatDriver(f.Machine.Real(drivers[0].Module.Path))
	}
	if host.Platform != nvidia.Native {
		return host.Module
	}
	for _, driver := range drivers {
		if release := f.Release(driver.Module.Path); host.Module == "" || f.ForwardCompatibility(driver.Module, release) == CompatWorks {
			return release
		}
	}
	return host.Module
}

// CompatState says how a libcuda fares on the running kernel module.
type CompatState int

// The states.
const (
	CompatUnneeded CompatState = iota
	CompatWorks
	// CompatIneligible is error 804, and compatRefused error 803.
	CompatIneligible
	CompatRefused
)

// ForwardCompatibility says whether a driver's library of some release runs over this kernel module.
func (f *Facts) ForwardCompatibility(driver *loader.Module, release version.Version) CompatState {
	host := f.GPU()
	if !host.DiffersFromModule(release) {
		return CompatUnneeded
	}
	// Only the compat package's libraries were installed to run over an older module.
	if !f.IsCompat(driver) || release.Before(host.Module) {
		return CompatRefused
	}
	if slices.ContainsFunc(host.Devices, func(d nvidia.Device) bool { return d.AllowsCompat() == machine.Absent }) {
		return CompatIneligible
	}
	if branches := nvidia.AcceptedBranches(driver.File); branches != nil && !slices.Contains(branches, host.Module.Major()) {
		return CompatRefused
	}
	return CompatWorks
}

// VisibleDevices is the variable that hides GPUs from a process.
const VisibleDevices = nvidia.VisibleDevices

// SlurmJob is the variable that holds a job's number. It is also the Root of a finding that blames the job.
const SlurmJob = "SLURM_JOB_ID"
