package loading

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// CorruptFile finds that a library is truncated, empty or not a library at all.
var CorruptFile = rule.Rule{
	Cause:   cause.CorruptFile,
	Explain: explainCorrupt,
}

func explainCorrupt(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind == loader.MissingLibrary && x.Process != nil {
		for candidate := range x.Process.Search(x.Name, x.Module) {
			if target := f.Machine.Readlink(candidate.Path); target != "" && candidate.File == nil {
				link := *x
				link.Path = candidate.Path
				link.Source = candidate.Source
				what := "a link to " + target + ", which does not exist"
				if candidate.Outcome == loader.Unreachable {
					what = "a link that leads back to itself"
				}
				return corrupt(f, &link, what)
			}
		}
	}
	if x.Kind != loader.BadFile {
		return nil
	}
	return corrupt(f, x, x.Defect.String())
}

// corrupt words the finding. What completes "The file is ...".
func corrupt(f *rule.Facts, x *rule.Failure, what string) *finding.Finding {
	found := &finding.Finding{Summary: path.Base(x.Path) + " is " + what, Culprit: f.Machine.Tidy(x.Path), Damage: true}
	if x.Module != nil {
		found.Needs(f.DescribeNeed(x))
	}
	found.Add("found", f.DescribeLoad(x.Path, x.Source))
	if owner := f.Owner(x.Path); owner != nil && owner.Wheel != nil {
		if size, _ := owner.Wheel.RecordedSize(strings.TrimPrefix(found.Culprit, owner.Wheel.Site+"/")); size >= 0 {
			found.Add("record", fmt.Sprintf("%s installed it with %d bytes", owner.Name, size))
		}
	}
	if x.Defect.HasKind(object.LFSPointer) {
		found.Advise("fetch the real file", shell.Run("git", "-C", path.Dir(found.Culprit), "lfs", "pull"))
	}
	replaceFile(f, x, found, "restore the file from where it came")
	return found
}

// replaceFile proposes to reinstall a bad file, or to get around one that is
// not the environment's.
func replaceFile(f *rule.Facts, x *rule.Failure, found *finding.Finding, otherwise string) {
	if !f.Holds(x.Path) && len(x.Fits()) > 0 {
		found.Add("hides", f.Describe(x.Fits()[0]))
		propose.Prefer(f, found, x.Process, x.Path, x.Source, x.Fits()[0])
	}
	if owner := f.Owner(x.Path); owner != nil && (f.Holds(x.Path) || owner.Manager == inventory.Debian) {
		found.Propose(propose.Reinstall(f, owner))
	} else if found.Remedies == nil {
		found.Avoid = "renaming another library to take its place"
		found.Advise(otherwise)
	}
}
