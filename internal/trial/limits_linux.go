package trial

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// UnusualLimits lists those of this process's limits that may be what makes a trial fail.
func UnusualLimits() (limits []Limit) {
	const kib, mib = 1 << 10, 1 << 20
	kinds := []struct {
		resource            int
		option, what        string
		unit, usual, severe uint64
	}{
		{unix.RLIMIT_NOFILE, "-n", "open files", 1, 1024, 64},
		{unix.RLIMIT_NPROC, "-u", "processes and threads", 1, 4096, 64},
		{unix.RLIMIT_STACK, "-s", "each thread's stack", kib, 8 * mib, 512 * kib},
		{unix.RLIMIT_MEMLOCK, "-l", "locked memory", kib, 8 * mib, 0},
		{unix.RLIMIT_AS, "-v", "address space", kib, unix.RLIM_INFINITY, 8192 * mib},
		{unix.RLIMIT_DATA, "-d", "data", kib, unix.RLIM_INFINITY, 4096 * mib},
		{unix.RLIMIT_FSIZE, "-f", "a file's size", kib, unix.RLIM_INFINITY, 16 * mib},
		{unix.RLIMIT_CPU, "-t", "processor time", 1, unix.RLIM_INFINITY, 30},
	}
	// Go raises its own limit on open files, and gives a child the original.
	child := exec.Command("/bin/sh", "-c", "read -r line")
	child.Env = []string{}
	input, err := child.StdinPipe()
	if err != nil || child.Start() != nil {
		return nil
	}
	defer child.Wait() //nolint:errcheck // It was only looked at.
	defer input.Close()
	for _, kind := range kinds {
		var now unix.Rlimit
		if unix.Prlimit(child.Process.Pid, kind.resource, nil, &now) != nil {
			continue
		}
		// Each thread reserves the whole of a finite stack.
		hugeStack := kind.resource == unix.RLIMIT_STACK && now.Cur > 1<<30 && now.Cur != unix.RLIM_INFINITY
		if now.Cur >= kind.usual && !hugeStack {
			continue
		}
		limit := Limit{Option: kind.option, What: kind.what, Now: inUnits(now.Cur, kind.unit), resource: kind.resource, usual: kind.usual}
		refused := setLimit(child.Process, kind.resource, kind.usual) != nil
		limit.Fixed = refused && now.Cur == now.Max
		if refused && !limit.Fixed {
			limit.usual = now.Max
		}
		limit.Severe = now.Cur < kind.severe
		limit.hard = limit.usual > now.Max
		limit.Usual = inUnits(limit.usual, kind.unit)
		limits = append(limits, limit)
	}
	return limits
}

func inUnits(value, unit uint64) string {
	if value == unix.RLIM_INFINITY {
		return "unlimited"
	}
	return strconv.FormatUint(value/unit, 10)
}

func setLimit(process *os.Process, resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(process.Pid, resource, nil, &limit); err != nil {
		return err
	}
	return unix.Prlimit(process.Pid, resource, &unix.Rlimit{Cur: value, Max: max(limit.Max, value)}, nil)
}

// startLimited starts a child that ends with this process, leaves no core file, and has some limits raised.
func startLimited(cmd *exec.Cmd, raised []Limit) error {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	input := cmd.Stdin
	if input == nil {
		input = strings.NewReader("")
	}
	// A program reads some limits as it starts, so a shell holds it back until they are set.
	if raised != nil {
		cmd.Args = append([]string{"sh", "-c", `read -r line && exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path = "/bin/sh"
		input = io.MultiReader(strings.NewReader("\n"), input)
	}
	ready := make(chan struct{})
	defer close(ready)
	cmd.Stdin = heldReader{input, ready}
	if err := cmd.Start(); err != nil {
		return err
	}
	// A child that has ended already needs no limits.
	_ = setLimit(cmd.Process, unix.RLIMIT_CORE, 0)
	for _, limit := range raised {
		_ = setLimit(cmd.Process, limit.resource, limit.usual)
	}
	return nil
}

// heldReader gives nothing until ready is closed.
type heldReader struct {
	reader io.Reader
	ready  <-chan struct{}
}

func (h heldReader) Read(data []byte) (int, error) {
	<-h.ready
	return h.reader.Read(data)
}
