package device

import (
	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// Wedged explains error 999 from cuInit, once the faults that files show are ruled out.
func Wedged(f *rule.Facts) finding.Finding {
	found := finding.Finding{
		Severity: finding.Error, Culprit: "nvidia_uvm",
		Summary: "CUDA does not start (error 999), and no file is at fault: the driver is stuck, as it can be after a suspend",
	}
	if module := f.GPU().Module; module != "" {
		found.Add("kernel", "runs driver "+string(module))
	}
	reload := remedy.Script(cause.DriverWedged.Entry().Advice.Commands)
	switch {
	case f.GPU().Platform == nvidia.WSL:
		found.Advise("restart WSL, from Windows", shell.Run("wsl", "--shutdown"))
	case system.Container(f.Machine) != "":
		found.Advise("on the host, stop the programs that use the GPU and reload the module; then start the container again", reload...)
	default:
		found.Advise("as root, stop the programs that use the GPU, and reload the module", reload...)
	}
	found.Advise("reboot")
	found.Attribute(cause.DriverWedged)
	return found
}
