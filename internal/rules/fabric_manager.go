package rules

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

var fabricManager = Rule{
	Cause: "fabric-manager",
	Title: "an NVSwitch machine's fabric manager is not running",
	Help: `On HGX and DGX machines the GPUs are joined by NVSwitches, which a service has to set up before CUDA starts. Without it nvidia-smi looks healthy and CUDA fails with error 802, "system not yet initialized". The service must be of exactly the driver's version, so a driver update often stops it.

From inside a container the service cannot be seen, and nothing is reported.`,
	Avoid: "reinstalling the driver alone",
	check: checkFabricManager,
}

func checkFabricManager(f *Facts) []finding.Finding {
	host := f.GPU()
	if !f.localGPU() || !host.NVSwitch || host.Module == "" || system.Container(f.Machine) != "" || nvidia.FabricManagerRuns(f.Machine) == machine.Present {
		return nil
	}
	name, installed := system.DebianPackage(f.Machine, "nvidia-fabricmanager")
	differs := installed != "" && version.Compare(installed, host.Module) != 0
	if !differs && nvidia.FabricManagerRuns(f.Machine) == machine.Undetermined && f.Machine.Root == "" {
		f.Ask("whether the fabric manager runs, since other users' processes are hidden", "systemctl is-active nvidia-fabricmanager")
		return nil
	}
	found := finding.Finding{Severity: finding.Error, Culprit: "nvidia-fabricmanager", Summary: "CUDA will not start (error 802): this machine has NVSwitches, and the fabric manager is not running"}
	found.Add("driver", string(host.Module))
	commands := []shell.Command{shell.Run("sudo", "systemctl", "enable", "--now", "nvidia-fabricmanager")}
	if installed != "" {
		found.Add("service", name+" "+string(installed))
	}
	if differs || (installed == "" && !f.Machine.Exists("/usr/bin/nv-fabricmanager")) {
		debian := fmt.Sprintf("nvidia-fabricmanager-%d=%s-*", host.Module.Major(), host.Module)
		commands = slices.Insert(commands, 0, system.InstallCommand(f.Machine, debian, "nvidia-fabric-manager-"+string(host.Module)))
	}
	found.Advise("as root, start the service of exactly the driver's version", commands...)
	return []finding.Finding{found}
}
