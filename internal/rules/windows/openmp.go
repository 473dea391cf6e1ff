package windows

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/rule"
)

// TwoOpenMPs finds Intel's runtime loaded from two files that packages of both kinds installed.
var TwoOpenMPs = rule.Rule{Cause: cause.DuplicatePackages, Applies: rule.OnWindows, Check: twoOpenMPs}

func twoOpenMPs(f *rule.Facts) (findings []finding.Finding) {
	const name = "libiomp5md.dll"
	if f.Conda.Package("mkl") == nil {
		return nil
	}
	condas := f.Conda.Dir + "/Library/bin/" + name
	for _, used := range f.Uses(func(m *loader.Module) bool { return strings.EqualFold(m.Name, name) && !m.Assumed() }) {
		owner := f.Owner(used.Module.Path)
		if owner == nil || owner.Wheel == nil || !f.Machine.Exists(condas) || f.Conda.Package("numpy", "numpy-base") == nil {
			continue
		}
		found := finding.Finding{
			Severity: finding.Warning,
			Culprit:  condas,
			Avoid:    "KMP_DUPLICATE_LIB_OK, which silences the check and can give wrong results",
		}
		found.Summary = fmt.Sprintf(`a program that computes with both NumPy and %s can stop with "OMP: Error #15": each brings its own %s`,
			owner.Name, name)
		found.Add("has", f.Describe(used.Module.Path))
		found.Add("and", f.Describe(condas))
		found.Advise("take both from pip or both from conda, so that one runtime serves them")
		findings = append(findings, found)
	}
	return findings
}
