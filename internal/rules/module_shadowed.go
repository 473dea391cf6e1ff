package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

var moduleShadowed = Rule{
	Cause: "module-shadowed",
	Title: "another copy of a Python module is found before the installed one",
	Help: `Python looks in the script's folder or the working folder first, then in PYTHONPATH, and then, unless the environment is a venv, in ~/.local. Whatever has a module's name there hides the environment's own: a test script called cupy.py, an old "pip install --user", or a folder that a cluster's module put on PYTHONPATH.

The fix renames the file, or takes the folder off Python's path.`,
	Avoid:         "reinstalling the package, which leaves the other copy in front",
	explainImport: explainShadowedModule,
	check:         checkShadowedModules,
}

func explainShadowedModule(f *Facts, x *importFault) *finding.Finding {
	suspects := []imports.Place{{Module: x.Module, File: x.File}, x.Asker()}
	if x.other != nil && x.Distribution != "" {
		suspects[0] = imports.Place{Module: x.other.MainModule(), File: x.other.Dir}
	}
	for _, suspect := range suspects {
		if suspect.File == "" || suspect.Module == "" || suspect.Module == "__main__" {
			continue
		}
		if found := f.shadowing(topModule(suspect.Module), suspect.File); found != nil {
			x.addChain(found)
			return found
		}
	}
	return nil
}

// shadowing describes a module's file that hides an installed one, or returns nil if it hides none.
func (f *Facts) shadowing(module, file string) *finding.Finding {
	hidden := f.Python.CopyBehind(module, file)
	site := f.Python.SiteOf(file)
	if hidden == nil || site == f.Python.Site {
		return nil
	}
	found := &finding.Finding{Culprit: file}
	stranger := "another " + module
	if d := f.Python.Provider(file); d != nil {
		stranger = wheelName(d)
	}
	entry := f.pythonPathEntry(site)
	switch {
	case site == "" && strings.TrimSuffix(path.Base(file), ".py") == module:
		found.Summary = fmt.Sprintf("the file %s hides %s", path.Base(file), wheelName(hidden))
		found.Add(labelLoads, file+", since Python looks in that folder first")
		found.Advise("give " + path.Base(file) + " another name")
	case site == "":
		found.Culprit = machine.Join(f.Folder, module)
		found.Summary = fmt.Sprintf("the folder %s hides %s", module, wheelName(hidden))
		found.Add(labelLoads, file+", since Python looks in "+f.Folder+" first")
		found.Advise("run Python from another folder, or give this one another name")
	case entry != "":
		found.Culprit = machine.Join(site, module)
		found.Root = site
		found.Summary = fmt.Sprintf("%s on PYTHONPATH hides %s", stranger, wheelName(hidden))
		found.Add(labelLoads, file+", via PYTHONPATH"+f.setAt("PYTHONPATH", entry))
		found.Propose(edit(finding.VariableEdit{Name: "PYTHONPATH", Drop: []string{entry}}))
	case site == f.Python.UserSite():
		found.Culprit = machine.Join(site, module)
		found.Root = site
		found.Summary = fmt.Sprintf("%s from `pip install --user` hides %s", stranger, wheelName(hidden))
		found.Add(labelLoads, file)
		found.Propose(setVariable("PYTHONNOUSERSITE", "1"))
	default:
		return nil
	}
	found.Add("hides", wheelName(hidden)+" in "+hidden.Site)
	return found
}

// pythonPathEntry returns the entry of PYTHONPATH that names a folder, or "".
func (f *Facts) pythonPathEntry(folder string) string {
	for _, entry := range f.Machine.PathList("PYTHONPATH") {
		if entry != "" && folder != "" && f.Machine.SameFile(entry, folder) {
			return entry
		}
	}
	return ""
}

// checkShadowedModules finds the single files that hide a package without an import being seen to fail.
// A folder is left alone, since people work in a checkout of a package that is also installed.
func checkShadowedModules(f *Facts) (findings []finding.Finding) {
	for _, followed := range f.Followed {
		if followed.Trace == nil || followed.Trace.Fault != nil {
			continue
		}
		for _, step := range followed.Trace.Steps {
			if step.Kind != imports.EnterPackage || step.File != machine.Join(f.Folder, step.Module+".py") {
				continue
			}
			found := f.shadowing(step.Module, step.File)
			if found == nil {
				continue
			}
			found.Severity = finding.Warning
			effect := followed.Action() + " may fail"
			if step.Module == topModule(followed.Subject.Module) {
				found.Severity = severityFor(followed.Framework, finding.Error)
				effect = followed.Action() + " gives the wrong module"
			}
			found.Summary = effect + ": " + found.Summary
			findings = append(findings, *found)
		}
	}
	return append(findings, f.shadowedRequirements()...)
}

// shadowedRequirements finds the files that hide a requirement. Native code imports those unseen.
func (f *Facts) shadowedRequirements() (findings []finding.Finding) {
	var seen []string
	for _, r := range f.requirementsOnPath() {
		module := strings.ReplaceAll(r.Name, "-", "_")
		file := machine.Join(f.Folder, module+".py")
		if f.Folder == "" || slices.Contains(seen, module) || !f.Machine.Exists(file) {
			continue
		}
		seen = append(seen, module)
		if found := f.shadowing(module, file); found != nil {
			found.Severity = finding.Warning
			found.Summary = fmt.Sprintf("%s may fail: %s", wheelName(r.by), found.Summary)
			findings = append(findings, *found)
		}
	}
	return findings
}

// addOrigin says where a wheel comes from if that is not the environment, and proposes to leave that place out.
func (f *Facts) addOrigin(found *finding.Finding, d *python.Distribution) {
	if d == nil || d.Site == f.Python.Site {
		return
	}
	if entry := f.pythonPathEntry(d.Site); entry != "" {
		found.Add("from", fmt.Sprintf("%s is in %s, via PYTHONPATH%s", wheelName(d), d.Site, f.setAt("PYTHONPATH", entry)))
		found.Propose(edit(finding.VariableEdit{Name: "PYTHONPATH", Drop: []string{entry}}))
	} else if d.Site == f.Python.UserSite() && f.Isolated() {
		found.Add("from", fmt.Sprintf("%s is in %s, from `pip install --user`", wheelName(d), d.Site))
		found.Propose(setVariable("PYTHONNOUSERSITE", "1"))
	}
}
