package play

import (
	"slices"
	"strings"
)

// launcher plays a program that only starts another, whose command it returns.
func (p *Process) launcher(name string, arguments []string) (command []string, launches bool) {
	switch name {
	case "env":
		return p.env(arguments), true
	case "nohup", "setsid", "tini", "tini-static", "dumb-init", "docker-init", "catatonit":
		_, command = options(arguments, "-p", "-e", "-r", "--rewrite")
	case "nice", "stdbuf", "numactl":
		_, command = options(arguments, "-n", "-i", "-o", "-e", "-N", "-m", "-C")
	case "timeout", "taskset":
		_, command = options(arguments, "-s", "-k")
		command = command[min(1, len(command)):]
	case "gosu", "su-exec":
		if len(arguments) > 0 {
			p.changeUser(arguments[0])
			command = arguments[1:]
		}
	// These have too many options to list, so the command is taken to begin at the first word that names a program.
	case "time", "ionice", "chrt", "prlimit", "srun", "mpirun", "mpiexec", "xvfb-run":
		first := slices.IndexFunc(arguments, func(word string) bool { return p.Base.IsExecutable(p.find(word)) })
		if first < 0 {
			return nil, false
		}
		command = arguments[first:]
	default:
		return nil, false
	}
	return command, true
}

// changeUser matters since a script may start itself again as another user, and asks who it is first.
func (p *Process) changeUser(user string) {
	const nobody = 65534
	p.uid = nobody
	if p.UserID == nil {
		return
	}
	if uid, found := p.UserID(user); found {
		p.uid = uid
	}
}

func (p *Process) env(arguments []string) []string {
	flags, command := options(arguments, "-u", "--unset", "-C", "--chdir")
	for n, flag := range flags {
		flag, value, joined := strings.Cut(flag, "=")
		if !strings.HasPrefix(flag, "--") && len(flag) > 2 {
			value = flag[2:]
			flag = flag[:2]
		} else if !joined && n+1 < len(flags) {
			value = flags[n+1]
		}
		switch flag {
		case "-", "-i", "--ignore-environment":
			clear(p.vars)
			p.set("PATH", "/bin:/usr/bin")
		case "-u", "--unset":
			delete(p.vars, value)
		case "-C", "--chdir":
			p.changeFolder(value)
		case "-S", "--split-string":
			if len(command) > 0 {
				command = slices.Concat(strings.Fields(command[0]), command[1:])
			}
		}
	}
	for ; len(command) > 0 && strings.Contains(command[0], "="); command = command[1:] {
		name, value, _ := strings.Cut(command[0], "=")
		p.export(name, value)
	}
	return command
}
