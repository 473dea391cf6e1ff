package fix

import (
	"os/exec"
	"syscall"
)

// endWithThisProcess keeps an installer from working on after a kill, when an undo would take its files for the user's.
func endWithThisProcess(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
