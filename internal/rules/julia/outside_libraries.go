package julia

import (
	"fmt"
	"path"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// OutsideLibraries finds a library from outside that answers to the name of one in an
// artifact. A JLL opens its libraries in alphabetical order, so the loader is
// asked for some of them before their turn.
var OutsideLibraries = rule.Rule{Applies: rule.InJulia, Check: outsideLibraries}

func outsideLibraries(f *rule.Facts) (findings []finding.Finding) {
	for _, used := range f.Uses(func(m *loader.Module) bool {
		return m.Source.Setting != "" && knowledge.LibraryOf(m.Name) != nil && !f.Holds(m.Path)
	}) {
		stranger := used.Module
		if used.Failed != nil || stranger.NeededBy == nil || !f.Holds(stranger.NeededBy.Path) {
			continue
		}
		for _, artifact := range f.Artifacts {
			own := artifact.Dir + "/lib/" + path.Base(stranger.Name)
			if !f.Machine.Exists(own) || f.Machine.SameFile(own, stranger.Path) {
				continue
			}
			found := finding.Finding{
				Cause:    cause.LibraryShadowed,
				Severity: finding.Warning,
				Culprit:  f.Machine.Tidy(stranger.Path),
				Root:     f.RootOf(stranger.Path, stranger.Source),
			}
			found.Summary = fmt.Sprintf("GPU work can fail or crash: a %s from outside is loaded beside the one of %s",
				rule.ShortName(own), artifact.Owner.Name)
			found.Add("loads", f.DescribeLoad(stranger.Path, stranger.Source))
			found.Add("hides", f.Describe(own))
			propose.Prefer(f, &found, used.Process, stranger.Path, stranger.Source, own)
			findings = append(findings, found)
		}
	}
	return findings
}
