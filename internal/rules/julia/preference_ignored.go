package julia

import (
	"fmt"
	"path"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// PreferenceIgnored finds that Julia ignores a preference, because its project does not list the package.
var PreferenceIgnored = rule.Rule{
	Cause: cause.PreferenceIgnored,
	Check: checkIgnoredPreferences,
}

func checkIgnoredPreferences(f *rule.Facts) (findings []finding.Finding) {
	r := propose.ChosenRuntime(f)
	if r == nil {
		return nil
	}
	for _, file := range r.Preferences.Ignored {
		found := finding.Finding{Severity: finding.Warning, Culprit: file}
		found.Summary = fmt.Sprintf("the choice of CUDA in %s has no effect: its project does not list %s", path.Base(file), r.Package.Name)
		found.Add("set in", file)
		if r.CUDA != "" {
			found.Add("uses", "CUDA "+string(r.CUDA))
		}
		found.Advise(fmt.Sprintf("add this line under [extras] in the project file in %s: %s = %q",
			path.Dir(file), r.Package.Name, r.Package.UUID))
		findings = append(findings, found)
	}
	return findings
}
