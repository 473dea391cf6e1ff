package device

import (
	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// DriverShadowed finds a libcuda that cannot work with the running driver in front of one that can.
var DriverShadowed = rule.Rule{Cause: cause.LibraryShadowed, Check: checkShadowedDriver}

func checkShadowedDriver(f *rule.Facts) (findings []finding.Finding) {
	if !f.LocalGPU() {
		return nil
	}
	for _, driver := range f.RealDrivers() {
		loaded := driver.Module
		good := betterDriver(f, driver)
		if good == "" {
			continue
		}
		found := finding.Finding{
			Severity: finding.Error, Culprit: f.Machine.Tidy(loaded.Path), Root: f.RootOf(loaded.Path, loaded.Source),
			Summary: "CUDA will not start (error 803): a libcuda that does not match the running driver is found first",
		}
		if f.GPU().Platform == nvidia.WSL {
			found.Summary = "CUDA will find no GPU: a Linux driver's libcuda is found before the one that Windows provides"
			found.Avoid = "installing an NVIDIA driver inside WSL, as the `cuda` and `cuda-drivers` packages do"
		} else {
			found.Add("kernel", "runs driver "+string(f.GPU().Module))
		}
		found.Add("loads", f.DescribeLoad(loaded.Path, loaded.Source))
		found.Add("hides", f.Describe(good))
		propose.Prefer(f, &found, driver.Process, loaded.Path, loaded.Source, good)
		if owner := f.Owner(loaded.Path); owner != nil && owner.Manager == inventory.Debian {
			found.Advise("as root, remove the package that brought it", shell.Run("sudo", "apt-get", "remove", owner.Name))
		}
		findings = append(findings, found)
	}
	return findings
}

// betterDriver returns a copy of libcuda that would work where the loaded one will not, or "".
func betterDriver(f *rule.Facts, driver rule.Use) string {
	host := f.GPU()
	release := f.Release(driver.Module.Path)
	if host.Platform == nvidia.WSL {
		good := nvidia.WSLLibraries + "/" + nvidia.DriverSoname
		if nvidia.IsDriverRelease(release) && !machine.Within("/usr/lib/wsl", f.Machine.Real(driver.Module.Path)) {
			return good
		}
		return ""
	}
	if state := f.ForwardCompatibility(driver.Module, release); state != rule.CompatRefused {
		return ""
	}
	return matchingDriver(f, driver)
}

// matchingDriver returns a copy of libcuda of the kernel module's version, or "".
func matchingDriver(f *rule.Facts, driver rule.Use) string {
	for _, other := range f.Copies(nvidia.DriverSoname, driver.Process, driver.Module.NeededBy) {
		// Apptainer binds the host's file under its soname, which has no version in it.
		if f.Loadable(driver.Process, other) && (version.Compare(f.Release(other), f.GPU().Module) == 0 ||
			(f.Release(other) == "" && machine.Within(nvidia.ApptainerLibraries, other))) {
			return other
		}
	}
	return ""
}
