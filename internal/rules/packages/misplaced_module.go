package packages

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// MisplacedModule finds that the layout of the user's own project keeps an import from finding what it means.
var MisplacedModule = rule.Rule{Cause: cause.ModuleMissing, ExplainImport: explainMisplacedModule}

const packagesPlayNoPart = "changing packages, which play no part in this"

func explainMisplacedModule(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	switch {
	case !f.IsOwnCode(x.Asker().File):
	case x.Kind == imports.OutsidePackage:
		return describeRelativeImport(f, x)
	case x.Kind == imports.MissingModule && x.File == "" && knowledge.WheelWith(x.Module) == "":
		return moduleOffPath(f, x)
	case f.IsOwnCode(x.File):
		return folderForPackage(f, x)
	}
	return nil
}

func describeRelativeImport(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	asker := x.Asker()
	found := &finding.Finding{Culprit: asker.File, Avoid: packagesPlayNoPart}
	x.AddChain(found)
	found.Summary = fmt.Sprintf("the relative import of %s in %s leads out of its package", x.Module, asker.Module)
	if asker.Module == "__main__" {
		found.Summary = "a file that is run as a script cannot make the relative import of " + x.Module
		folder, module := placeInPackage(f, asker.File, len(x.Module)-len(strings.TrimLeft(x.Module, ".")))
		found.Advise(fmt.Sprintf("run it as a module from %s: %s", folder, remedy.Spell(f.Machine, "python", "-m", module)))
	}
	found.Advise("import it by its full name")
	return found
}

// placeInPackage returns the folder above a file's top package, and the file's name as a module. It has at least some packages above it.
func placeInPackage(f *rule.Facts, file string, packages int) (folder, module string) {
	folder = path.Dir(file)
	module = strings.TrimSuffix(path.Base(file), ".py")
	for ; folder != path.Dir(folder) && (packages > 0 || f.Machine.Exists(folder+"/__init__.py")); packages-- {
		module = path.Base(folder) + "." + module
		folder = path.Dir(folder)
	}
	return folder, module
}

// moduleOffPath finds a missing module in the project around the file that imports it, or returns nil.
func moduleOffPath(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	const levels = 3
	above := path.Dir(x.Asker().File)
	for range levels + 1 {
		for _, folder := range []string{above, machine.Join(above, "src")} {
			stem := machine.Join(folder, x.Module)
			holds := f.Machine.Exists(stem+".py") || f.Machine.Exists(stem+"/__init__.py")
			// Within a package, a module is often named after the library that it wraps.
			if !holds || f.Machine.Exists(folder+"/__init__.py") {
				continue
			}
			found := &finding.Finding{Culprit: x.Module, Avoid: "installing a package of that name, which would be somebody else's"}
			found.Summary = fmt.Sprintf("%s needs %s, which is in %s, where Python does not look", x.AskerName(), x.Module, folder)
			x.AddChain(found)
			found.Propose(propose.Edit(finding.VariableEdit{Name: "PYTHONPATH", Prepend: []string{folder}}))
			return found
		}
		above = path.Dir(above)
	}
	return nil
}

// folderForPackage finds a folder of data or logs that is imported because the package of its name is absent, or returns nil.
func folderForPackage(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	module := rule.TopModule(x.Module)
	if path.Base(x.File) != module || !f.Machine.IsDir(x.File) || f.Machine.Glob(x.File, "*.py") != nil ||
		f.Machine.Glob(x.File, "*/__init__.py") != nil || f.Python.Recorders(module) != nil {
		return nil
	}
	found := &finding.Finding{Culprit: module}
	found.Summary = fmt.Sprintf("%s needs %s, which is not installed", x.AskerName(), module)
	x.AddChain(found)
	found.Add("loads", x.File+" in its place, a folder without Python code")
	if wheel := knowledge.WheelWith(module); wheel != "" {
		found.Propose(propose.Hold(f, wheel, ""))
	} else {
		found.Advise("install the package that has the module " + module)
	}
	return found
}
