package windows

import (
	"fmt"
	"path"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// DLLPassedOver warns of a DLL for another processor ahead of the one that is taken to load.
var DLLPassedOver = rule.Rule{Cause: cause.WrongArchitecture, Applies: rule.OnWindows, Check: passedOver}

func passedOver(f *rule.Facts) (findings []finding.Finding) {
	for _, used := range f.Uses(func(m *loader.Module) bool { return !m.Assumed() }) {
		first := windows.Of(used.Process).PassedOver(used.Module)
		if first == nil {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: first.Path, Root: path.Dir(first.Path)}
		found.Summary = fmt.Sprintf("%s can fail with error 193: a %d-bit %s for %s is found first",
			used.Framework.Title, first.File.Bits, path.Base(first.Path), first.File.Arch)
		found.Add("found", f.DescribeLoad(first.Path, first.Source))
		found.Add("hides", f.DescribeLoad(used.Module.Path, used.Module.Source))
		found.Add("if", "the loader stops at it; Wine's goes on to the next, and code that searches PATH itself does not")
		propose.PreferDLL(f, &found, used.Process, first.Path, first.Source, used.Module.Path)
		findings = append(findings, found)
	}
	return findings
}
