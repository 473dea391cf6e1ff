package image

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

const (
	interpreterMissing finding.Cause = "interpreter-missing"
	filePermission     finding.Cause = "file-permission"
)

// start follows a command through the launchers that it names.
func (p *process) start(command []string) {
	for ; len(command) > 0 && p.spend(); p.depth++ {
		command = p.step(command)
	}
}

// step returns the command that a command starts, or nil at the end.
func (p *process) step(command []string) []string {
	m, program := p.machine(), p.find(command[0])
	defer p.alter(command)
	switch {
	case isUnknown(command[0]) || (!strings.Contains(command[0], "/") && p.hiddenOnPath(program) && (p.final || python.IsProgramName(command[0]))):
		p.launch(Container{work: true, lost: p.final, Unfollowed: &finding.Question{What: "which program " + p.at + " starts, which only running it would show", Settle: "name that program as a TARGET"}})
		return nil
	case program == "" && isInjected(command[0]):
		p.launch(Container{Tool: command[0]})
		return nil
	case program == "":
		p.fail(interpreterMissing, command[0], command[0]+" is not in the image, or not on its PATH", "correct the name or add the program; if a volume brings it, name a TARGET to check instead")
		return nil
	}
	head, _ := m.ReadHead(program, 512)
	line, _, _ := strings.Cut(head, "\n")
	interpreter, isScript := strings.CutPrefix(line, "#!")
	name, native := path.Base(program), strings.HasPrefix(head, "\x7fELF")
	switch {
	case m.IsDir(program), !native && !m.IsExecutable(program) && !p.ranProgram:
		p.fail(filePermission, program, program+" is not an executable file", "make it executable, as `COPY --chmod=755` does")
	case isScript && strings.HasSuffix(line, "\r") && !p.written[program]:
		p.fail(interpreterMissing, program, "the first line of "+program+" ends in a carriage return, which is taken as part of its interpreter's name", "save it with Unix line ends")
	case isShell(name):
		p.shell(name, p.dialectOf(program), command[1:])
	case python.IsProgramName(name):
		p.python(program, command[1:])
	case isConda(name) && len(command) > 1 && command[1] == "run":
		p.dialect = dialect{} // It activates in bash.
		return p.condaRun(command)
	case slices.Contains([]string{"uv", "pixi", "poetry", "pipenv", "pdm"}, name) && len(command) > 1 && command[1] == "run":
		p.dialect = dialect{}
		p.activate(m.Tidy(cmp.Or(map[string]string{"pixi": ".pixi/envs/default"}[name], m.Getenv("UV_PROJECT_ENVIRONMENT"), ".venv")))
		p.launch(Container{work: true})
	default:
		if rest, launches := p.launcher(name, command[1:]); launches {
			return rest
		}
		switch {
		// The system's Python runs supervisord and the like, and its scripts in general are not the work.
		case isSystemFile(program) && !p.isWork(program) && (native || !p.final || strings.Contains(interpreter, "python")), isConda(name):
			p.launch(Container{Tool: program})
		case isScript:
			p.at = program + ":1"
			return slices.Concat(strings.Fields(interpreter), []string{program}, command[1:])
		case native:
			p.launch(Container{program: program, work: true})
		case p.depth == 0:
			p.fail(interpreterMissing, program, program+" is no program, and has no #! line", "begin it with a line such as #!/bin/sh")
		default:
			p.shell("sh", p.dialect, slices.Concat([]string{program}, command[1:]))
		}
	}
	return nil
}

// launcher plays a program that only starts another, whose command it returns.
func (p *process) launcher(name string, arguments []string) (command []string, launches bool) {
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
			// A script may start itself again in this way, and asks who it is first.
			const nobody = 65534
			p.uid, command = nobody, arguments[1:]
			if who, _, err := lookUpUser(p.base, arguments[0]); err == nil {
				p.uid = int(who.uid)
			}
		}
	default:
		return nil, false
	}
	return command, true
}

