package rules

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

var libraryShadowed = Rule{
	Cause: "library-shadowed",
	Title: "an unfit copy of a library is found before a fitting one",
	Help: `Two files answer to one name. The loader takes the first that it meets and never looks at the second, even if the first lacks a symbol. LD_LIBRARY_PATH beats a library's RUNPATH, so a system CUDA on that variable replaces parts of an environment. It does not beat an RPATH, which is why the same variable is harmless to other builds.

The driver can be shadowed too: by a container's compat folder that is older than the host's driver (error 803), or under WSL by a Linux driver package.

The fix is to drop the one entry that lets the wrong copy win, or to put the right folder before it. ` + "`culprit why NAME`" + ` lists every copy.`,
	Avoid:   "reinstalling, which changes nothing, or clearing a path that also carries the driver or MPI",
	explain: explainShadowed,
	check:   checkShadowedDriver,
}

func explainShadowed(f *Facts, x *failure) *finding.Finding {
	if !x.lacksSymbols() || x.Provider == nil || len(x.fits()) == 0 {
		return nil
	}
	good := x.fits()[0]
	age := "another"
	if f.Release(x.Path).Before(f.Release(good)) {
		age = "an older"
	} else if f.Release(good).Before(f.Release(x.Path)) {
		age = "a newer"
	}
	// An environment's own copy is not a stranger, whatever else the machine has.
	if f.Holds(x.Path) && !f.Holds(good) {
		return nil
	}
	found := &finding.Finding{
		Summary: fmt.Sprintf("%s %s is found first", age, shortName(x.wanted)),
		Culprit: f.Machine.Tidy(x.Path), Root: f.rootOf(x.Path, x.Source),
	}
	found.Add(labelNeeds, f.needs(x))
	found.Add(labelLoads, f.loads(x.Path, x.Source))
	found.Add(labelHides, f.describe(good)+", which has what is needed")
	f.prefer(found, x.Process, x.Path, x.Source, good)
	return found
}

// checkShadowedDriver finds a libcuda that cannot work with the running driver
// in front of one that can.
func checkShadowedDriver(f *Facts) (findings []finding.Finding) {
	if !f.localGPU() {
		return nil
	}
	for _, driver := range f.realDrivers() {
		loaded := driver.module
		good := f.betterDriver(driver)
		if good == "" {
			continue
		}
		found := finding.Finding{
			Severity: finding.Error, Culprit: f.Machine.Tidy(loaded.Path), Root: f.rootOf(loaded.Path, loaded.Source),
			Summary: "CUDA will not start (error 803): a libcuda that does not match the running driver is found first",
		}
		if f.GPU().Platform == nvidia.WSL {
			found.Summary = "CUDA will find no GPU: a Linux driver's libcuda is found before the one that Windows provides"
			found.Avoid = "installing an NVIDIA driver inside WSL, as the `cuda` and `cuda-drivers` packages do"
		} else {
			found.Add("kernel", "runs driver "+string(f.GPU().Module))
		}
		found.Add(labelLoads, f.loads(loaded.Path, loaded.Source))
		found.Add(labelHides, f.describe(good))
		f.prefer(&found, driver.Process, loaded.Path, loaded.Source, good)
		if owner := f.Owner(loaded.Path); owner != nil && owner.Manager == inventory.Debian {
			found.Advise("or, as root, remove the package that brought it", shell.Run("sudo", "apt-get", "remove", owner.Name))
		}
		findings = append(findings, found)
	}
	return findings
}

// betterDriver returns a copy of libcuda that would work where the loaded one will not, or "".
func (f *Facts) betterDriver(driver use) string {
	host := f.GPU()
	release := f.Release(driver.module.Path)
	if host.Platform == nvidia.WSL {
		if good := nvidia.WSLLibraries + "/" + nvidia.DriverSoname; release.Major() >= 100 && !machine.Within("/usr/lib/wsl", f.Machine.Real(driver.module.Path)) {
			return good
		}
		return ""
	}
	if state := f.forwardCompatibility(driver.module, release); state != compatRefused {
		return ""
	}
	return f.matchingDriver(driver)
}

// matchingDriver returns a copy of libcuda of the kernel module's version, or "".
func (f *Facts) matchingDriver(driver use) string {
	for _, other := range f.Copies(nvidia.DriverSoname, driver.Process, driver.module.NeededBy) {
		// Apptainer binds the host's file under its soname, which has no version in it.
		if f.loadable(driver.Process, other) && (version.Compare(f.Release(other), f.GPU().Module) == 0 || (f.Release(other) == "" && machine.Within(nvidia.ApptainerLibraries, other))) {
			return other
		}
	}
	return ""
}
