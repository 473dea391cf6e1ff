package fix

import (
	"cmp"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/shell"
)

// packageCommands writes a change for the environment's own package manager.
func packageCommands(inv *inventory.Inventory, change *finding.PackageChange) [][]string {
	switch {
	case change.Julia:
		return [][]string{PkgCommand(inv.Julia.Command(inv.Machine), inv.Julia.Stack[0].Dir(), change)}
	case !change.Conda:
		return wheelCommands(inv, change)
	case inv.Conda.Manager() == "pixi":
		return pixiCommands(inv.Conda, change)
	}
	return condaCommands(inv, change)
}

// installer returns the words that start pip or uv for the environment, preferring
// the one that it was made for. If neither is at hand, they are what the user has to get.
func installer(inv *inventory.Inventory) (words []string, found bool) {
	py, m := inv.Python, inv.Machine
	hasPip := py.Distribution("pip") != nil
	uv, outerPip := []string{"uv", "pip"}, []string{"pip", "--python", py.Program}
	switch {
	case (py.Virtual == "uv" || !hasPip) && m.LookPath("uv") != "":
		return uv, true
	case hasPip:
		return []string{py.Program, "-m", "pip"}, true
	case m.LookPath("pip") != "" && !shell.IsBatch(m.LookPath("pip")):
		return outerPip, true
	}
	// pip runs from the wheel that ensurepip would install, and so adds nothing to the environment. Debian keeps that apart.
	for _, dir := range []string{py.Stdlib + "/ensurepip/_bundled", py.Base + "/share/python-wheels"} {
		if wheels := m.Glob(dir, "pip-*.whl"); wheels != nil {
			return []string{py.Program, wheels[0] + "/pip"}, true
		}
	}
	if py.Virtual == "uv" {
		return uv, false
	}
	return outerPip, false
}

// lacksInstaller reports whether a change is to wheels, and nothing here could make it.
func lacksInstaller(inv *inventory.Inventory, change *finding.PackageChange) bool {
	if change == nil || change.Conda || change.Julia {
		return false
	}
	_, found := installer(inv)
	return !found
}

func pipCommand(inv *inventory.Inventory, verb string) (command []string, uv bool) {
	command, _ = installer(inv)
	if command = append(command, verb); command[0] == "uv" {
		return append(command, "--python", inv.Python.Program), true
	}
	return command, false
}

func wheelCommands(inv *inventory.Inventory, change *finding.PackageChange) (commands [][]string) {
	if change.Remove != nil {
		command, uv := pipCommand(inv, "uninstall")
		if !uv {
			command = append(command, "--yes")
		}
		commands = append(commands, append(command, change.Remove...))
	}
	if change.Install == nil {
		return commands
	}
	command, uv := pipCommand(inv, "install")
	if change.Reinstall && uv {
		command = append(command, "--reinstall", "--no-cache")
	} else if change.Reinstall {
		command = append(command, "--force-reinstall", "--no-cache-dir")
	}
	if change.Reinstall || change.Alone {
		command = append(command, "--no-deps")
	}
	if change.FromSource {
		command = append(command, "--no-build-isolation", "--no-binary", change.Install[0].Name)
	}
	if change.Index != "" {
		command = append(command, "--index-url", change.Index)
	}
	for _, r := range change.Install {
		command = append(command, r.Name+string(r.Spec))
	}
	return append(commands, command)
}

// matchSpec writes a requirement as conda reads it.
func matchSpec(r finding.Requirement) string {
	spec := r.Name + string(r.Spec)
	if number, pinned := strings.CutPrefix(string(r.Spec), "=="); pinned && (r.Build != "" || strings.HasSuffix(number, "*")) {
		spec = r.Name + "=" + number
	}
	if r.Build != "" {
		spec += "=" + r.Build
	}
	return spec
}

// condaProgram prefers the manager that made the environment, then any that is at hand.
func condaProgram(inv *inventory.Inventory) string {
	m, maker := inv.Machine, inv.Conda.Manager()
	for _, name := range []string{maker, "micromamba", "mamba", "conda"} {
		if found := m.LookPath(name); found != "" && !shell.IsBatch(found) {
			return name
		}
		// These managers are often shell functions, and then the variables name the programs.
		for _, program := range []string{m.Getenv("MAMBA_EXE"), m.Getenv("CONDA_EXE")} {
			if program = m.FromNative(program); strings.TrimSuffix(path.Base(program), ".exe") == name && m.IsExecutable(program) {
				return program
			}
		}
	}
	return maker
}

func condaCommands(inv *inventory.Inventory, change *finding.PackageChange) (commands [][]string) {
	program := condaProgram(inv)
	if change.Remove != nil {
		commands = append(commands, append([]string{program, "remove", "--yes", "--prefix", inv.Conda.Dir, "--force"}, change.Remove...))
	}
	if change.Install == nil {
		return commands
	}
	command := []string{program, "install", "--yes", "--prefix", inv.Conda.Dir}
	if channel := cmp.Or(change.Index, inv.Conda.MainChannel()); channel != "" {
		command = append(command, "--channel", channel)
	}
	if change.Reinstall {
		command = append(command, "--force-reinstall")
	}
	if change.Reinstall || change.Alone {
		command = append(command, "--no-deps")
	}
	for _, r := range change.Install {
		command = append(command, matchSpec(r))
	}
	return append(commands, command)
}

// pixiCommands edits the project, since pixi would undo any change to the environment alone.
func pixiCommands(prefix *conda.Prefix, change *finding.PackageChange) [][]string {
	project, _, _ := strings.Cut(prefix.Dir, "/.pixi/envs/")
	command := []string{"pixi", "add", "--manifest-path", project}
	if change.Reinstall {
		command = []string{"pixi", "reinstall", "--manifest-path", project, "--environment", path.Base(prefix.Dir)}
	}
	for _, r := range change.Install {
		if change.Reinstall {
			r.Spec, r.Build = "", ""
		}
		command = append(command, matchSpec(r))
	}
	return [][]string{command}
}
