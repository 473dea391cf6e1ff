package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/solve/registry"
	"github.com/culprit/culprit/internal/version"
)

// Facts is everything that the rules may know about one target.
type Facts struct {
	*inventory.Inventory
	// Theatre is nil if the target's program cannot start.
	Theatre *plan.Theatre
	// Subjects are the frameworks, files or programs under examination, and
	// Outcomes what happened to each of them alone.
	Subjects []*plan.Framework
	Outcomes []*plan.Outcome
	// Sequence holds the outcomes of importing the Subjects into one process,
	// if the user gave an order.
	Sequence []*plan.Outcome
	// Followed are the imports that were followed through their Python code, from Folder.
	Followed []*plan.Followed
	Folder   string
	// WithoutTraces is set for a snapshot from before imports were followed.
	WithoutTraces bool
	// Absent lists the modules that the user named and that are not installed.
	Absent []string
	// Thorough is set when every native file was opened.
	Thorough bool
	// Notes asks for the files that fail harmlessly then to be explained too.
	Notes bool
	// LimitSupposed says that the address-space limit is a what-if.
	LimitSupposed bool
	// Kernel is the Jupyter kernel spec that gave the variables, or "".
	Kernel string
	// Wrappers are the scripts through which the interpreter is started.
	Wrappers []string

	// Script is the Python program of a process that was seen, SetByScript the
	// variables that it changed, and Adopted the modules that it had loaded.
	Script      string
	SetByScript map[string]*string
	Adopted     map[*loader.Module]bool
	// JuliaPlan is set for a Julia project. JuliaImports are the packages that its
	// program imports, if the user said, and JuliaAbsent the required ones that it lacks.
	JuliaPlan                 *plan.Julia
	JuliaImports, JuliaAbsent []string

	// Registries is nil until a fix has needed them.
	Registries *registry.Set

	// Questions collects what the rules could not determine.
	Questions []finding.Question

	rules []*Rule
	// ActivatedAt is for origin.Places.
	ActivatedAt func(variable string) string

	origins     *origin.Finder
	codeChecked bool
	uncovered   []uncovered
}

// Ask records an open question.
func (f *Facts) Ask(what, settle string) {
	if question := (finding.Question{What: what, Settle: settle}); !slices.Contains(f.Questions, question) {
		f.Questions = append(f.Questions, question)
	}
}

// hasGPU reports whether there is a GPU to judge by, here or in a what-if.
func (f *Facts) hasGPU() bool { return len(f.GPU().Devices) > 0 }

// localGPU reports whether this machine's own GPUs are in question.
func (f *Facts) localGPU() bool { return f.hasGPU() && !f.GPU().Supposed.Any() }

// VisibleGPUs returns the GPUs that a program would use.
func (f *Facts) VisibleGPUs() []gpu.Device {
	devices := f.GPU().Devices
	value, set := f.Machine.LookupEnv(visibleDevices)
	// CUDA numbers the fastest GPU first, so with unlike GPUs a number says little.
	if selection := gpu.Select(value, devices); set && f.localGPU() && selection.Code == 0 &&
		(f.Machine.Getenv("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" || len(gpu.Capabilities(devices)) == 1 || value[0] == 'G') {
		return selection.Devices
	}
	return devices
}

// cudaSubjects lists the subjects that have CUDA code and could be imported.
func (f *Facts) cudaSubjects() []*plan.Framework {
	return slices.DeleteFunc(slices.Clone(f.Subjects), func(subject *plan.Framework) bool { return !subject.HasCUDA || f.ImportFails(subject) })
}

// gpuSubjects is cudaSubjects, each followed by the libraries through which it uses CUDA.
func (f *Facts) gpuSubjects() (subjects []*plan.Framework) {
	for _, subject := range f.cudaSubjects() {
		subjects = append(append(subjects, subject), subject.Linked...)
	}
	return subjects
}

// ImportFails reports whether a native file fails while a subject is imported.
func (f *Facts) ImportFails(subject *plan.Framework) bool {
	return slices.ContainsFunc(f.Outcomes, func(o *plan.Outcome) bool {
		return o.Framework == subject && o.Stage.When == plan.Import && o.Failed != nil
	})
}

// severityFor softens what concerns only a framework that nobody asked about, or a library that may lie idle.
func severityFor(subject *plan.Framework, severity finding.Severity) finding.Severity {
	if (subject.Incidental && !subject.Wanted) || subject.MayBeIdle {
		return severity.AtMost(finding.Warning)
	}
	return severity
}

// use is one module that a stage loaded.
type use struct {
	*plan.Outcome
	module *loader.Module
}

// uses lists the distinct loaded modules that satisfy a test, each with the
// first stage that has it.
func (f *Facts) uses(wanted func(*loader.Module) bool) (found []use) {
	seen := map[*loader.Module]bool{}
	for _, outcome := range f.Outcomes {
		if outcome.Process == nil {
			continue
		}
		for module := range outcome.Process.Modules() {
			if !seen[module] && wanted(module) {
				found = append(found, use{outcome, module})
			}
			seen[module] = true
		}
	}
	return found
}

func isDriver(module *loader.Module) bool {
	return module.File.Soname == knowledge.DriverSoname || module.Name == knowledge.DriverSoname || module.Name == "libcuda.so"
}

// realDrivers lists the copies of libcuda, other than stubs, that would meet the
// kernel module in question. Another machine has its own, so of this one's only
// a compat library counts there, and only if the user's settings bring it along.
func (f *Facts) realDrivers() []use {
	if !f.localGPU() && (!f.hasGPU() || f.GPU().Module == "") {
		return nil
	}
	return f.uses(func(m *loader.Module) bool {
		return isDriver(m) && !m.Assumed() && !gpu.IsStub(f.Machine.Real(m.Path), m.File) && (f.localGPU() || f.inImage() || f.isOwnCompat(m))
	})
}

// isOwnCompat recognises a compat libcuda that a variable or the environment supplies, and not the system.
func (f *Facts) isOwnCompat(driver *loader.Module) bool {
	return f.isCompat(driver) && driver.Source.Via != loader.ViaCache && driver.Source.Via != loader.ViaDefault
}

func (f *Facts) isCompat(driver *loader.Module) bool {
	return strings.Contains(path.Dir(f.Machine.Real(driver.Path)), "compat")
}

// DriverVersion returns the version of the driver that programs get, or "". A
// forward-compatibility library raises it above the kernel module's.
func (f *Facts) DriverVersion() version.Version { return f.driverAmong(f.realDrivers()) }

// SystemDriver is DriverVersion for other environments on the same machine.
func (f *Facts) SystemDriver() version.Version {
	return f.driverAmong(slices.DeleteFunc(f.realDrivers(), func(driver use) bool { return f.isOwnCompat(driver.module) }))
}

func (f *Facts) driverAmong(drivers []use) version.Version {
	host := f.GPU()
	if host.Platform == gpu.Jetson && len(drivers) > 0 && f.isCompat(drivers[0].module) {
		return gpu.JetsonCompatDriver(f.Machine.Real(drivers[0].module.Path))
	}
	if host.Platform != gpu.Native {
		return host.Module
	}
	for _, driver := range drivers {
		if release := f.Release(driver.module.Path); host.Module == "" || f.forwardCompatibility(driver.module, release) == compatWorks {
			return release
		}
	}
	return host.Module
}
