package rules

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

var interpreterMissing = Rule{
	Cause: "interpreter-missing",
	Title: "the program that runs this one is not there",
	Help: `A program names the loader that starts it, and a virtual environment links to the Python that it was made from. If that file is absent, the shell says "No such file or directory" about a program that plainly exists.

It happens to programs from another distribution or from Nix, and to a venv whose Python was upgraded, removed, or never existed on this node.

Python also needs its standard library. With PYTHONHOME set to a folder that holds none for that release, it dies with "No module named 'encodings'". Set to another installation, it hides a conda environment's packages.`,
	explain: explainInterpreter,
	check:   func(f *Facts) []finding.Finding { return append(checkPythonHome(f), checkReplacedPython(f)...) },
}

func checkPythonHome(f *Facts) []finding.Finding {
	const variable = "PYTHONHOME"
	py := f.Python
	value := f.Machine.Getenv(variable)
	if py == nil || value == "" {
		return nil
	}
	found := finding.Finding{Severity: finding.Error, Culprit: variable, Avoid: "reinstalling, since the variable would mislead a new Python in the same way"}
	switch seen := func(dir string) bool { return machine.Within(py.Displaced, dir) }; {
	case py.BadHome:
		found.Summary = fmt.Sprintf("Python will not start: %s names a folder without the standard library of Python %s", variable, py.Version)
		found.Add("shows as", `"No module named 'encodings'"`)
	// A venv keeps its packages, and a bare installation may be meant to move.
	case py.Displaced != "" && py.Virtual == "" && inventory.IsEnvironment(f.Machine, py.Displaced) && !slices.ContainsFunc(py.Path, seen):
		found.Summary = "importing any of its packages will fail: " + variable + " sends this environment's Python to another installation"
	case py.LostModule != "":
		found.Summary = fmt.Sprintf("most imports will fail: %s names an installation without the module %s that this Python needs", variable, py.LostModule)
	default:
		return nil
	}
	found.Add("value", value+f.setAt(variable, value))
	found.Propose(edit(finding.VariableEdit{Name: variable}))
	return []finding.Finding{found}
}

// checkReplacedPython finds a venv whose link now leads to another Python release.
func checkReplacedPython(f *Facts) []finding.Finding {
	if f.Python == nil || f.Python.Virtual == "" || f.Python.Site != "" && f.Holds(f.Python.Site) && machine.Within(f.Prefix, f.Python.Site) {
		return nil
	}
	for _, site := range f.Machine.Glob(f.Prefix, "lib/python3*/site-packages") {
		if made := version.Find(path.Base(path.Dir(site))); made != f.Python.Version {
			found := finding.Finding{Severity: finding.Error, Culprit: f.Python.Program}
			found.Summary = fmt.Sprintf("importing any of its packages will fail: this environment was made for Python %s, and its python is now %s", made, f.Python.Version)
			found.Add("runs", f.Machine.Real(f.Python.Program))
			found.Add("unseen", site)
			found.Advise(fmt.Sprintf("install Python %s again and link bin/python to it, or make the environment anew", made))
			return []finding.Finding{found}
		}
	}
	return nil
}

func explainInterpreter(f *Facts, x *failure) *finding.Finding {
	if x.Kind != loader.MissingInterpreter {
		return nil
	}
	if _, err := f.Machine.Stat(x.Name); errors.Is(err, syscall.EACCES) {
		found := f.closed(x.Name)
		found.Cause = filePermission.Cause
		found.Add(labelNeeds, x.Name+", for "+x.Module.Path)
		return found
	}
	found := &finding.Finding{Summary: "its interpreter, " + x.Name + ", does not exist", Culprit: x.Name}
	found.Add(labelNeeds, x.Name+", for "+x.Module.Path)
	if python.IsProgramName(path.Base(x.Name)) {
		found.Advise("install that Python again" + map[bool]string{false: ", or load its module"}[f.OnWindows()] + "; otherwise make the environment anew")
	} else {
		found.Advise("use a build for this system, or run it in a container of the system that it was built for")
	}
	return found
}
