package image

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/culprit/culprit/internal/machine"
)

// simple plays a command with its assignments.
func (p *process) simple(c *syntax.CallExpr) {
	words := p.fields(c.Args...)
	outer := map[string]variable{}
	// An assignment alone has the status of its last command substitution, or else succeeds.
	if p.substituted = false; len(words) == 0 {
		defer func() {
			if !p.substituted {
				p.status = machine.Present
			}
			p.acted = true
		}()
	}
	for _, a := range c.Assigns {
		if len(words) == 0 {
			p.assign(a)
			continue
		}
		outer[a.Name.Value] = p.vars[a.Name.Value]
		p.declareOne("export", "", a.Name.Value, func() { p.assign(a) })
	}
	if len(words) > 0 {
		p.invoke(words)
		if words[0] == "cd" && p.unsetIn(c.Args[len(c.Args)-1]) != nil {
			p.set("PWD", unknown)
		}
	}
	maps.Copy(p.vars, outer)
}

func (p *process) invoke(words []string) {
	if called, defined := p.functions[words[0]]; defined {
		p.call(called.file, words[1:], func() { p.run(called.body) })
		return
	}
	if p.dialect.lacksCommand(words[0]) && (words[0] != "source" || !p.sourceAliased) {
		p.refuse(words[0], false)
		return
	}
	last := p.status
	if p.status = machine.Present; p.control(words[0], words[1:], last) || p.builtin(words[0], words[1:]) || p.activation(words) || p.utility(path.Base(words[0]), words[1:]) {
		return
	}
	p.status = machine.Undetermined
	if p.print(unknown); p.output == nil {
		p.spawn(words, false)
	}
}

// spawn starts a program from a shell.
func (p *process) spawn(words []string, replaces bool) {
	child, mark := p.fork(), len(p.parked)
	child.final = p.final && (replaces || len(p.arguments) > 0 && slices.Equal(words, p.arguments))
	child.start(words)
	p.parked = p.parked[:mark]
	name := path.Base(words[0])
	// These only look, and may well fail.
	p.acted = !slices.Contains([]string{"grep", "egrep", "pgrep", "ls", "stat", "cmp", "diff", "id", "getent", "nvidia-smi", "lspci", "mountpoint"}, name)
	p.ranProgram = p.ranProgram || (p.acted && name != "cat")
}

// control plays a built-in command that decides what runs next, and reports whether it is one.
func (p *process) control(name string, arguments []string, last machine.Answer) bool {
	switch name {
	case "exit", "return":
		if p.flow, p.status = map[string]flow{"exit": exited, "return": returned}[name], last; len(arguments) > 0 {
			p.status = p.test([]string{arguments[0], "=", "0"})
		}
		// A script that insists on a variable or a volume will be given it.
		if p.flow == exited && p.status == machine.Absent && p.final && p.guarded && !p.unsure {
			p.flow = onward
		}
	case "break":
		p.flow = broken
	case "continue":
		p.flow = continued
	case "exec":
		if _, arguments = options(arguments, "-a"); len(arguments) > 0 {
			p.spawn(arguments, true)
			p.flow = exited
		}
	case "eval":
		// Unknown text among a program's arguments is taken to be no more than that.
		if code := strings.Join(arguments, " "); isUnknown(code) && p.find(strings.Fields(code)[0]) == "" {
			p.loseTrack()
		} else {
			file := p.file
			p.file = "" // Its lines are not the file's.
			p.read(code)
			p.file = file
		}
	case ".", "source":
		if len(arguments) > 0 && p.dialect.name == dash {
			p.source(arguments[0], nil) // It passes no arguments.
		} else if len(arguments) > 0 {
			p.source(arguments[0], append([]string(nil), arguments[1:]...))
		}
	case "command", "builtin":
		if flags, rest := options(arguments); len(flags) > 0 {
			p.utility("which", rest)
		} else if len(rest) > 0 && p.spend() && p.functions[rest[0]].body == nil {
			p.invoke(rest)
		}
	// These are functions of environment managers, which exist to change the paths.
	case "module", "ml", "spack":
		p.loseTrack()
	default:
		return false
	}
	return true
}

