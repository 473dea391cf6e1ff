package rules

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/shell"
)

var driverWedged = Rule{
	Cause: "driver-wedged",
	Title: "the driver is installed correctly and has stopped working",
	Help: `The libraries and the kernel module agree, nvidia-smi may look healthy, and CUDA fails to start with error 999, "unknown error". Usually the machine was suspended while a program held the GPU, which leaves the nvidia_uvm module unusable.

No file shows this, so it takes ` + "`culprit probe`" + ` or a log to find it.

The fix is to stop the programs that use the GPU and reload that module, or to reboot.`,
	Avoid: "reinstalling the driver or the framework: their files are sound",
}

// wedged explains error 999 from cuInit, once the faults that files show are ruled out.
func (f *Facts) wedged() finding.Finding {
	found := finding.Finding{
		Severity: finding.Error, Culprit: "nvidia_uvm",
		Summary: "CUDA does not start (error 999), and no file is at fault: the driver is stuck, as it can be after a suspend",
	}
	if module := f.GPU().Module; module != "" {
		found.Add("kernel", "runs driver "+string(module))
	}
	reload := []shell.Command{shell.Run("sudo", "rmmod", "nvidia_uvm"), shell.Run("sudo", "modprobe", "nvidia_uvm")}
	switch {
	case f.GPU().Platform == nvidia.WSL:
		found.Advise("restart WSL, from Windows", shell.Run("wsl", "--shutdown"))
	case system.Container(f.Machine) != "":
		found.Advise("on the host, stop the programs that use the GPU and reload the module; then start the container again", reload...)
	default:
		found.Advise("as root, stop the programs that use the GPU, and reload the module", reload...)
	}
	found.Advise("or reboot")
	driverWedged.stamp(&found)
	return found
}
