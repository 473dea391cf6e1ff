package machine

import (
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/shell"
)

// Shell names the shell that the user types in: the one that started this process, where that shows, and else $SHELL.
// That variable names the login shell, also in another that was started from it.
func (m *Machine) Shell() string {
	if m.parentShell != nil {
		if name := m.parentShell(); name != "" {
			return name
		}
	}
	return m.Getenv("SHELL")
}

// readParentShell returns "" if the parent process is no shell, or /proc does not show it.
func readParentShell() string {
	commandLine, _ := os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/cmdline")
	words := strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
	// A login shell has a dash before its name.
	name := path.Base(strings.TrimPrefix(words[0], "-"))
	// Wrappers, make and other programs start sh with a script or a command, whichever shell their user has.
	hasOperand := slices.ContainsFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	if shell.FamilyOf(name) != shell.POSIX || (shell.IsPOSIX(name) && !hasOperand) {
		return name
	}
	return ""
}
