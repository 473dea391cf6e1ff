package packages

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ModuleShadowed finds that another copy of a Python module is found before the installed one.
var ModuleShadowed = rule.Rule{
	Cause:         cause.ModuleShadowed,
	ExplainImport: explainShadowedModule,
	Check:         checkShadowedModules,
}

func explainShadowedModule(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	suspects := []imports.Place{{Module: x.Module, File: x.File}, x.Asker()}
	if x.OtherWheel != nil && x.Distribution != "" {
		suspects[0] = imports.Place{Module: x.OtherWheel.MainModule(), File: x.OtherWheel.Dir}
	}
	for _, suspect := range suspects {
		if suspect.File == "" || suspect.Module == "" || suspect.Module == "__main__" {
			continue
		}
		if found := shadowing(f, rule.TopModule(suspect.Module), suspect.File); found != nil {
			x.AddChain(found)
			return found
		}
	}
	return nil
}

// shadowing describes a module's file that hides an installed one, or returns nil if it hides none.
func shadowing(f *rule.Facts, module, file string) *finding.Finding {
	site := f.Python.SiteOf(file)
	var hidden, hiddenIn string
	switch wheel := f.Python.CopyBehind(module, file); {
	case site == f.Python.Site:
		return nil
	case wheel != nil:
		hidden = rule.WheelName(wheel)
		hiddenIn = wheel.Site
	case f.Python.HasStandardModule(module):
		hidden = "Python's own " + module
		hiddenIn = f.Python.Stdlib
	default:
		return nil
	}
	found := &finding.Finding{Culprit: file}
	stranger := "another " + module
	if d := f.Python.Provider(file); d != nil {
		stranger = rule.WheelName(d)
	}
	entry := pythonPathEntry(f, site)
	switch {
	case site == "" && strings.TrimSuffix(path.Base(file), ".py") == module:
		found.Summary = fmt.Sprintf("the file %s hides %s", path.Base(file), hidden)
		found.Add("loads", file+", since Python looks in that folder first")
		found.Propose(propose.Rename(f, file))
	case site == "":
		found.Culprit = machine.Join(f.Folder, module)
		found.Summary = fmt.Sprintf("the folder %s hides %s", module, hidden)
		found.Add("loads", file+", since Python looks in "+f.Folder+" first")
		found.Advise("run Python from another folder, or give this one another name")
	case entry != "":
		found.Culprit = machine.Join(site, module)
		found.Root = site
		found.Summary = fmt.Sprintf("%s on PYTHONPATH hides %s", stranger, hidden)
		found.Add("loads", file+", via PYTHONPATH"+f.SetAt("PYTHONPATH", entry))
		found.Propose(propose.Edit(finding.VariableEdit{Name: "PYTHONPATH", Drop: []string{entry}}))
	case site == f.Python.UserSite():
		found.Culprit = machine.Join(site, module)
		found.Root = site
		found.Summary = fmt.Sprintf("%s from `pip install --user` hides %s", stranger, hidden)
		found.Add("loads", file)
		found.Propose(propose.SetVariable("PYTHONNOUSERSITE", "1"))
	default:
		return nil
	}
	found.Add("hides", hidden+" in "+hiddenIn)
	return found
}

// pythonPathEntry returns the entry of PYTHONPATH that names a folder, or "".
func pythonPathEntry(f *rule.Facts, folder string) string {
	for _, entry := range f.Machine.PathList("PYTHONPATH") {
		if entry != "" && folder != "" && f.Machine.SameFile(entry, folder) {
			return entry
		}
	}
	return ""
}

// checkShadowedModules finds the single files that hide a package without an import being seen to fail.
// A folder is left alone, since people work in a checkout of a package that is also installed.
func checkShadowedModules(f *rule.Facts) (findings []finding.Finding) {
	for _, followed := range f.Followed {
		if followed.Trace == nil || followed.Trace.Fault != nil {
			continue
		}
		for _, step := range followed.Trace.Steps {
			if step.Kind != imports.EnterPackage || step.File != machine.Join(f.Folder, step.Module+".py") {
				continue
			}
			found := shadowing(f, step.Module, step.File)
			if found == nil {
				continue
			}
			found.Severity = finding.Warning
			effect := followed.Action() + " may fail"
			if step.Module == rule.TopModule(followed.Subject.Module) {
				found.Severity = rule.SeverityFor(followed.Framework, finding.Error)
				effect = followed.Action() + " gives the wrong module"
			}
			found.Summary = effect + ": " + found.Summary
			findings = append(findings, *found)
		}
	}
	return append(findings, shadowedRequirements(f)...)
}

// shadowedRequirements finds the files that hide a requirement. Native code imports those unseen.
func shadowedRequirements(f *rule.Facts) (findings []finding.Finding) {
	var seen []string
	for _, r := range requirementsOnPath(f) {
		module := strings.ReplaceAll(r.Name, "-", "_")
		file := machine.Join(f.Folder, module+".py")
		if f.Folder == "" || slices.Contains(seen, module) || !f.Machine.Exists(file) {
			continue
		}
		seen = append(seen, module)
		if found := shadowing(f, module, file); found != nil {
			found.Severity = finding.Warning
			found.Summary = fmt.Sprintf("%s may fail: %s", rule.WheelName(r.by), found.Summary)
			findings = append(findings, *found)
		}
	}
	return findings
}

// addOrigin says where a wheel comes from if that is not the environment, and proposes to leave that place out.
func addOrigin(f *rule.Facts, found *finding.Finding, d *python.Distribution) {
	if d == nil || d.Site == f.Python.Site {
		return
	}
	if entry := pythonPathEntry(f, d.Site); entry != "" {
		found.Add("from", fmt.Sprintf("%s is in %s, via PYTHONPATH%s", rule.WheelName(d), d.Site, f.SetAt("PYTHONPATH", entry)))
		found.Propose(propose.Edit(finding.VariableEdit{Name: "PYTHONPATH", Drop: []string{entry}}))
	} else if d.Site == f.Python.UserSite() && f.Isolated() {
		found.Add("from", fmt.Sprintf("%s is in %s, from `pip install --user`", rule.WheelName(d), d.Site))
		found.Propose(propose.SetVariable("PYTHONNOUSERSITE", "1"))
	}
}
