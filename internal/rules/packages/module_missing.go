package packages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ModuleMissing finds that a Python module that an import needs is not installed.
var ModuleMissing = rule.Rule{
	Cause:         cause.ModuleMissing,
	ExplainImport: explainModuleMissing,
}

func explainModuleMissing(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	refusesAbsence := x.Kind == imports.Refusal && x.OtherWheel == nil && x.File == "" && x.OtherName() != ""
	if x.Kind != imports.MissingModule && x.Kind != imports.MissingName && !refusesAbsence {
		return nil
	}
	found := &finding.Finding{Culprit: x.OtherName()}
	x.AddChain(found)
	if recorder, module := lostModule(f, x); recorder != nil {
		found.Culprit = recorder.Name
		found.Summary = fmt.Sprintf("the files of %s are gone, although %s is on record as installed", module, rule.WheelName(recorder))
		found.Damage = true
		found.Avoid = "installing it without forcing, which does nothing"
		remedy := propose.Reinstall(f, new(inventory.OfWheel(recorder)))
		remedy.Packages.Alone = true
		found.Propose(remedy)
		return found
	}
	if x.OtherWheel != nil || x.Kind == imports.MissingName {
		return nil
	}
	missing := x.OtherName()
	if x.Kind == imports.MissingModule {
		missing = x.Module
	}
	found.Summary = fmt.Sprintf("%s needs %s, which is not installed", x.AskerName(), missing)
	if r := unmetRequirementFor(f, x); r != nil {
		if python.Normalize(missing) != r.Name {
			found.Summary = fmt.Sprintf("%s needs %s, and %s is not installed", x.AskerName(), missing, r.Name)
		}
		found.Culprit = r.Name
		found.Add("declares", fmt.Sprintf("%s requires %s%s", rule.WheelName(r.by), r.Name, r.Spec))
		found.Propose(meetBounds(f, r.Name))
	} else if wheel, known := formerHomes[rule.TopModule(missing)]; known {
		found.Culprit = wheel.Name
		found.Summary = fmt.Sprintf("%s needs %s, which only %s%s has", x.AskerName(), missing, wheel.Name, wheel.Spec)
		found.Propose(propose.Hold(f, wheel.Name, wheel.Spec))
	} else {
		found.Advise(fmt.Sprintf("install the package that has the module %s; %s does not say which that is",
			rule.TopModule(missing), x.AskerName()))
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
func lostModule(f *rule.Facts, x *rule.ImportFault) (*python.Distribution, string) {
	var candidates []string
	// A folder that has lost its __init__.py is still imported, as an empty namespace.
	if x.File != "" && f.Machine.IsDir(x.File) {
		candidates = append(candidates, f.Python.ModuleName(x.File))
	}
	if x.Module != "" && (x.Kind != imports.MissingName || !strings.HasSuffix(x.File, ".py") || strings.HasSuffix(x.File, "/__init__.py")) {
		candidates = append(candidates, x.Wanted())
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
func unmetRequirementFor(f *rule.Facts, x *rule.ImportFault) *requirement {
	wanted := python.Normalize(strings.TrimSuffix(x.Distribution+rule.TopModule(x.Module), "."))
	var unmet []requirement
	for _, place := range slices.Backward(x.Chain) {
		d := f.Python.Provider(place.File)
		for _, r := range requirementsOf(f, d) {
			if f.Python.Distribution(r.Name) != nil {
				continue
			}
			if r.Name == wanted {
				return &r
			}
			if d == x.AskingWheel && !slices.ContainsFunc(unmet, func(other requirement) bool { return other.Name == r.Name }) {
				unmet = append(unmet, r)
			}
		}
	}
	if at := slices.IndexFunc(unmet, func(r requirement) bool { return strings.Contains(r.Name, wanted) }); at >= 0 {
		return &unmet[at]
	}
	// Many wheels are not named after their module. If it lacks only one, that is the one.
	if len(unmet) == 1 && x.Fault == x.Followed.Trace.Fault {
		return &unmet[0]
	}
	return nil
}
