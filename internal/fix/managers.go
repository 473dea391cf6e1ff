package fix

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// packageCommands writes a change for the environment's own package manager.
func packageCommands(inv *inventory.Inventory, change *finding.PackageChange) [][]string {
	switch {
	case change.Julia:
		return [][]string{PkgCommand(inv.Julia.Command(inv.Machine), inv.Julia.Stack[0].Dir(), change)}
	case !change.Conda:
		return wheelCommands(inv, change)
	case isPixi(inv, change):
		return pixiCommands(inv, change)
	}
	return condaCommands(inv, change)
}

func programName(command []string) string {
	_, command = shell.CutVariable(command)
	if slices.Equal(command[1:min(3, len(command))], []string{"-m", "pip"}) {
		return "pip"
	}
	return path.Base(command[0])
}

// installer is a way to start pip or uv for an environment.
type installer struct {
	words []string
	isUV  bool
	// release is pip's, if that is known.
	release version.Version
	// absent says that the user has to get it first.
	absent bool
}

// pipTargetsSince is the first pip with --python.
const pipTargetsSince = "22.3"

// installerOf prefers the installer that the environment was made for.
func installerOf(inv *inventory.Inventory) installer {
	py := inv.Python
	m := inv.Machine
	ownPip := py.Distribution("pip")
	uv := installer{words: []string{"uv", "pip"}, isUV: true}
	switch {
	case (py.Virtual == "uv" || ownPip == nil) && m.LookPath("uv") != "":
		return uv
	case ownPip != nil:
		return installer{words: []string{py.Program, "-m", "pip"}, release: ownPip.Version}
	}
	outerPip := pipOnPath(m, py.Program)
	if !outerPip.absent && outerPip.release != "" {
		return outerPip
	}
	// pip runs from the wheel that ensurepip would install, and so adds nothing to the environment. Debian keeps that apart.
	for _, dir := range []string{py.Stdlib + "/ensurepip/_bundled", py.Base + "/share/python-wheels"} {
		if wheels := m.Glob(dir, "pip-*.whl"); wheels != nil {
			_, release := nameOfArchive(path.Base(wheels[0]))
			return installer{words: []string{py.Program, wheels[0] + "/pip"}, release: release}
		}
	}
	if py.Virtual == "uv" && outerPip.absent {
		uv.absent = true
		return uv
	}
	return outerPip
}

// pipOnPath returns another Python's pip, aimed at this interpreter. One that is too old for that counts as absent.
func pipOnPath(m *machine.Machine, interpreter string) installer {
	program := m.LookPath("pip")
	pip := installer{words: []string{"pip", "--python", interpreter}, absent: program == "" || shell.IsBatch(program)}
	if pip.absent {
		return pip
	}
	prefix := path.Dir(path.Dir(m.Real(program)))
	for _, pattern := range []string{"lib/python*/*-packages/pip-*-info", "Lib/site-packages/pip-*-info"} {
		for _, record := range m.Glob(prefix, pattern) {
			// Of several Pythons in one prefix, any may own the program.
			if release := version.Find(path.Base(record)); pip.release == "" || release.Before(pip.release) {
				pip.release = release
			}
		}
	}
	pip.absent = pip.release != "" && pip.release.Before(pipTargetsSince)
	return pip
}

// lacksInstaller reports whether a change is to wheels, and nothing here could make it.
func lacksInstaller(inv *inventory.Inventory, change *finding.PackageChange) bool {
	return change != nil && !change.Conda && !change.Julia && installerOf(inv).absent
}

func pipCommand(inv *inventory.Inventory, verb string) []string {
	installer := installerOf(inv)
	command := slices.Concat(installer.words, []string{verb})
	if installer.isUV {
		return append(command, "--python", inv.Python.Program)
	}
	return command
}

func wheelCommands(inv *inventory.Inventory, change *finding.PackageChange) (commands [][]string) {
	if change.Remove != nil {
		command := pipCommand(inv, "uninstall")
		if !installerOf(inv).isUV {
			command = append(command, "--yes")
		}
		commands = append(commands, append(command, change.Remove...))
	}
	if change.Install != nil {
		commands = append(commands, wheelInstallCommand(inv, change))
	}
	return commands
}

func wheelInstallCommand(inv *inventory.Inventory, change *finding.PackageChange) []string {
	command := pipCommand(inv, "install")
	if change.Reinstall && installerOf(inv).isUV {
		command = append(command, "--reinstall", "--no-cache")
	} else if change.Reinstall {
		command = append(command, "--force-reinstall", "--no-cache-dir")
	}
	return append(command, wheelArguments(change)...)
}

// wheelArguments returns the words that say what to get, and from where.
func wheelArguments(change *finding.PackageChange) (arguments []string) {
	if change.Reinstall || change.Alone {
		arguments = append(arguments, "--no-deps")
	}
	if change.FromSource {
		arguments = append(arguments, "--no-build-isolation", "--no-binary", change.Install[0].Name)
	}
	if change.Index != "" {
		arguments = append(arguments, "--index-url", change.Index)
	}
	for _, r := range change.Install {
		arguments = append(arguments, r.Name+string(r.Spec))
	}
	return arguments
}
