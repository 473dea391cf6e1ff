package probe

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const childNeeds = ""

var tieOnce sync.Once

// attach hands the child a pipe, and returns its handle there.
func attach(child *exec.Cmd, pipe *os.File) uintptr {
	tieOnce.Do(tieChildren)
	child.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(pipe.Fd())}}
	return pipe.Fd()
}

// tieChildren puts this process in a job that ends with it: a child that hangs
// would otherwise keep the GPU. Where that is refused, the probe still runs.
func tieChildren() {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
}