func (p *process) env(arguments []string) []string {
	flags, command := options(arguments, "-u", "--unset", "-C", "--chdir")
	for n, flag := range flags {
		flag, value, joined := strings.Cut(flag, "=")
		if !strings.HasPrefix(flag, "--") && len(flag) > 2 {
			flag, value = flag[:2], flag[2:]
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

func isSystemFile(program string) bool {
	return slices.Contains([]string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, path.Dir(program))
}

// isInjected recognises the programs that NVIDIA's toolkit adds to a container.
func isInjected(program string) bool {
	return slices.Contains([]string{"nvidia-smi", "nvidia-debugdump", "nvidia-persistenced", "nvidia-cuda-mps-control", "nvidia-cuda-mps-server"}, path.Base(program))
}

// isWork tells a program that links a GPU library from the likes of sleep, mkdir and sshd.
func (p *process) isWork(program string) bool {
	links, seen := p.usesGPU[program]
	if seen && !p.final {
		return links
	}
	if _, load, err := loader.Start(p.machine(), p.cache, program, knowledge.IsDriverLibrary); err == nil {
		links = slices.ContainsFunc(load.Added, func(added *loader.Module) bool {
			return slices.ContainsFunc(added.Needs, func(need loader.Need) bool { return knowledge.LibraryOf(need.Name) != nil })
		})
		// A command that cannot load is checked whatever it is for.
		if p.final && load.Failed() {
			return true
		}
	}
	p.usesGPU[program] = links
	return links
}

func isShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh"}, name)
}

// find returns the file that a command word names, or "".
func (p *process) find(word string) string {
	m := p.machine()
	switch {
	case !strings.Contains(word, "/"):
		if search := p.vars["PATH"]; !search.Exported {
			m = m.WithEnv(map[string]*string{"PATH": &search.Str})
		}
		return m.LookPath(word)
	case !m.Exists(word):
		return ""
	}
	return m.Tidy(word)
}

// hiddenOnPath reports whether an unknown folder is searched before that of a program.
func (p *process) hiddenOnPath(program string) bool {
	before, _, vague := strings.Cut(p.vars["PATH"].Str, unknown)
	return vague && !slices.Contains(strings.Split(before, ":"), path.Dir(program))
}

// shell reads what a shell would: its start-up files, and then its script.
func (p *process) shell(name string, speaks dialect, arguments []string) {
	given, arguments := options(arguments, "-o", "-eo", "-euo", "-exo", "-euxo", "-O", "--rcfile", "--init-file")
	has := func(letter string) bool {
		return slices.ContainsFunc(given, func(flag string) bool {
			return strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.Contains(flag, letter)
		})
	}
	interactive := len(arguments) == 0 || has("i")
	preset := map[string]string{"PWD": p.cwd, "0": name, "-": "hB"}
	if isUnknown(p.vars["PWD"].Str) {
		preset["PWD"] = unknown
	}
	maps.DeleteFunc(p.vars, func(_ string, v variable) bool { return !v.Exported })
	p.shellState = shellState{dialect: speaks, functions: map[string]function{}, hidden: map[string]variable{}, testing: p.testing}
	if interactive {
		preset["-"], preset["PS1"] = "himB", "$ "
	}
	if name == "bash" {
		preset["BASH"], preset["BASH_VERSION"] = "/bin/bash", "5"
	}
	for variable, value := range preset {
		p.set(variable, value)
	}
	p.exportsAll, p.exitsOnError = has("a"), has("e")
	inherited, mark := p.refusal, len(p.parked)
	for _, file := range p.startupFiles(name, has("l") || slices.Contains(given, "--login"), interactive) {
		if file != "" && p.machine().Exists(file) {
			p.source(file, nil)
		}
	}
	switch {
	case len(arguments) == 0:
		p.launch(Container{work: true})
	case has("c"):
		p.arguments = arguments[min(2, len(arguments)):]
		p.read(arguments[0])
	case cmp.Or(p.find("./"+arguments[0]), p.find(arguments[0])) == "":
		script := p.machine().Tidy(arguments[0])
		if isUnknown(script) || !p.mayBeMounted(path.Dir(script)) {
			p.step(arguments)
		} else {
			p.launch(p.failure(interpreterMissing, script, script+", which "+name+" is to run, is not in the image", "", false))
		}
	default:
		p.set("0", arguments[0])
		p.source(arguments[0], arguments[1:])
	}
	for _, way := range append([]*process{p}, p.parked[mark:]...) {
		if way.refusal != inherited && way.status == machine.Absent && !interactive {
			way.failShell()
		}
	}
	if p.final && !slices.ContainsFunc(p.launches, func(c *Container) bool { return c.Tool == "" || c.final }) {
		p.final = false
		p.launch(Container{})
	}
}

func (p *process) startupFiles(name string, login, interactive bool) (files []string) {
	m := p.machine()
	home := m.Getenv("HOME")
	switch {
	case login:
		files = []string{"/etc/profile"}
		for _, own := range []string{".bash_profile", ".bash_login", ".profile"} {
			if file := machine.Join(home, own); m.Exists(file) && (name == "bash" || own == ".profile") {
				return append(files, file)
			}
		}
	case name == "bash" && interactive:
		files = []string{"/etc/bash.bashrc", home + "/.bashrc"}
	case name == "bash":
		files = []string{m.Getenv("BASH_ENV")}
	case name == "zsh" && interactive:
		files = []string{home + "/.zshrc"}
	}
	return files
}
