package watch

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// tailSize is how much of the error output is kept.
const tailSize = 256 << 10

// RelayArgument is the first argument that makes the program act as Relay.
const RelayArgument = "__relay"

// tap gives a command its output descriptors, and gets at the end of its errors
// in whichever way the command cannot notice. A terminal is left alone, a file
// is read afterwards where /proc allows, and anything else is replaced by a pipe.
type tap struct {
	stdout, stderr *os.File
	// file holds the errors from offset on.
	file   string
	offset int64
	// relayed is closed when the relay has ended.
	relayed chan struct{}
}

func tapErrors(scratch string) *tap {
	t := &tap{stdout: os.Stdout, stderr: os.Stderr}
	info, err := os.Stderr.Stat()
	switch {
	case err == nil && info.Mode().IsRegular() && runtime.GOOS == "linux":
		t.file = "/proc/self/fd/2"
		t.offset = info.Size()
	case isFileOrPipe(os.Stderr) && scratch != "":
		t.startRelay(machine.HostPath(scratch + "/errors"))
		// Two streams that share a pipe keep their order only if they go on sharing one.
		if sameStream(os.Stdout, os.Stderr) {
			t.stdout = t.stderr
		}
	}
	return t
}

// startRelay copies in a process of its own. It outlives this one if the
// command's children do, or if this one is killed, so they never lose their output.
func (t *tap) startRelay(file string) {
	self, err := os.Executable()
	if err != nil {
		return
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return
	}
	defer reader.Close()
	relay := &exec.Cmd{
		Path: self, Args: []string{os.Args[0], RelayArgument, file}, Stdin: reader, Stdout: os.Stderr, Dir: "/", SysProcAttr: detached(),
	}
	if relay.Start() != nil {
		writer.Close()
		return
	}
	t.stderr = writer
	t.file = file
	t.relayed = make(chan struct{})
	go func() {
		_ = relay.Wait() // It fails only if its reader went away.
		close(t.relayed)
	}()
}

// started gives up this process's end of the pipe.
func (t *tap) started() {
	if t.relayed != nil {
		t.stderr.Close()
	}
}

func (t *tap) tail() []byte {
	// A child that stays in the background keeps the pipe open.
	const patience = 200 * time.Millisecond
	var data []byte
	if t.relayed != nil {
		select {
		case <-t.relayed:
		case <-time.After(patience):
		}
		data, _ = os.ReadFile(t.file + olderSuffix)
	}
	file, err := os.Open(t.file)
	if err != nil {
		return data
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	start := max(t.offset, end-tailSize)
	rest, _ := io.ReadAll(io.NewSectionReader(file, start, end-start))
	return append(data, rest...)
}

const olderSuffix = ".older"

// Relay copies standard input to standard output, and keeps the end of it in
// two files that take turns, so that they never grow past tailSize.
func Relay(file string) int {
	ignoreSignals()
	buffer := make([]byte, 64<<10)
	kept, _ := os.Create(file) // Copying matters more than keeping.
	for size := 0; ; {
		n, err := os.Stdin.Read(buffer)
		if _, failed := os.Stdout.Write(buffer[:n]); failed != nil {
			return 1
		}
		if err != nil {
			return 0
		}
		if size += n; size > tailSize {
			kept.Close() // Windows renames no open file.
			if os.Rename(file, file+olderSuffix) == nil {
				kept, _ = os.Create(file)
				size = n
			}
		}
		if size <= tailSize {
			_, _ = kept.Write(buffer[:n])
		}
	}
}
