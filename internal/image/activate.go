package image

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/machine"
)

func isConda(name string) bool { return name == "conda" || name == "mamba" || name == "micromamba" }

// condaHook stands for the shell functions by which conda activates. Like them, it does not pass to another shell.
const condaHook = "__conda_hook"

// activationScript plays the scripts of conda and venv, which reading cannot
// follow, by what they are known to do. It reports whether the file is one.
func (p *process) activationScript(file string, arguments []string) bool {
	prefix := path.Dir(path.Dir(file))
	switch _, script, _ := strings.Cut(file, "/etc/profile.d/"); {
	case script == "conda.sh" || script == "mamba.sh" || script == "micromamba.sh":
		// /etc/profile.d often holds a link to the installation's own.
		root, _, _ := strings.Cut(p.machine().Real(file), "/etc/profile.d/")
		p.condaRoots = append(p.condaRoots, root)
		p.set(condaHook, "1")
	case path.Base(file) != "activate" || !inventory.IsEnvironment(p.machine(), prefix):
		return false
	case p.machine().IsDir(prefix + "/conda-meta"):
		p.condaRoots = append(p.condaRoots, prefix)
		p.set(condaHook, "1")
		p.activateNamed(arguments)
	default:
		p.activate(prefix)
	}
	return true
}

// activation plays `conda activate` and the hooks that prepare a shell for it, and reports whether a command is one.
func (p *process) activation(command []string) bool {
	name := path.Base(command[0])
	if !isConda(name) || len(command) < 2 {
		return false
	}
	if program := p.find(command[0]); program != "" {
		p.condaRoots = append(p.condaRoots, path.Dir(path.Dir(p.base.Real(program))))
	}
	forEval, activates := strings.HasPrefix(command[1], "shell"), slices.Index(command, "activate")
	switch {
	case command[1] == "activate" && !p.vars[condaHook].Set:
		p.meant, _ = p.condaEnvironment(command[2:])
		hook := map[bool]string{true: "conda shell.bash hook", false: name + " shell hook -s bash"}[name == "conda"]
		p.stumble(refusal{"`" + name + " activate` at " + p.at + " fails, since nothing has prepared that shell for it", "put `eval \"$(" + hook + ")\"` before it"}, false)
	case command[1] == "activate":
		p.activateNamed(command[2:])
	case command[1] == "deactivate":
	case forEval && activates > 0:
		_, named := options(command[activates+1:], "-s", "--shell")
		p.print(condaHook + "=1; conda activate " + strings.Join(named, " "))
	case forEval && slices.Contains(command, "hook"):
		if p.print(condaHook + "=1"); name == "conda" {
			p.print("; conda activate")
		}
	case command[1] == "info" && slices.Contains(command, "--base") && len(p.condaRoots) > 0:
		p.print(p.condaRoots[len(p.condaRoots)-1])
	default:
		return false
	}
	return true
}

// condaRun plays `conda run`, and returns the command that it runs.
func (p *process) condaRun(command []string) []string {
	if len(command) < 2 || command[1] != "run" {
		return nil
	}
	if program := p.find(command[0]); program != "" {
		p.condaRoots = append(p.condaRoots, path.Dir(path.Dir(program)))
	}
	var named []string
	for command = command[2:]; len(command) > 0 && strings.HasPrefix(command[0], "-"); command = command[1:] {
		flag, value, joined := strings.Cut(command[0], "=")
		names := slices.Contains([]string{"-n", "--name", "-p", "--prefix"}, flag)
		if !joined && len(command) > 1 && (names || flag == "--cwd" || flag == "-r" || flag == "--root-prefix") {
			command, value = command[1:], command[1]
		}
		if names {
			named = []string{value}
		} else if flag == "--cwd" {
			p.changeFolder(value)
		}
	}
	p.activateNamed(named)
	return command
}

func usualCondaRoots(m *machine.Machine) []string {
	return slices.Concat(m.Glob("/opt", "*"), m.Glob(m.Getenv("HOME"), "*"), m.Glob("/", "*conda*"))
}

// activateNamed takes the arguments of `conda activate`.
func (p *process) activateNamed(arguments []string) {
	prefix, name := p.condaEnvironment(arguments)
	if prefix == "" {
		p.ranProgram = true // Whatever is missing may be there.
		p.ask(p.at+" activates the conda environment "+shown(name)+", which was not found in the image", "if it is mounted when the container starts, check it inside the container")
		return
	}
	p.activate(prefix)
	p.export("CONDA_DEFAULT_ENV", name)
}

// condaEnvironment returns the folder that those arguments name, or "".
func (p *process) condaEnvironment(arguments []string) (prefix, name string) {
	m, name := p.machine(), "base"
	for _, argument := range arguments {
		if argument != "" && argument[0] != '-' {
			name = argument
		}
	}
	roots := slices.Concat(p.condaRoots, []string{
		m.Getenv("MAMBA_ROOT_PREFIX"), path.Dir(path.Dir(cmp.Or(m.Getenv("CONDA_EXE"), m.LookPath("conda")))), m.Getenv("HOME") + "/.conda",
	}, usualCondaRoots(m))
	for _, root := range roots {
		prefix := root + "/envs/" + name
		if name == "base" {
			prefix = root
		} else if strings.Contains(name, "/") {
			prefix = m.Tidy(name)
		}
		if path.IsAbs(root) && m.IsDir(prefix+"/conda-meta") {
			return prefix, name
		}
	}
	return "", name
}

// activate makes a conda or virtual environment the active one.
func (p *process) activate(prefix string) {
	if !inventory.IsEnvironment(p.machine(), prefix) {
		return
	}
	p.export("PATH", prefix+"/bin:"+p.vars["PATH"].Str)
	if !p.machine().IsDir(prefix + "/conda-meta") {
		p.export("VIRTUAL_ENV", prefix)
		return
	}
	p.export("CONDA_PREFIX", prefix)
	var state struct {
		Variables map[string]string `json:"env_vars"`
	}
	text, _ := p.machine().ReadHead(prefix+"/conda-meta/state", 1<<20)
	_ = json.Unmarshal([]byte(text), &state) // Most environments have no such file.
	at := p.at
	p.at = prefix + "/conda-meta/state"
	for variable, value := range state.Variables {
		if value != "***unset***" {
			p.export(variable, value)
		}
	}
	p.at = at
	for _, script := range p.machine().Glob(prefix, "etc/conda/activate.d/*.sh") {
		p.source(script, nil)
	}
}
