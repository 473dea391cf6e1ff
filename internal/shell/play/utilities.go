package play

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// harmlessForEval print code for eval that leaves the libraries alone.
var harmlessForEval = []string{
	"dircolors", "lesspipe", "lesspipe.sh", "locale-check", "ssh-agent", "fixuid", "register-python-argcomplete", "starship",
}

// utility plays a command whose output follows from the machine, and reports whether it is one.
func (p *Process) utility(name string, arguments []string) bool {
	flags, operands := options(arguments, "--regex")
	first := firstOr(operands, "")
	switch {
	case name == "echo":
		p.print(strings.Join(operands, " ") + "\n")
	case name == "printf" && slices.Contains(flags, "-v"):
		p.set(first, unknown)
	case name == "printf":
		p.print(unknown)
	case name == "pwd":
		p.print(p.vars["PWD"].Str)
	case name == "hash" && len(operands) == 0:
	case name == "which" || name == "type" || name == "hash":
		found := p.find(first)
		p.print(found)
		// The shell's own commands and conda's function are in no folder.
		if found == "" && p.functions[first].body == nil {
			p.status = machine.Undetermined
			p.print(unknown)
		}
	case p.output == nil || slices.ContainsFunc(arguments, IsUnknown):
		return false
	case name == "dirname":
		p.print(path.Dir(first))
	case name == "basename" && len(operands) == 1:
		p.print(path.Base(first))
	case name == "realpath", name == "readlink" && len(flags) > 0:
		m := p.Machine()
		p.print(m.Real(m.Abs(first)))
	case name == "uname" && (len(arguments) == 0 || slices.Equal(arguments, []string{"-s"})):
		p.print("Linux")
	case p.Processor != "" && (name == "arch" || (name == "uname" && slices.Equal(arguments, []string{"-m"}))):
		p.print(p.Processor)
	case name == "id" && slices.Equal(arguments, []string{"-u"}):
		p.print(strconv.Itoa(p.uid))
	// Debian's /etc/profile lists profile.d so.
	case name == "run-parts" && slices.Contains(flags, "--list") && first == "/etc/profile.d":
		p.print(strings.Join(p.Base.Glob(first, "*.sh"), "\n"))
	case slices.Contains(harmlessForEval, name):
	default:
		return false
	}
	return true
}
