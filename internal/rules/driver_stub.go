package rules

import (
	"cmp"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
)

var driverStub = Rule{
	Cause: "driver-stub",
	Title: "the toolkit's link-time stub is loaded in place of the driver",
	Help: `The toolkit's "stubs" folder holds a libcuda for linking on machines without a driver. Every function in it returns error 34. It gets loaded when that folder is on LD_LIBRARY_PATH, often left over from a container's build stage. PyTorch asks for libcuda.so.1, which takes a link of that name; Numba tries libcuda.so first, which does not.

The fix removes that entry.`,
	Avoid: "reinstalling the driver, which is not being reached",
	check: checkStub,
}

func checkStub(f *Facts) (findings []finding.Finding) {
	for _, used := range f.uses(func(m *loader.Module) bool {
		return (isDriver(m) || knowledge.IsDriverLibrary(m.Name)) && !m.Assumed() && nvidia.IsStub(f.Machine.Real(m.Path), m.File)
	}) {
		stub := used.module
		found := finding.Finding{
			Severity: finding.Error, Culprit: f.Machine.Tidy(stub.Path), Root: f.rootOf(stub.Path, stub.Source),
			Summary: "CUDA will not start (error 34): " + stub.Name + " is the toolkit's link-time stub, not the driver",
		}
		if !isDriver(stub) {
			found.Severity = finding.Warning
			found.Summary = "whatever monitors the GPU will fail: " + stub.Name + " is the toolkit's link-time stub"
		}
		found.Add(labelLoads, f.loads(stub.Path, stub.Source))
		if actual := f.Machine.Real(stub.Path); actual != found.Culprit {
			found.Add("which is", actual)
		}
		good := slices.DeleteFunc(f.Copies(cmp.Or(stub.File.Soname, stub.Name), used.Process, stub.NeededBy), func(name string) bool { return !f.loadable(used.Process, name) })
		if len(good) > 0 {
			found.Add(labelHides, f.describe(good[0]))
			f.prefer(&found, used.Process, stub.Path, stub.Source, good[0])
		} else {
			found.Propose(f.dropEntry(used.Process, stub.Path, stub.Source)...)
		}
		if len(found.Remedies) == 0 || stub.Source.Setting == "" {
			found.Advise("take the stub out of the search: remove that link, or link the program without a search path to the stubs")
		}
		findings = append(findings, found)
	}
	return findings
}
