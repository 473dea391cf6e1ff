package packages

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// checkNumPy finds an import whose extension module was compiled against NumPy 1,
// which NumPy 2 refuses. The loader sees nothing of that.
func checkNumPy(f *rule.Facts) (findings []finding.Finding) {
	numpy := f.Python.Distribution("numpy")
	if numpy == nil || numpy.Version.Major() < 2 {
		return nil
	}
	// One wheel is built with one NumPy, and searching a file takes a while.
	sound := map[string]bool{"numpy": true}
	isOld := func(module *loader.Module) bool {
		top := rule.TopModule(f.Python.ModuleName(module.Path))
		if sound[top] {
			return false
		}
		sound[top] = module.File.HasString("numpy._core")
		return !sound[top] && importsArrayAPI(module.File)
	}
	for _, o := range f.Outcomes {
		if o.Stage.When != plan.Import || o.Failed != nil {
			continue
		}
		i := slices.IndexFunc(o.Loads, func(load *loader.Load) bool {
			if load.Root == nil || !python.IsExtension(load.Root.Path, load.Root.File) {
				return false
			}
			// What the import takes from other frameworks is judged with those.
			own := f.Simulator.FrameworkOf(load.Root.Path) == o.Framework || slices.Contains(o.Framework.Code, load.Root.Path)
			required := o.Followed.Requires(load.Root.Path) && f.Simulator.FrameworkOf(load.Root.Path) == nil
			return (required || (own && o.Followed == nil)) && isOld(load.Root)
		})
		if i < 0 {
			continue
		}
		module := o.Loads[i].Root.Path
		builder := o.Framework.String()
		title := o.Framework.Title
		if wheel := f.Python.Provider(module); wheel != nil && o.Followed != nil {
			builder = rule.WheelName(wheel)
			title = wheel.Name
		}
		found := finding.Finding{Severity: rule.SeverityFor(o.Framework, finding.Error), Culprit: "numpy"}
		found.Break(o.ID(), o.Consequence())
		found.Summary = fmt.Sprintf("%s: %s was built for NumPy 1, and NumPy is %s", o.Consequence(), builder, numpy.Version)
		found.Add("built", f.Describe(module))
		found.Add("shows as", "_ARRAY_API not found")
		found.Propose(propose.Hold(f, "numpy", "<2"))
		found.Advise("move to a later release of " + title + ", built for NumPy 2")
		findings = append(findings, found)
	}
	return findings
}

// importsArrayAPI goes by the texts that import_array() compiles into a module.
// NumPy 2's version of it has one more, since it tries numpy._core first.
func importsArrayAPI(file *object.File) bool {
	return file.HasString("_ARRAY_API not found") || file.HasString("_ARRAY_API is NULL pointer")
}
