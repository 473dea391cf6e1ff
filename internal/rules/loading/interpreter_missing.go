package loading

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// InterpreterMissing finds that the program that runs this one is not there.
var InterpreterMissing = rule.Rule{
	Cause:   cause.InterpreterMissing,
	Explain: explainInterpreter,
	Check:   func(f *rule.Facts) []finding.Finding { return append(checkPythonHome(f), checkReplacedPython(f)...) },
}

func checkPythonHome(f *rule.Facts) []finding.Finding {
	const variable = "PYTHONHOME"
	py := f.Python
	value := f.Machine.Getenv(variable)
	if py == nil || value == "" {
		return nil
	}
	found := finding.Finding{
		Severity: finding.Error,
		Culprit:  variable,
		Avoid:    "reinstalling, since the variable would mislead a new Python in the same way",
	}
	switch seen := func(dir string) bool { return machine.Within(py.Displaced, dir) }; {
	case py.BadHome:
		found.Summary = fmt.Sprintf("Python will not start: %s names a folder without the standard library of Python %s",
			variable, py.Version)
		found.Add("shows as", `"No module named 'encodings'"`)
	// A venv keeps its packages, and a bare installation may be meant to move.
	case py.Displaced != "" && py.Virtual == "" && inventory.IsEnvironment(f.Machine, py.Displaced) && !slices.ContainsFunc(py.Path, seen):
		found.Summary = "importing any of its packages will fail: " + variable + " sends this environment's Python to another installation"
	case py.LostModule != "":
		found.Summary = fmt.Sprintf("most imports will fail: %s names an installation without the module %s that this Python needs",
			variable, py.LostModule)
	default:
		return nil
	}
	found.Add("value", value+f.SetAt(variable, value))
	found.Propose(propose.Edit(finding.VariableEdit{Name: variable}))
	return []finding.Finding{found}
}

// checkReplacedPython finds a venv whose link now leads to another Python release.
func checkReplacedPython(f *rule.Facts) []finding.Finding {
	if f.Python == nil || f.Python.Virtual == "" ||
		f.Python.Site != "" && f.Holds(f.Python.Site) && machine.Within(f.Prefix, f.Python.Site) {
		return nil
	}
	for _, site := range f.Machine.Glob(f.Prefix, "lib/python3*/site-packages") {
		if made := version.Find(path.Base(path.Dir(site))); made != f.Python.Version {
			found := finding.Finding{Severity: finding.Error, Culprit: f.Python.Program}
			found.Summary = fmt.Sprintf("importing any of its packages will fail: this environment was made for Python %s, "+
				"and its python is now %s", made, f.Python.Version)
			found.Add("runs", f.Machine.Real(f.Python.Program))
			found.Add("unseen", site)
			found.Advise(fmt.Sprintf("install Python %s again and link bin/python to it, or make the environment anew", made))
			return []finding.Finding{found}
		}
	}
	return nil
}

func explainInterpreter(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.MissingInterpreter {
		return nil
	}
	if _, err := f.Machine.Stat(x.Name); errors.Is(err, syscall.EACCES) {
		found := closedPath(f, x.Name)
		found.Cause = cause.FilePermission
		found.Needs(x.Name + ", for " + x.Module.Path)
		return found
	}
	found := &finding.Finding{Summary: "its interpreter, " + x.Name + ", does not exist", Culprit: x.Name}
	found.Needs(x.Name + ", for " + x.Module.Path)
	switch isPython := python.IsProgramName(path.Base(x.Name)); {
	case isPython && f.OnWindows():
		found.Advise("install that Python again; otherwise make the environment anew")
	case isPython:
		found.Advise("install that Python again, or load its module; otherwise make the environment anew")
	default:
		found.Advise("use a build for this system, or run it in a container of the system that it was built for")
	}
	return found
}