// builtin plays a command that changes the shell itself, and reports whether it is one.
func (p *process) builtin(name string, arguments []string) bool {
	flags, operands := options(arguments, "-o")
	switch name {
	case "[", "test":
		if name == "[" {
			arguments = arguments[:max(len(arguments)-1, 0)]
		}
		if p.status = p.test(arguments); slices.Index(arguments, "==") > 0 && p.dialect.lacksCommand("==") {
			p.refuse("==", false)
		}
	case "alias":
		p.sourceAliased = p.sourceAliased || slices.Contains(operands, "source=.")
	case "false":
		p.status = machine.Absent
	case "unset":
		for _, variable := range operands {
			delete(p.vars, variable)
		}
	case "getopts":
		p.getopts(operands)
	case "read", "mapfile", "readarray":
		for _, variable := range operands {
			p.set(variable, unknown)
		}
		p.status = machine.Undetermined
	case "let":
		for _, expression := range arguments {
			p.set(strings.TrimRight(strings.Split(expression, "=")[0], "+-"), unknown)
		}
	case "cd", "pushd":
		p.changeFolder(append(operands, p.vars["HOME"].Str)[0])
	case "popd":
		p.changeFolder(p.vars["OLDPWD"].Str)
	case "shift":
		if n, err := strconv.ParseUint(append(operands, "1")[0], 10, 16); err == nil && !slices.ContainsFunc(p.arguments, isUnknown) {
			p.arguments = p.arguments[min(int(n), len(p.arguments)):]
		} else if err != nil && len(p.arguments) > 0 {
			p.arguments = []string{unknown}
		}
	case "set":
		p.setOptions(arguments)
	case "shopt":
		if slices.Contains(operands, "nullglob") {
			p.nullGlob = slices.Contains(flags, "-s")
		} else if !slices.Contains(flags, "-s") {
			p.status = machine.Undetermined
		}
	case "ulimit":
		p.ulimit(arguments)
	case ":", "true", "trap", "umask", "unalias", "wait", "complete", "disown", "kill", "jobs", "bind", "history", "enable":
	default:
		return false
	}
	return true
}

func (p *process) changeFolder(dir string) {
	m := p.machine()
	p.set("OLDPWD", p.vars["PWD"].Str)
	if dir = m.Tidy(dir); !m.IsDir(dir) && !p.written[dir] {
		p.set("PWD", unknown)
		p.status, p.acted = machine.Undetermined, true
		return
	}
	p.cwd = dir
	p.set("PWD", dir)
}

func (p *process) setOptions(arguments []string) {
	for n := 0; n < len(arguments); n++ {
		switch word := arguments[n]; {
		case word == "--":
			p.arguments = arguments[n+1:]
			return
		case !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+"):
			p.arguments = arguments[n:]
			return
		default:
			named := strings.HasSuffix(word, "o") && n+1 < len(arguments)
			if named {
				n++
			}
			if strings.Contains(word, "a") || arguments[n] == "allexport" {
				p.exportsAll = word[0] == '-'
			}
			if strings.Contains(word, "e") || arguments[n] == "errexit" {
				p.exitsOnError = word[0] == '-'
			}
			if strings.Contains(word, "u") || arguments[n] == "nounset" {
				p.exitsOnUnset = word[0] == '-'
			}
			if arguments[n] == "pipefail" && p.dialect.noPipefail {
				p.refuse("set -o pipefail", true)
			}
		}
	}
}

// utility plays a command whose output follows from the image, and reports whether it is one.
func (p *process) utility(name string, arguments []string) bool {
	m := p.machine()
	flags, operands := options(arguments, "--regex")
	first := append(slices.Clone(operands), "")[0]
	switch {
	case name == "echo":
		p.print(strings.Join(operands, " ") + "\n")
	case name == "printf" && slices.Contains(flags, "-v"):
		p.set(first, unknown)
	case name == "printf":
		p.print(unknown)
	case name == "pwd":
		p.print(p.vars["PWD"].Str)
	case name == "which" || name == "type" || name == "hash":
		// The shell's own commands and conda's function are in no folder.
		found := p.find(first)
		if p.print(found); found == "" && p.functions[first].body == nil {
			p.status = machine.Undetermined
			p.print(unknown)
		}
	case p.output == nil || slices.ContainsFunc(arguments, isUnknown):
		return false
	case name == "dirname":
		p.print(path.Dir(first))
	case name == "basename" && len(operands) == 1:
		p.print(path.Base(first))
	case name == "realpath", name == "readlink" && len(flags) > 0:
		p.print(m.Real(m.Abs(first)))
	case p.processor != "" && (name == "arch" || (name == "uname" && slices.Equal(arguments, []string{"-m"}))):
		p.print(p.processor)
	case name == "id" && slices.Equal(arguments, []string{"-u"}):
		p.print(strconv.Itoa(p.uid))
	// Debian's /etc/profile lists profile.d so.
	case name == "run-parts" && slices.Contains(flags, "--list") && first == "/etc/profile.d":
		p.print(strings.Join(m.Glob(first, "*.sh"), "\n"))
	// What these print is for eval, and leaves the libraries alone.
	case slices.Contains([]string{"dircolors", "lesspipe", "lesspipe.sh", "locale-check", "ssh-agent", "fixuid", "register-python-argcomplete", "starship"}, name):
	default:
		return false
	}
	return true
}

// options splits the leading options from a command's operands. Those in valued take the next word with them.
func options(arguments []string, valued ...string) (flags, operands []string) {
	n := 0
	for ; n < len(arguments) && strings.HasPrefix(arguments[n], "-"); n++ {
		if arguments[n] == "--" {
			return arguments[:n:n], slices.Clone(arguments[n+1:])
		}
		if slices.Contains(valued, arguments[n]) && n+1 < len(arguments) {
			n++
		}
	}
	return arguments[:n:n], slices.Clone(arguments[n:])
}
