package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/shell"
)

var corruptFile = Rule{
	Cause: "corrupt-file",
	Title: "a library is truncated, empty or not a library at all",
	Help: `The file that the loader finds is not what it should be: cut short by a full disk or an interrupted download, empty, a link that leads nowhere, a Git LFS pointer, or a link that an archive turned into text. The loader says "file too short" or "invalid ELF header", or the process dies with a bus error.

The fix reinstalls the owning package without the cache, since the cached copy may be the damaged one.`,
	Avoid:   "a plain reinstall, which can link the same damaged file from the cache again",
	explain: explainCorrupt,
}

func explainCorrupt(f *Facts, x *failure) *finding.Finding {
	if x.Kind == loader.MissingLibrary && x.Process != nil {
		for candidate := range x.Process.Search(x.Name, x.Module) {
			if target := f.Machine.Readlink(candidate.Path); target != "" && candidate.File == nil {
				x.Path = candidate.Path
				x.Source = candidate.Source
				what := "a link to " + target + ", which does not exist"
				if candidate.Outcome == loader.Unreachable {
					what = "a link that leads back to itself"
				}
				return f.corrupt(x, what)
			}
		}
	}
	if x.Kind != loader.BadFile {
		return nil
	}
	return f.corrupt(x, x.Defect.String())
}

// corrupt words the finding. What completes "The file is ...".
func (f *Facts) corrupt(x *failure, what string) *finding.Finding {
	found := &finding.Finding{Summary: path.Base(x.Path) + " is " + what, Culprit: f.Machine.Tidy(x.Path), Damage: true}
	if x.Module != nil {
		found.Add(labelNeeds, f.needs(x))
	}
	found.Add(labelFound, f.loads(x.Path, x.Source))
	if owner := f.Owner(x.Path); owner != nil && owner.Wheel != nil {
		if size, _ := owner.Wheel.RecordedSize(strings.TrimPrefix(found.Culprit, owner.Wheel.Site+"/")); size >= 0 {
			found.Add("record", fmt.Sprintf("%s installed it with %d bytes", owner.Name, size))
		}
	}
	if x.Defect.HasKind(object.LFSPointer) {
		found.Advise("fetch the real file", shell.Run("git", "-C", path.Dir(found.Culprit), "lfs", "pull"))
	}
	f.replaceFile(x, found, "restore the file from where it came")
	return found
}

// replaceFile proposes to reinstall a bad file, or to get around one that is
// not the environment's.
func (f *Facts) replaceFile(x *failure, found *finding.Finding, otherwise string) {
	if !f.Holds(x.Path) && len(x.fits()) > 0 {
		found.Add(labelHides, f.describe(x.fits()[0]))
		f.prefer(found, x.Process, x.Path, x.Source, x.fits()[0])
	}
	if owner := f.Owner(x.Path); owner != nil && (f.Holds(x.Path) || owner.Manager == inventory.Debian) {
		found.Propose(f.reinstall(owner))
	} else if found.Remedies == nil {
		found.Avoid = "renaming another library to take its place"
		found.Advise(otherwise)
	}
}
