package julia

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Uninstalled reports what the manifest lists and the depots lack.
var Uninstalled = rule.Rule{Applies: rule.InJulia, Check: uninstalled}

func uninstalled(f *rule.Facts) (findings []finding.Finding) {
	for _, name := range f.JuliaAbsent {
		found := finding.Finding{
			Cause:    cause.LibraryMissing,
			Severity: finding.Error,
			Culprit:  name,
			Summary:  "`using " + name + "` will fail: it is not in the project",
		}
		propose.JuliaSet(f, &found, "add it", "add it with Pkg", name)
		findings = append(findings, found)
	}
	var missing []string
	for _, pkg := range juliaPackages(f) {
		if pkg.Dir == "" && !pkg.Stdlib() {
			missing = append(missing, pkg.Name)
		}
	}
	for _, artifact := range f.JuliaPlan.Unfetched {
		switch name := "the artifact of " + artifact.Owner.Name; {
		case artifact.Redirected != "":
			found := finding.Finding{Cause: cause.LibraryMissing, Severity: finding.Error, Culprit: artifact.Redirected}
			found.Summary = fmt.Sprintf("%s will fail to load: an override sends its artifact to %s, which does not exist",
				artifact.Owner.Name, artifact.Dir)
			found.Advise("correct or remove that entry of " + artifact.Redirected)
			findings = append(findings, found)
		case artifact.Lazy: // Julia downloads it when it is needed.
		case !slices.Contains(missing, name):
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return findings
	}
	found := finding.Finding{
		Cause:    cause.LibraryMissing,
		Severity: finding.Error,
		Culprit:  missing[0],
		Summary:  "`using` will fail: no depot has " + rule.List(missing),
	}
	found.Add("looked", "in "+cmp.Or(rule.List(f.Julia.Depots), "no depot, since JULIA_DEPOT_PATH is empty"))
	found.Advise("install what the manifest lists", propose.JuliaCommand(f, "using Pkg; Pkg.instantiate()"))
	return append(findings, found)
}

// juliaPackages lists all that the subjects load.
func juliaPackages(f *rule.Facts) (packages []*julia.Package) {
	for _, subject := range f.Subjects {
		for _, pkg := range f.JuliaPlan.Packages[subject].Closure() {
			if !slices.Contains(packages, pkg) {
				packages = append(packages, pkg)
			}
		}
	}
	return packages
}
