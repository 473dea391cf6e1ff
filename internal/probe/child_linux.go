package probe

import (
	"os"
	"os/exec"
	"syscall"
)

const childNeeds = ", which needs glibc"

// attach hands the child a pipe, and returns its number there. It also has the
// child killed with this process: one that hangs would otherwise keep the GPU.
func attach(child *exec.Cmd, pipe *os.File) uintptr {
	const firstExtra = 3
	child.ExtraFiles = []*os.File{pipe}
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return firstExtra
}
