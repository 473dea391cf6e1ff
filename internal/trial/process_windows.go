package trial

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job, which holds a child with all that it starts. Windows ends it when this process ends.
type group struct{ job windows.Handle }

func (*Runner) start(cmd *exec.Cmd, raised []Limit) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, err
	}
	g := group{job}
	// The child waits until it is in the job, so that nothing that it starts escapes.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if err := startLimited(cmd, raised); err != nil {
		g.kill()
		return g, err
	}
	if err := cmd.Process.WithHandle(g.admit); err != nil {
		g.kill()
		return g, err
	}
	return g, nil
}

// admit lets the child run even if it is refused a place in the job.
func (g group) admit(process uintptr) {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(g.job, windows.Handle(process))
	_, _, _ = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(process)
}

func (g group) kill() {
	_ = windows.TerminateJobObject(g.job, 1) // It may have ended.
	_ = windows.CloseHandle(g.job)
}

func endingOf(state *os.ProcessState) (Result, string) {
	const aborted, firstException = 3, 0xC0000000
	switch status := windows.NTStatus(state.ExitCode()); {
	case status == aborted:
		return Crashed, "an abort"
	case status == windows.STATUS_ACCESS_VIOLATION:
		return Crashed, "an access violation"
	case status == windows.STATUS_ILLEGAL_INSTRUCTION:
		return Crashed, "an illegal instruction"
	case status >= firstException && status < firstException+0x10000:
		return Crashed, fmt.Sprintf("exception %#x", uint32(status))
	}
	return Exited, state.String()
}

// sweeper has nothing to do where there are jobs.
type sweeper struct{}

func startSweeper(string) *sweeper { return nil }
func (*sweeper) sweep()            {}
