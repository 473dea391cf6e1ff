package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

var driverOld = Rule{
	Cause: "driver-old",
	Title: "the driver is older than the build needs",
	Help: `A build for a CUDA major needs a driver of that major: 450 for CUDA 11, 525 for CUDA 12 and 580 for CUDA 13. Within a major, an older driver runs newer builds, so the "CUDA Version" that nvidia-smi shows need not be as high as the build's. A container's compat libraries bridge the gap on data-centre GPUs, and give error 804 on GeForce cards.

The fix is the framework's build for the older CUDA, or a newer driver.`,
	Avoid:   "changing the CUDA toolkit: frameworks bring their own, and it is the driver that counts",
	explain: explainOldDriver,
	check:   checkDriverFloor,
}

func explainOldDriver(f *Facts, x *failure) *finding.Finding {
	if x.Kind != loader.UndefinedSymbol || x.library() == nil || !x.library().Driver {
		return nil
	}
	found := &finding.Finding{Summary: "the driver is too old to have " + x.Name, Culprit: "nvidia driver"}
	found.Add(labelNeeds, f.needs(x))
	found.Add(labelLoads, f.loads(x.Path, x.Source))
	found.Advise("as root, update the driver; or use a build of " + x.Framework.Title + " for an older CUDA")
	return found
}

// unknownToDriver returns a supposed GPU that came out after the driver, or nil.
// It is the kernel module that must know a GPU, so a compat libcuda does not help.
func (f *Facts) unknownToDriver() *gpu.Device {
	for _, device := range f.GPU().Devices {
		generation := device.Capability.Generation()
		if first, known := knowledge.ToolkitFor(generation.First); known && generation.First != "" && f.GPU().Supposed.Any() && f.GPU().Module.Cut(1).Before(first.Driver.Cut(1)) {
			return &device
		}
	}
	return nil
}

func checkDriverFloor(f *Facts) (findings []finding.Finding) {
	driver := f.DriverVersion()
	level, _ := knowledge.DriverLevel(driver)
	for _, subject := range f.cudaSubjects() {
		floor := knowledge.DriverFloor(subject.CUDAVersion)
		if f.OnWindows() {
			floor = knowledge.WindowsDriverFloor(subject.CUDAVersion)
		}
		if subject.CUDAVersion == "" || subject.Extends != "" || (subject.Incidental && !subject.Wanted) {
			continue
		}
		if driver == "" && f.localGPU() && f.GPU().Platform != gpu.Native {
			f.Ask("whether the driver is new enough for CUDA "+string(subject.CUDAVersion.Cut(1)), "give --driver the version that `nvidia-smi` shows")
		}
		// --driver 525 means the branch, so only the fields that were given are compared.
		if !driver.Before(floor.Cut(driver.Fields())) {
			continue
		}
		found := finding.Finding{Severity: finding.Error, Culprit: "nvidia driver", Root: subject.Name}
		found.Summary = fmt.Sprintf("%s will find no GPU: it is built for CUDA %s, and the driver supports up to CUDA %s", subject.Title, subject.CUDAVersion, cmp.Or(level.CUDA, "8"))
		found.Add(labelNeeds, fmt.Sprintf("driver %s or later, for %s", floor, subject))
		found.Add("has", "driver "+string(driver))
		f.proposeBuilds(&found, subject, 0)
		found.Advise(fmt.Sprintf("or, as root, update the driver to %s or later", floor))
		findings = append(findings, found)
	}
	// A driver that runs here knows its GPUs, but a what-if can pair any two.
	if device := f.unknownToDriver(); device != nil && findings == nil {
		first, _ := knowledge.ToolkitFor(device.Capability.Generation().First)
		found := finding.Finding{Severity: finding.Error, Culprit: "nvidia driver", Summary: fmt.Sprintf("CUDA will find no GPU: driver %s is older than the %s", f.GPU().Module, device.Name())}
		found.Add(labelNeeds, fmt.Sprintf("driver %d or later, for %s", first.Driver.Major(), device.Capability))
		found.Advise(fmt.Sprintf("as root, update the driver to %d or later", first.Driver.Major()))
		findings = append(findings, found)
	}
	if found := f.compatNotAllowed(findings == nil); found != nil {
		findings = []finding.Finding{*found}
	}
	if !f.inImage() {
		return findings
	}
	switch found := f.unmetRequirement(); {
	case found == nil:
	// A driver that is too old anyway is one fault, however it first shows.
	case findings != nil && found.Cause == "" && findings[0].Root != compatRoot:
		findings[0].Add("before", found.Summary)
	default:
		findings = slices.Insert(findings, 0, *found)
	}
	return findings
}

const compatRoot = "compat"

// compatNotAllowed finds a compat libcuda on a GPU that refuses one. Unneeded
// says that the host's own driver would do.
func (f *Facts) compatNotAllowed(unneeded bool) *finding.Finding {
	for _, used := range f.realDrivers() {
		loaded, device := used.module, f.GPU().Devices[0]
		state := f.forwardCompatibility(loaded, f.Release(loaded.Path))
		if state == compatWorks && !f.localGPU() && device.Capability != 0 && device.AllowsCompat() == machine.Undetermined {
			f.Ask("whether that GPU allows "+f.whoseOwn()+" compat libcuda, as data-centre GPUs do and GeForce cards do not", "give --gpu the GPU's name, such as L4 or RTX4090")
		}
		if state != compatIneligible {
			continue
		}
		found := &finding.Finding{Severity: finding.Error, Culprit: "nvidia driver", Root: compatRoot}
		found.Summary = "CUDA will not start (error 804): a compat libcuda stands in for a newer driver, which a " + device.Name() + " does not allow"
		found.Add("kernel", "runs driver "+string(f.GPU().Module))
		found.Add(labelLoads, f.loads(loaded.Path, loaded.Source))
		if good := f.matchingDriver(used); unneeded && !f.localGPU() {
			f.yieldToHost(found, used)
		} else if unneeded && good != "" {
			f.prefer(found, used.Process, loaded.Path, loaded.Source, good)
		}
		found.Advise(fmt.Sprintf("as root, update the host's driver to %d or later", f.Release(loaded.Path).Major()))
		return found
	}
	return nil
}
