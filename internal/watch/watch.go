// Package watch runs a command and sees what it and its children really load,
// without ptrace, root, or any change to how the loader behaves.
//
// Three sources are combined: a start-up hook in each Python, the memory maps
// of the process tree, and the end of the command's error output. LD_DEBUG is
// not one, because the loader goes on writing to its descriptor after the
// program has reused that number.
package watch

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// Result is how a command ended, and what was seen of it.
type Result struct {
	// Status is its exit status, and Signal the one that killed it, or 0.
	Status int
	Signal syscall.Signal
	// Unstarted is set by a caller that could not start it.
	Unstarted bool
	// Sightings has the processes that touched the GPU stack, latest first.
	Sightings []*Sighting
	// Errors is the end of its error output. It is empty if that went to a terminal.
	Errors []byte

	errorsUnread bool
	// unhooked has the Pythons that ran without the hook: those that were seen, and then those that the command line names.
	unhooked []Launch
}

// Command is something to run.
type Command struct {
	Path string
	Args []string
	// Machine gives its variables.
	Machine *machine.Machine
	// Modules are the Python imports to look out for.
	Modules []string
}

// Run runs the command with this process's own descriptors and terminal. An
// error means that it could not be started.
func Run(command Command) (*Result, error) {
	// Without a scratch folder the command still runs, only less closely watched.
	scratch, err := os.MkdirTemp("", "culprit-")
	if err == nil {
		defer startSweeper(scratch).dismiss()
		defer machine.RemoveScratch(scratch)
	}
	scratch = machine.FromHost(scratch)
	m := withHook(command, scratch)
	output := tapErrors(scratch)
	forwarder := catchSignals()
	defer forwarder.stop()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	attributes := &os.ProcAttr{Env: m.Environ(), Files: []*os.File{os.Stdin, output.stdout, output.stderr}, Sys: tied()}
	process, err := start(command, attributes)
	output.started()
	if err != nil {
		return nil, err
	}

	ended := make(chan *os.ProcessState)
	go func() {
		state, _ := process.Wait() // It is our child, and nothing else waits for it.
		ended <- state
	}()
	seen := &sightings{scratch: scratch}
	// Looking gets rarer as the job goes on, so a long one pays almost nothing.
	const firstPause, longestPause = 20 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; {
		select {
		case received := <-forwarder.signals:
			forwarder.forward(process, received)
		case <-time.After(pause):
			seen.collect()
			seen.poll(process.Pid)
			pause = min(pause*3/2, longestPause)
		case state := <-ended:
			seen.collect()
			result := &Result{
				Status:       state.ExitCode(),
				Sightings:    seen.latestFirst(),
				Errors:       output.tail(),
				errorsUnread: output.file == "",
				unhooked:     seen.unhooked,
			}
			if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				result.Signal = status.Signal()
				result.Status = 128 + int(status.Signal())
			}
			if result.Status != 0 {
				for _, launch := range Launches(m, command.Args) {
					if launch.skipsHook(scratch) {
						result.unhooked = append(result.unhooked, launch)
					}
				}
			}
			return result, nil
		}
	}
}

// Ending puts the exit status into words. Windows' loader fails with a status of its own, and prints nothing.
func (r *Result) Ending() string {
	if signal := r.killedBy(); signal != 0 {
		return fmt.Sprintf("status %d (%s)", r.Status, signal)
	}
	if uint32(r.Status)>>30 != 3 {
		return fmt.Sprintf("status %d", r.Status)
	}
	text := fmt.Sprintf("status 0x%X", uint32(r.Status))
	if meaning := loaderStatus(r.Status); meaning != "" {
		text += " (" + meaning + ")"
	}
	return text
}

// loaderStatus explains the statuses with which Windows refuses to start a program.
func loaderStatus(status int) string {
	switch uint32(status) {
	case 0xC0000135:
		return "a DLL was not found"
	case 0xC0000138, 0xC0000139:
		return "a DLL lacks a function"
	case 0xC000007B, 0xC000012F:
		return "a DLL is damaged, or is for another processor"
	case 0xC0000142:
		return "a DLL failed to start"
	}
	return ""
}

// FailedPrograms lists the programs that the loader's own messages name.
func (r *Result) FailedPrograms() (programs []string) {
	for line := range strings.Lines(string(r.Errors)) {
		for _, marker := range []string{": error while loading shared libraries: ", ": symbol lookup error: ", ": version `"} {
			if before, _, found := strings.Cut(line, marker); found {
				if program, _, _ := strings.Cut(before, ": "); !slices.Contains(programs, program) {
					programs = append(programs, program)
				}
			}
		}
	}
	return programs
}
