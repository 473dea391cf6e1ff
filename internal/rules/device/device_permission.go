package device

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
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

// usableNodes counts the GPUs' device files that may be opened, and names one that may not.
func usableNodes(f *rule.Facts) (usable int, closed string) {
	for _, node := range f.Machine.Glob("/dev", "nvidia[0-9]*") {
		if isRefused(f, node) {
			closed = cmp.Or(closed, node)
		} else {
			usable++
		}
	}
	return usable, closed
}

func isRefused(f *rule.Facts, node string) bool {
	err := f.Machine.Access(node, machine.Read|machine.Write)
	return errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM)
}

func checkDevicePermission(f *rule.Facts) []finding.Finding {
	byScheduler := func(hidden finding.Finding) bool { return hidden.Culprit != rule.VisibleDevices }
	if !f.LocalGPU() || slices.ContainsFunc(checkHidden(f), byScheduler) {
		return nil
	}
	usable, node := usableNodes(f)
	if usable > 0 {
		node = ""
	}
	for _, other := range []string{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/dxg", "/dev/nvmap"} {
		if node == "" && isRefused(f, other) {
			node = other
		}
	}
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
