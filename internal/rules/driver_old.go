package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

var driverOld = Rule{
	Cause: "driver-old",
	Title: "the driver is older than the build needs",
	Help: `A build for a CUDA major needs a driver of that major: 450 for CUDA 11, 525 for CUDA 12 and 580 for CUDA 13. Within a major, an older driver runs newer builds, so the "CUDA Version" that nvidia-smi shows need not be as high as the build's. Two of nvcc's options are exceptions: code that --compress-mode packed with zstd needs driver 550, and fails before that with "device kernel image is invalid"; code joined by --concat needs 595. A container's compat libraries bridge the gap on data-centre GPUs, and give error 804 on GeForce cards.

The fix is the framework's build for the older CUDA, or a newer driver. On a Jetson the driver comes with JetPack.`,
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
func (f *Facts) unknownToDriver() *nvidia.Device {
	for _, device := range f.GPU().Devices {
		generation := device.Capability.Generation()
		if first, known := nvidia.ToolkitFor(generation.First); known && generation.First != "" && f.GPU().Supposed.Any() && f.GPU().Module.Cut(1).Before(first.Driver.Cut(1)) {
			return &device
		}
	}
	return nil
}

func checkDriverFloor(f *Facts) (findings []finding.Finding) {
	driver := f.DriverVersion()
	level, _ := nvidia.DriverLevel(driver)
	for _, subject := range f.gpuSubjects() {
		if subject.CUDAVersion == "" || subject.Extends != "" || (subject.Incidental && !subject.Wanted) {
			continue
		}
		if driver == "" && f.localGPU() && f.GPU().Platform != nvidia.Native {
			f.Ask("whether the driver is new enough for CUDA "+string(subject.CUDAVersion.Cut(1)), "give --driver the version that `nvidia-smi` shows")
		}
		if !f.belowFloor(subject) || (subject.MayBeIdle && findings != nil) {
			continue
		}
		found := finding.Finding{Severity: severityFor(subject, finding.Error), Culprit: "nvidia driver", Root: subject.RootName()}
		found.Summary = fmt.Sprintf("%s will find no GPU: it is built for CUDA %s, and the driver supports up to CUDA %s", subject.Title, subject.CUDAVersion, cmp.Or(level.CUDA, "8"))
		found.Add(labelNeeds, fmt.Sprintf("%s or later, for %s", f.nameDriver(f.driverFloor(subject)), subject))
		found.Add("has", f.nameDriver(driver))
		f.proposeBuilds(&found, subject, 0)
		found.Advise("or, " + f.updateDriver(f.driverThatRuns(subject)))
		findings = append(findings, found)
	}
	findings = append(findings, f.unreadableCode()...)
	// A driver that runs here knows its GPUs, but a what-if can pair any two.
	if device := f.unknownToDriver(); device != nil && findings == nil {
		first, _ := nvidia.ToolkitFor(device.Capability.Generation().First)
		found := finding.Finding{Severity: finding.Error, Culprit: "nvidia driver", Summary: fmt.Sprintf("CUDA will find no GPU: driver %s is older than the %s", f.GPU().Module, device.Name())}
		found.Add(labelNeeds, fmt.Sprintf("driver %d or later, for %s", first.Driver.Major(), device.Capability))
		found.Advise(f.updateDriver(first.Driver.Cut(1)))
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

// unreadableCode finds GPU code that is packed in a way that came after the driver.
func (f *Facts) unreadableCode() (findings []finding.Finding) {
	for _, gap := range f.uncoveredCode() {
		var packing, option string
		switch gap.obstacle.kind {
		case zstdCode:
			packing = "compressed with zstd"
			option = "--compress-mode"
		case concatenatedCode:
			packing = "concatenated"
			option = "--concat"
		default:
			continue
		}
		// A driver of an older major, or from before the GPU, is the larger fault.
		if f.belowFloor(gap.subject) || f.unknownToDriver() != nil {
			continue
		}
		found := finding.Finding{Severity: gap.limit(f.onSome(gap.subject, gap.device)), Culprit: "nvidia driver", Root: gap.subject.RootName()}
		found.Summary = fmt.Sprintf("GPU work in %s will fail: its code for the %s is %s, which the driver is too old to read",
			gap.subject.Title, gap.device.Name(), packing)
		found.Add(labelNeeds, f.nameDriver(gap.obstacle.driver())+" or later")
		found.Add("has", f.nameDriver(f.DriverVersion()))
		found.Add("code", f.describeCode(gap))
		found.Advise(f.updateDriver(gap.obstacle.driver()))
		found.Advise("or use a build that was made without nvcc's `" + option + "`")
		findings = append(findings, found)
	}
	return findings
}

const compatRoot = "compat"

// compatNotAllowed finds a compat libcuda on a GPU that refuses one. Unneeded
// says that the host's own driver would do.
func (f *Facts) compatNotAllowed(unneeded bool) *finding.Finding {
	for _, used := range f.realDrivers() {
		loaded := used.module
		device := f.GPU().Devices[0]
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
