package loading

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// MixedLibraryVersions finds that parts of one library family come from different releases.
var MixedLibraryVersions = rule.Rule{
	Cause:       cause.MixedLibraryVersions,
	Explain:     explainMixed,
	CheckLoaded: checkFamilies,
}

func explainMixed(f *rule.Facts, x *rule.Failure) *finding.Finding {
	// A part from another release can fail to find the rest, and is then still the cause.
	if found, _ := mixedCuDNN(f, x.Outcome); found != nil && found.Severity == finding.Error {
		return found
	}
	library := x.Library()
	consumer := knowledge.LibraryOf(x.Module.Path)
	if !x.LacksSymbols() || library == nil || library.Driver || knowledge.RemovalOf(x.Name) != nil {
		return nil
	}
	siblings := consumer != nil && library.Family != "" && consumer.Family == library.Family
	// A stranger is shadowing or standing in; the environment's own copy is too old.
	tooOld := f.Holds(x.Path) && !slices.ContainsFunc(x.Fits(), f.Holds) && olderMajorWith(f, x) == ""
	if !siblings && !tooOld {
		return nil
	}
	found := &finding.Finding{Culprit: f.Machine.Tidy(x.Path), Root: library.Name}
	found.Summary = fmt.Sprintf("%s is not the release that %s was built with", rule.ShortName(x.Wanted), rule.ShortName(x.Module.Path))
	found.Needs(f.DescribeNeed(x))
	found.Add("loads", f.DescribeLoad(x.Path, x.Source))
	switch {
	case siblings && len(x.Fits()) > 0:
		found.Add("hides", f.Describe(x.Fits()[0]))
		propose.Prefer(f, found, x.Process, x.Path, x.Source, x.Fits()[0])
	case siblings && f.Owner(x.Module.Path) != nil:
		found.Propose(propose.Reinstall(f, f.Owner(x.Module.Path)))
	default:
		proposeRelease(f, found, x.Framework, f.Owner(x.Module.Path), library, x.Wanted, releaseNeeded(x))
	}
	return found
}

// proposeRelease proposes a release of a library that is new enough.
func proposeRelease(
	f *rule.Facts, found *finding.Finding, subject *plan.Framework, consumer *inventory.Package,
	library *knowledge.Library, name string, atLeast version.Version,
) {
	_, declared := subject.Declared(f.Inventory, library)
	change := remedy.InstallLibrary(f.Inventory, subject, consumer, library, name, atLeast)
	if change != nil && (atLeast != "" || declared != "") {
		found.Propose(finding.Remedy{Packages: change})
	} else {
		found.AdviseSearch("update " + library.Title + " to the release that " + subject.Title + " was built with")
	}
}

// checkFamilies finds families that load and still do not belong together.
func checkFamilies(f *rule.Facts, outcome *plan.Outcome) []finding.Finding {
	if outcome.Failed != nil {
		return nil
	}
	found, effect := mixedCuDNN(f, outcome)
	if found != nil {
		found.Summary = effect + ": " + found.Summary
		found.Break(outcome.ID(), outcome.Consequence())
	}
	found = cmp.Or(found, oldCuDNN(f, outcome), mixedCuBLAS(f, outcome))
	if found == nil {
		return nil
	}
	found.Severity = rule.SeverityFor(outcome.Framework, found.Severity)
	return []finding.Finding{*found}
}

// mixedCuDNN returns a finding whose Summary is only the reason, and the effect that goes in front.
func mixedCuDNN(f *rule.Facts, outcome *plan.Outcome) (_ *finding.Finding, effect string) {
	if len(outcome.CuDNN) < 2 {
		return nil, ""
	}
	dispatcher := outcome.CuDNN[0]
	first := outcome.CuDNN[1]
	differ := func(a, b *loader.Module) bool {
		return nvidia.ReleasesDiffer(f.Release(a.Path), f.Release(b.Path), 3)
	}
	for _, part := range outcome.CuDNN[2:] {
		if !differ(first, part) {
			continue
		}
		// The one that agrees with the dispatcher is where it belongs.
		if differ(dispatcher, first) && !differ(dispatcher, part) {
			first, part = part, first
		}
		return mixedFamily(f, outcome, "cudnn", first, part, "cuDNN's parts come from two releases"), outcome.Consequence()
	}
	own := f.Release(dispatcher.Path).Cut(3)
	parts := f.Release(first.Path).Cut(3)
	switch {
	case parts.Before(own):
		effect = outcome.Framework.Title + " can abort in any call that the older cuDNN lacks, or refuse it"
		found := mixedFamily(f, outcome, "cudnn", dispatcher, first, fmt.Sprintf("cuDNN %s opens the parts of %s", own, parts))
		// On Windows another package's dispatcher can take the name, and this one's calls stay what they were.
		if f.OnWindows() && f.Simulator.FrameworkOf(first.Path) == outcome.Framework &&
			f.Simulator.FrameworkOf(dispatcher.Path) != outcome.Framework {
			found.Severity = finding.Warning
		}
		return found, effect
	case own.Before(parts) && f.Machine.Exists(path.Dir(f.Machine.Real(dispatcher.Path))+"/"+first.File.Soname):
		found := mixedFamily(f, outcome, "cudnn", dispatcher, first,
			fmt.Sprintf("cuDNN %s opens the parts of %s, a mixture that NVIDIA does not support", own, parts))
		found.Severity = finding.Warning
		return found, outcome.Framework.Title + " may misbehave"
	}
	return nil, ""
}

