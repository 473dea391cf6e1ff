//go:build unix

package trial

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// group is a child with all that it starts.
type group struct {
	id      int
	sweeper *sweeper
}

func (r *Runner) start(cmd *exec.Cmd, raised []Limit) (group, error) {
	// In a session of its own, the child cannot reach the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := startLimited(cmd, raised); err != nil {
		return group{}, err
	}
	g := group{cmd.Process.Pid, r.sweeper}
	g.sweeper.track(g.id, true)
	return g, nil
}

func (g group) kill() {
	_ = syscall.Kill(-g.id, syscall.SIGKILL) // It may have ended.
	g.sweeper.track(g.id, false)
}

func endingOf(state *os.ProcessState) (Result, string) {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Crashed, unix.SignalName(status.Signal())
	}
	return Exited, state.String()
}

// sweeper is a shell that cleans up when its input ends, which it does however this process ends.
type sweeper struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	mu     sync.Mutex
	groups []int
}

// sweep is told the running groups on each line. The marker shows the processes that have left their group.
const sweep = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for file in $(grep -lsF -e "$2" /proc/[0-9]*/environ); do
	process=${file#/proc/}
	kill -s KILL "${process%/environ}"
done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`

// startSweeper returns nil on a system without a shell, where only this process cleans up.
func startSweeper(scratch string) *sweeper {
	cmd := exec.Command("/bin/sh", "-c", sweep, "sh", scratch, marker(scratch))
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &sweeper{cmd: cmd, input: input}
}

func (s *sweeper) track(id int, running bool) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups = slices.DeleteFunc(s.groups, func(other int) bool { return other == id })
	if running {
		s.groups = append(s.groups, id)
	}
	_, _ = fmt.Fprintln(s.input, strings.Trim(fmt.Sprint(s.groups), "[]")) // Somebody may have ended the shell.
}

func (s *sweeper) sweep() {
	if s != nil {
		s.input.Close()
		_ = s.cmd.Wait() // The caller removes the files again.
	}
}
