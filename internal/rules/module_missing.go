package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
)

var moduleMissing = Rule{
	Cause: "module-missing",
	Title: "a Python module that an import needs is not installed",
	Help: `A package imports another that is not there. It was uninstalled, or left out by --no-deps, or the package never declared it.

A wheel can also be on record while its files are gone. That happens when two wheels share files, as opencv-python and opencv-python-headless do, and one of them is uninstalled. The installer then believes that all is well, so installing it again does nothing unless it is forced.

The fix installs the requirement as it is declared, or reinstalls the wheel that lost its files. culprit never installs a package whose name it would have to guess from a module's.`,
	explainImport: explainModuleMissing,
}

func explainModuleMissing(f *Facts, x *importFault) *finding.Finding {
	refusesAbsence := x.Kind == imports.Refusal && x.other == nil && x.File == "" && x.otherName() != ""
	if x.Kind != imports.MissingModule && x.Kind != imports.MissingName && !refusesAbsence {
		return nil
	}
	found := &finding.Finding{Culprit: x.otherName()}
	x.addChain(found)
	if recorder, module := f.lostModule(x); recorder != nil {
		found.Culprit = recorder.Name
		found.Summary = fmt.Sprintf("the files of %s are gone, although %s is on record as installed", module, wheelName(recorder))
		found.Damage = true
		found.Avoid = "installing it without forcing, which does nothing"
		remedy := f.reinstall(new(inventory.OfWheel(recorder)))
		remedy.Packages.Alone = true
		found.Propose(remedy)
		return found
	}
	if x.other != nil || x.Kind == imports.MissingName {
		return nil
	}
	missing := x.otherName()
	if x.Kind == imports.MissingModule {
		missing = x.Module
	}
	found.Summary = fmt.Sprintf("%s needs %s, which is not installed", x.askerName(), missing)
	if r := f.unmetRequirementFor(x); r != nil {
		if python.Normalize(missing) != r.Name {
			found.Summary = fmt.Sprintf("%s needs %s, and %s is not installed", x.askerName(), missing, r.Name)
		}
		found.Culprit = r.Name
		found.Add("declares", fmt.Sprintf("%s requires %s%s", wheelName(r.by), r.Name, r.Spec))
		found.Propose(f.meetBounds(r.Name))
	} else if wheel, known := formerHomes[topModule(missing)]; known {
		found.Culprit = wheel.Name
		found.Summary = fmt.Sprintf("%s needs %s, which only %s%s has", x.askerName(), missing, wheel.Name, wheel.Spec)
		found.Propose(f.hold(wheel.Name, wheel.Spec))
	} else {
		found.Advise(fmt.Sprintf("install the package that has the module %s; %s does not say which that is", topModule(missing), x.askerName()))
	}
	return found
}

// formerHomes has the modules that packages import without declaring them, because every environment used to have them.
// Sources: "What's New In Python 3.12", and the changelog of setuptools 82.
var formerHomes = map[string]finding.Requirement{
	"distutils":     {Name: "setuptools"},
	"setuptools":    {Name: "setuptools"},
	"pkg_resources": {Name: "setuptools", Spec: "<82"},
}

// lostModule returns a wheel that has on record a module that the fault shows to be gone, and that module.
func (f *Facts) lostModule(x *importFault) (*python.Distribution, string) {
	var candidates []string
	// A folder that has lost its __init__.py is still imported, as an empty namespace.
	if x.File != "" && f.Machine.IsDir(x.File) {
		candidates = append(candidates, f.Python.ModuleName(x.File))
	}
	if x.Module != "" && (x.Kind != imports.MissingName || !strings.HasSuffix(x.File, ".py") || strings.HasSuffix(x.File, "/__init__.py")) {
		candidates = append(candidates, x.wanted())
	}
	for _, module := range candidates {
		for _, d := range f.Python.Recorders(module) {
			if x.File == "" || d.Site == f.Python.SiteOf(x.File) {
				return d, module
			}
		}
	}
	return nil, ""
}

// unmetRequirementFor returns the declared requirement that would bring a missing module, or nil.
func (f *Facts) unmetRequirementFor(x *importFault) *requirement {
	wanted := python.Normalize(strings.TrimSuffix(x.Distribution+topModule(x.Module), "."))
	var unmet []requirement
	for _, place := range slices.Backward(x.Chain) {
		d := f.Python.Provider(place.File)
		for _, r := range f.requirementsOf(d) {
			if f.Python.Distribution(r.Name) != nil {
				continue
			}
			if r.Name == wanted {
				return &r
			}
			if d == x.asker && !slices.ContainsFunc(unmet, func(other requirement) bool { return other.Name == r.Name }) {
				unmet = append(unmet, r)
			}
		}
	}
	if at := slices.IndexFunc(unmet, func(r requirement) bool { return strings.Contains(r.Name, wanted) }); at >= 0 {
		return &unmet[at]
	}
	// Many wheels are not named after their module. If it lacks only one, that is the one.
	if len(unmet) == 1 && x.Fault == x.followed.Trace.Fault {
		return &unmet[0]
	}
	return nil
}