// mixedFamily describes an intruder beside the module whose release should rule.
func mixedFamily(f *rule.Facts, outcome *plan.Outcome, family string, head, intruder *loader.Module, summary string) *finding.Finding {
	found := &finding.Finding{Severity: finding.Error, Summary: summary, Culprit: f.Machine.Tidy(intruder.Path), Root: family}
	found.Involves = []string{head.Path}
	found.Add("has", f.Describe(head.Path))
	found.Add("loads", f.DescribeLoad(intruder.Path, intruder.Source))
	beside := path.Dir(f.Machine.Tidy(head.Path)) + "/" + intruder.File.Soname
	owner := f.Owner(head.Path)
	if f.Machine.Exists(beside) && !f.Machine.SameFile(beside, intruder.Path) {
		found.Add("hides", f.Describe(beside))
		propose.Prefer(f, found, outcome.Process, intruder.Path, intruder.Source, beside)
		found.Advise("install every part from one release")
	} else if owner != nil && nvidia.LibraryNamed(family).ShipsIn(owner.Name) {
		found.Propose(propose.Reinstall(f, owner))
	} else {
		found.Advise("install every part from one release, such as " + string(f.Release(head.Path)))
	}
	return found
}

// oldCuDNN applies the check that PyTorch and XLA make: the same major as the
// build's, and at least its minor.
func oldCuDNN(f *rule.Facts, outcome *plan.Outcome) *finding.Finding {
	subject := outcome.Framework
	library := nvidia.LibraryNamed("cudnn")
	if len(outcome.CuDNN) == 0 || !slices.Contains(subject.Floors, "cudnn") || f.Machine.Getenv(subject.SkipFloors) == "1" {
		return nil
	}
	_, declared := subject.Declared(f.Inventory, library)
	loaded := outcome.CuDNN[min(1, len(outcome.CuDNN)-1)]
	built := declared.Lowest().Cut(2)
	release := f.Release(loaded.Path).Cut(2)
	if !release.Before(built) || release.Major() != built.Major() {
		return nil
	}
	compiled := subject.CuDNNCompiledWith(f.Inventory).Cut(2)
	built = cmp.Or(compiled, built)
	if !release.Before(built) {
		return nil
	}
	found := &finding.Finding{Severity: finding.Error, Culprit: f.Machine.Tidy(loaded.Path), Root: "cudnn"}
	found.Summary = fmt.Sprintf("%s will refuse its cuDNN: it was built with %s and gets %s", subject.Title, built, release)
	found.Needs(fmt.Sprintf("cuDNN %s or later, for %s", built, subject.Package))
	found.Involves = subject.PackageNames()
	dispatcher := outcome.CuDNN[0]
	found.Add("loads", f.DescribeLoad(dispatcher.Path, dispatcher.Source))
	rule.RestsOnPlan(found, subject.Plan, subject.Version)
	for _, other := range f.Copies(dispatcher.File.Soname, outcome.Process, dispatcher.NeededBy) {
		if newer := f.Release(other); newer != "" && !newer.Before(built) && f.Loadable(outcome.Process, other) {
			found.Add("hides", f.Describe(other))
			propose.Prefer(f, found, outcome.Process, dispatcher.Path, dispatcher.Source, other)
			if f.Holds(other) {
				return found
			}
			break
		}
	}
	proposeRelease(f, found, subject, subject.Package, library, dispatcher.File.Soname, built)
	return found
}

func mixedCuBLAS(f *rule.Facts, outcome *plan.Outcome) *finding.Finding {
	for _, load := range outcome.Loads {
		for _, module := range load.Added {
			if !rule.IsLibrary(module.File.Soname, "cublas") {
				continue
			}
			for _, need := range module.Needs {
				if !rule.IsLibrary(need.Name, "cublasLt") || f.Machine.SameFile(path.Dir(need.Module.Path), path.Dir(module.Path)) {
					continue
				}
				a := f.Release(module.Path).Cut(2)
				b := f.Release(need.Module.Path).Cut(2)
				if nvidia.ReleasesDiffer(a, b, 2) {
					found := mixedFamily(f, outcome, "cublas", module, need.Module,
						fmt.Sprintf("matrix products in %s can fail: cuBLAS %s gets the cuBLASLt of %s", outcome.Framework.Title, a, b))
					return found
				}
			}
		}
	}
	return nil
}
