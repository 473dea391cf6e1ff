package remedy

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// Pip is a way to start pip or uv for an environment.
type Pip struct {
	words []string
	// interpreter is the environment's, which uv has to be told of. It is "" for the active environment.
	interpreter string
	IsUV        bool
	// Release is pip's, if that is known.
	Release version.Version
	// Absent says that the user has to get it first.
	Absent bool
}

// ActivePip is the pip on PATH, which serves the active environment.
func ActivePip() Pip { return Pip{words: []string{"pip"}} }

// PipOfPython is the pip that an interpreter has as a module.
func PipOfPython(program string) Pip { return Pip{words: []string{program, "-m", "pip"}} }

func uvFor(interpreter string) Pip {
	return Pip{words: []string{"uv", "pip"}, interpreter: interpreter, IsUV: true}
}

// PipTargetsSince is the first pip with --python.
const PipTargetsSince = "22.3"

// PipOf prefers the installer that the environment was made for.
func PipOf(inv *inventory.Inventory) Pip {
	py := inv.Python
	m := inv.Machine
	ownPip := py.Distribution("pip")
	uv := uvFor(py.Program)
	switch {
	case (py.Virtual == "uv" || ownPip == nil) && m.LookPath("uv") != "":
		return uv
	case ownPip != nil:
		pip := PipOfPython(py.Program)
		pip.Release = ownPip.Version
		return pip
	}
	outerPip := pipOnPath(m, py.Program)
	if !outerPip.Absent && outerPip.Release != "" {
		return outerPip
	}
	// pip runs from the wheel that ensurepip would install, and so adds nothing to the environment. Debian keeps that apart.
	for _, dir := range []string{py.Stdlib + "/ensurepip/_bundled", py.Base + "/share/python-wheels"} {
		if wheels := m.Glob(dir, "pip-*.whl"); wheels != nil {
			_, release := NameOfArchive(path.Base(wheels[0]))
			return Pip{words: []string{py.Program, wheels[0] + "/pip"}, Release: release}
		}
	}
	if py.Virtual == "uv" && outerPip.Absent {
		uv.Absent = true
		return uv
	}
	return outerPip
}

// pipOnPath returns another Python's pip, aimed at this interpreter. One that is too old for that counts as absent.
func pipOnPath(m *machine.Machine, interpreter string) Pip {
	program := m.LookPath("pip")
	pip := Pip{words: []string{"pip", "--python", interpreter}, Absent: program == "" || shell.IsBatch(program)}
	if pip.Absent {
		return pip
	}
	prefix := path.Dir(path.Dir(m.Real(program)))
	for _, pattern := range []string{"lib/python*/*-packages/pip-*-info", "Lib/site-packages/pip-*-info"} {
		for _, record := range m.Glob(prefix, pattern) {
			// Of several Pythons in one prefix, any may own the program.
			if release := version.Find(path.Base(record)); pip.Release == "" || release.Before(pip.Release) {
				pip.Release = release
			}
		}
	}
	pip.Absent = pip.Release != "" && pip.Release.Before(PipTargetsSince)
	return pip
}

// Command returns the words of one of pip's commands, such as "download".
func (p Pip) Command(verb string, arguments ...string) []string {
	command := slices.Concat(p.words, []string{verb})
	if p.interpreter != "" {
		command = append(command, "--python", p.interpreter)
	}
	return append(command, arguments...)
}

// Commands writes a change: its removals, and then its installations.
func (p Pip) Commands(change *finding.PackageChange) (commands [][]string) {
	if change.Remove != nil {
		command := p.Command("uninstall")
		if !p.IsUV {
			command = append(command, "--yes")
		}
		commands = append(commands, append(command, change.Remove...))
	}
	if change.Install != nil {
		commands = append(commands, p.Install(change))
	}
	return commands
}

// Install writes the installations of a change.
func (p Pip) Install(change *finding.PackageChange) []string {
	command := p.Command("install")
	switch {
	case change.Reinstall && p.IsUV:
		command = append(command, "--reinstall", "--no-cache")
	case change.Reinstall:
		command = append(command, "--force-reinstall", "--no-cache-dir")
	case change.Upgrade:
		command = append(command, "--upgrade")
	}
	return append(command, p.Arguments(change)...)
}

// Arguments returns the words that say what to get, and from where.
func (p Pip) Arguments(change *finding.PackageChange) (arguments []string) {
	if change.Reinstall || change.Alone {
		arguments = append(arguments, "--no-deps")
	}
	if change.FromSource {
		arguments = append(arguments, "--no-build-isolation", "--no-binary", change.Install[0].Name)
	}
	switch {
	case change.Index == "":
	case !change.KeepPyPI:
		arguments = append(arguments, "--index-url", change.Index)
	case p.IsUV:
		// PyTorch's index holds old copies of other packages, at which uv would stop.
		arguments = append(arguments, "--extra-index-url", change.Index, "--index-strategy", "unsafe-best-match")
	default:
		arguments = append(arguments, "--extra-index-url", change.Index)
	}
	for _, r := range change.Install {
		arguments = append(arguments, r.Name+string(r.Spec))
	}
	return arguments
}

// NameOfArchive reads the file name of a wheel or a source archive.
func NameOfArchive(file string) (name string, release version.Version) {
	if strings.HasSuffix(file, ".whl") {
		name, rest, _ := strings.Cut(file, "-")
		number, _, _ := strings.Cut(rest, "-")
		return python.Normalize(name), version.Version(number)
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(file, ".tar.gz"), ".zip")
	dash := strings.LastIndexByte(stem, '-')
	return python.Normalize(stem[:max(dash, 0)]), version.Version(stem[dash+1:])
}
