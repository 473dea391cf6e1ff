package julia

import (
	"cmp"
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/solve"
)

// BadReleases reports releases that Pkg accepts and that do not work.
var BadReleases = rule.Rule{Applies: rule.InJulia, Check: knownBad}

func knownBad(f *rule.Facts) (findings []finding.Finding) {
	packages := juliaPackages(f)
	for i := range knowledge.Julia().Bad {
		bad := &knowledge.Julia().Bad[i]
		pkg := julia.Find(packages, bad.Package)
		other := cmp.Or(julia.Find(packages, bad.With), f.Julia.Direct(bad.With))
		// A fault of one platform shows in the files, where it can be seen for certain.
		if pkg == nil || other == nil || !solve.HasFault(f.Julia, pkg, bad) || !bad.WithVersions.Allows(other.Version) {
			continue
		}
		found := finding.Finding{Cause: cause.PackageIncompatible, Severity: finding.Error, Culprit: other.Name}
		found.Breaks = []string{pkg.Name + " will fail on the GPU"}
		found.Summary = found.Breaks[0] + ": " + bad.Reason
		found.Add("has", fmt.Sprintf("%s and %s", pkg, other))
		found.Add("shows as", bad.Message+", "+bad.Condition)
		found.Add("source", bad.Source)
		propose.JuliaSet(f, &found, "move to the nearest set that works",
			fmt.Sprintf("use a %s before %s, with the packages that go with it", other.Name, bad.WithVersions.Lowest()))
		findings = append(findings, found)
	}
	return findings
}
