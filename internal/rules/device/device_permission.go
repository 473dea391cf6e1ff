package device

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// DevicePermission finds that the GPU's device files are closed to this user.
var DevicePermission = rule.Rule{
	Cause:   cause.DevicePermission,
	Applies: rule.OnLinux,
	Check:   checkDevicePermission,
}

func checkDevicePermission(f *rule.Facts) []finding.Finding {
	byScheduler := func(hidden finding.Finding) bool { return hidden.Culprit != rule.VisibleDevices }
	if !f.LocalGPU() || slices.ContainsFunc(checkHidden(f), byScheduler) {
		return nil
	}
	node := nvidia.ClosedNode(f.Machine)
	if node == "" {
		return nil
	}
	info, _ := f.Machine.Stat(node)
	group := system.GroupName(f.Machine, strconv.Itoa(info.GID))
	found := finding.Finding{Severity: finding.Error, Culprit: node, Summary: "CUDA will find no GPU: this user may not open " + node}
	found.Add("mode", fmt.Sprintf("%s, group %s", info.Mode.Perm(), group))
	switch {
	case errors.Is(f.Machine.Access(node, machine.Read|machine.Write), syscall.EPERM):
		found.Add("because", "its mode allows it, so a device cgroup is refusing")
		found.Advise("create the container or job again, with the GPU")
	case info.GID != 0 && info.Mode&0o060 == 0o060:
		found.Advise("as root, add yourself to the group, then log in again",
			shell.Run("sudo", "usermod", "-aG", group).WithCode(`"$USER"`))
	default:
		found.Advise("as root, set NVreg_DeviceFileMode=0666 for the nvidia module in /etc/modprobe.d, then reboot")
	}
	return []finding.Finding{found}
}
