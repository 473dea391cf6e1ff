package watch

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

func start(command Command, attributes *os.ProcAttr) (*os.Process, error) {
	if _, err := command.Machine.Stat(command.Path); err != nil {
		return nil, err
	}
	program := machine.HostPath(command.Path)
	line := asTyped(command.Args)
	if shell.IsBatch(program) {
		// Left to Windows, cmd would take the bound in "numpy<2" for a redirection.
		line = `cmd /d /s /c "` + shell.JoinWindows(append([]string{program}, command.Args[1:]...)...).Cmd + `"`
		program = cmp.Or(command.Machine.Getenv("ComSpec"), `C:\Windows\System32\cmd.exe`)
	}
	attributes.Env = asSpelled(attributes.Env)
	attributes.Sys = &syscall.SysProcAttr{CmdLine: line}
	return os.StartProcess(program, command.Args, attributes)
}

// asSpelled gives variables back the case of their names, which matters to Git's bash and the like.
func asSpelled(env []string) []string {
	for _, own := range os.Environ() {
		name, _, _ := strings.Cut(own, "=")
		upper := strings.ToUpper(name) + "="
		if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, upper) }); i >= 0 {
			env[i] = name + "=" + env[i][len(upper):]
		}
	}
	return env
}

// asTyped returns the end of this process's command line that holds the arguments,
// or "". Each program splits that text in its own way, so quoting it anew could change it.
func asTyped(args []string) string {
	line := windows.UTF16PtrToString(windows.GetCommandLine())
	for at := len(line) - 1; at > 0; at-- {
		if line[at-1] != ' ' || line[at] == ' ' {
			continue
		}
		if words, err := windows.DecomposeCommandLine(line[at:]); err == nil && slices.Equal(words, args) {
			return line[at:]
		}
	}
	return ""
}

func isFileOrPipe(stream *os.File) bool {
	kind, _ := windows.GetFileType(windows.Handle(stream.Fd())) // It is then of no known kind.
	return kind == windows.FILE_TYPE_DISK || kind == windows.FILE_TYPE_PIPE
}

// sameStream asks the kernel, since to os.SameFile all pipes are one.
func sameStream(a, b *os.File) bool {
	compare := windows.NewLazySystemDLL("kernelbase.dll").NewProc("CompareObjectHandles")
	if compare.Find() != nil {
		return a.Fd() == b.Fd()
	}
	same, _, _ := compare.Call(a.Fd(), b.Fd())
	return uint32(same) != 0
}
