package julia

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// StaleManifest reports a manifest that lacks what the project, or one of its own entries, depends on.
var StaleManifest = rule.Rule{Applies: rule.InJulia, Check: staleManifest}

func staleManifest(f *rule.Facts) []finding.Finding {
	project := f.Julia.Stack[0]
	lacking := f.Julia.Unresolved()
	found := finding.Finding{Cause: cause.LibraryMissing, Severity: finding.Error, Culprit: project.ManifestFile}
	switch {
	case project.ManifestFile == "":
		return nil
	case project.Dangling != nil:
		found.Cause = cause.CorruptFile
		found.Summary = "Pkg will refuse the manifest: its packages depend on some that it has no entry for"
		found.Avoid = "Pkg.resolve() or Pkg.update(), which must read the manifest first"
		found.Add("lacks", rule.List(project.Dangling))
		found.Advise("restore it from version control; or set it aside and let Pkg choose all versions anew",
			shell.Run("mv", project.ManifestFile, project.ManifestFile+".broken"), propose.JuliaCommand(f, "using Pkg; Pkg.instantiate()"))
	case len(lacking) > 0:
		// The program may never import the others.
		isImported := func(name string) bool { return plan.ConcernsGPU(name) || slices.Contains(f.JuliaImports, name) }
		if !slices.ContainsFunc(lacking, isImported) {
			found.Severity = finding.Warning
		}
		found.Summary = "`using " + strings.Join(lacking, ", ") + "` will fail: the manifest lacks what the project lists"
		for _, name := range lacking {
			if namesake := julia.Find(project.Packages, name); namesake != nil {
				found.Advise(fmt.Sprintf("correct the UUID in %s: the manifest has %s = %q", project.File, name, namesake.UUID))
			}
		}
		if found.Remedies == nil {
			found.Advise("bring the manifest up to date", propose.JuliaCommand(f, "using Pkg; Pkg.resolve(); Pkg.instantiate()"))
		}
	default:
		return nil
	}
	found.Add("manifest", project.ManifestFile)
	return []finding.Finding{found}
}
