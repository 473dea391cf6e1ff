package loading

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// CxxRuntimeOld finds that the C++ runtime that is loaded is too old.
var CxxRuntimeOld = rule.Rule{
	Cause:   cause.CxxRuntimeOld,
	Explain: explainOldCxx,
}

func explainOldCxx(f *rule.Facts, x *rule.Failure) *finding.Finding {
	stem, _ := knowledge.SplitName(x.Wanted)
	if !x.LacksSymbols() || x.Provider == nil || (stem != "stdc++" && stem != "gcc_s" && stem != "gomp") {
		return nil
	}
	found := &finding.Finding{Summary: "the " + rule.ShortName(x.Wanted) + " that is loaded is too old", Culprit: f.Machine.Tidy(x.Path)}
	found.Needs(f.DescribeNeed(x))
	found.Add("loads", f.DescribeLoad(x.Path, x.Source))
	if x.Kind == loader.MissingVersion {
		family, _, _ := strings.Cut(rule.NewestVersion(x.Related), "_")
		found.Add("offers", "up to "+newestDefined(x.Provider.File, family+"_"))
	}
	owner := f.Owner(x.Path)
	update := updateRuntime(f, x, owner)
	if len(x.Fits()) > 0 {
		found.Add("newer", f.Describe(x.Fits()[0]))
		propose.Prefer(f, found, x.Process, x.Path, x.Source, x.Fits()[0])
	}
	// An environment's own runtime is better updated than bypassed.
	if update.Packages != nil && f.Holds(x.Path) {
		found.Remedies = slices.Insert(found.Remedies, 0, update)
	} else if found.Remedies == nil {
		found.Propose(update)
	}
	return found
}

func updateRuntime(f *rule.Facts, x *rule.Failure, owner *inventory.Package) finding.Remedy {
	if !remedy.UsesConda(f.Inventory, nil) {
		return finding.Remedy{
			Summary: "use a build for an older system, a newer system, or a conda environment, which brings its own runtime",
		}
	}
	requirement := finding.Requirement{Name: "libstdcxx-ng"}
	if owner != nil && f.Holds(x.Path) {
		requirement = finding.Requirement{Name: owner.Name, Spec: version.Spec(">" + owner.Version)}
	}
	if gcc := rule.GCCOf(rule.NewestVersion(x.Related)); gcc != "" {
		requirement.Spec = version.Spec(">=" + gcc)
	}
	return finding.Remedy{Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{requirement}}}
}

func newestDefined(file *object.File, prefix string) string {
	newest := prefix
	for _, name := range file.DefinedVersions() {
		if strings.HasPrefix(name, prefix) && version.Compare(version.Find(name), version.Find(newest)) > 0 {
			newest = name
		}
	}
	return strings.Clone(newest)
}
