package rules

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
)

var noDevice = Rule{
	Cause: "no-device",
	Title: "this machine has no NVIDIA GPU",
	Help: `No NVIDIA device is on the PCI bus, as on a login node or a CI runner. That is a warning: every other check still runs, with the driver's libraries taken as given. It becomes an error only if an import fails because they are absent.

--gpu and --driver ask whether the environment would work on another machine.`,
	Avoid: "installing a driver here",
	check: checkNoDevice,
}

func checkNoDevice(f *Facts) []finding.Finding {
	if f.inImage() {
		f.askForHost()
	}
	if f.GPU().Supposed.Any() {
		f.askWhetherDriverIsReached()
	}
	if f.hasGPU() {
		return nil
	}
	found := finding.Finding{Severity: finding.Warning, Culprit: "gpu", Summary: "nothing can run on a GPU here: this machine has no NVIDIA device"}
	for _, used := range f.assumed() {
		// A stage's process also holds what the import before it loaded, so the first to have it asked for it.
		if used.Stage.When == plan.Import || used.Framework.Asks(used.Stage) {
			found.Severity = finding.Error
			found.Summary = fmt.Sprintf("%s: it links to the driver's %s, and this machine has no NVIDIA device", used.Consequence(), used.module.Name)
			found.Add(labelNeeds, used.module.Name+", for "+f.consumer(used.module.NeededBy))
			break
		}
	}
	if f.GPU().Platform == nvidia.WSL {
		found.Add("wsl", "Windows provides no libcuda in "+nvidia.WSLLibraries+"; if it has an NVIDIA GPU, update its driver there")
	}
	found.Advise("use a machine with a GPU; --gpu and --driver check for one from here")
	return []finding.Finding{found}
}

// assumed lists the driver libraries that were asked for and not found.
func (f *Facts) assumed() []use {
	return f.uses(func(m *loader.Module) bool { return m.Assumed() && knowledge.IsDriverLibrary(m.Name) })
}
