package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
)

var mixedLibraryVersions = Rule{
	Cause: "mixed-library-versions",
	Title: "parts of one library family come from different releases",
	Help: `cuDNN is a small dispatcher that opens its parts by name when they are first needed, so a folder on LD_LIBRARY_PATH can supply the parts of another release. This usually loads cleanly, and a plain convolution may even work. Then PyTorch refuses the version where it checks it, as for an RNN, or cuDNN aborts on a call that the older parts lack. cuBLAS and cuBLASLt, and NVRTC and its builtins, are tied in the same way.

The cause also covers a library that is older than the one that its consumer was built with.

The fix is one source for the whole family.`,
	Avoid:   "replacing single files of the family by hand",
	explain: explainMixed,
	check:   func(f *Facts) []finding.Finding { return f.mixedIn(f.Outcomes) },
}

func explainMixed(f *Facts, x *failure) *finding.Finding {
	// A part from another release can fail to find the rest, and is then still the cause.
	if found := f.mixedCuDNN(x.Outcome); found != nil && found.Severity == finding.Error {
		_, found.Summary, _ = strings.Cut(found.Summary, ": ")
		return found
	}
	library := x.library()
	consumer := knowledge.LibraryOf(x.Module.Path)
	if !x.lacksSymbols() || library == nil || library.Driver || knowledge.RemovalOf(x.Name) != nil {
		return nil
	}
	siblings := consumer != nil && library.Family != "" && consumer.Family == library.Family
	// A stranger is shadowing or standing in; the environment's own copy is too old.
	tooOld := f.Holds(x.Path) && !slices.ContainsFunc(x.fits(), f.Holds) && f.olderMajorWith(x) == ""
	if !siblings && !tooOld {
		return nil
	}
	found := &finding.Finding{Culprit: f.Machine.Tidy(x.Path), Root: library.Name}
	found.Summary = fmt.Sprintf("%s is not the release that %s was built with", shortName(x.wanted), shortName(x.Module.Path))
	found.Add(labelNeeds, f.needs(x))
	found.Add(labelLoads, f.loads(x.Path, x.Source))
	switch {
	case siblings && len(x.fits()) > 0:
		found.Add(labelHides, f.describe(x.fits()[0]))
		f.prefer(found, x.Process, x.Path, x.Source, x.fits()[0])
	case siblings && f.Owner(x.Module.Path) != nil:
		found.Propose(f.reinstall(f.Owner(x.Module.Path)))
	default:
		f.proposeRelease(found, x.Framework, f.Owner(x.Module.Path), library, x.wanted, f.releaseNeeded(x))
	}
	return found
}

// proposeRelease proposes a release of a library that is new enough.
func (f *Facts) proposeRelease(found *finding.Finding, subject *plan.Framework, consumer *inventory.Package, library *knowledge.Library, name string, atLeast version.Version) {
	_, declared := subject.Declared(f.Inventory, library)
	if change := remedy.InstallLibrary(f.Inventory, subject, consumer, library, name, atLeast); change != nil && (atLeast != "" || declared != "") {
		found.Propose(finding.Remedy{Packages: change})
	} else {
		found.Advise("update " + library.Title + " to the release that " + subject.Title + " was built with")
	}
}

// mixedIn finds families that load and still do not belong together.
func (f *Facts) mixedIn(outcomes []*plan.Outcome) (findings []finding.Finding) {
	for _, outcome := range outcomes {
		if outcome.Failed != nil {
			continue
		}
		if found := cmp.Or(f.mixedCuDNN(outcome), f.oldCuDNN(outcome), f.mixedCuBLAS(outcome)); found != nil {
			found.Severity = severityFor(outcome.Framework, found.Severity)
			findings = append(findings, *found)
		}
	}
	return findings
}

func (f *Facts) mixedCuDNN(outcome *plan.Outcome) *finding.Finding {
	if len(outcome.CuDNN) < 2 {
		return nil
	}
	dispatcher := outcome.CuDNN[0]
	first := outcome.CuDNN[1]
	differ := func(a, b *loader.Module) bool {
		x := f.Release(a.Path).Cut(3)
		y := f.Release(b.Path).Cut(3)
		return x.Before(y) || y.Before(x)
	}
	for _, part := range outcome.CuDNN[2:] {
		if !differ(first, part) {
			continue
		}
		// The one that agrees with the dispatcher is where it belongs.
		if differ(dispatcher, first) && !differ(dispatcher, part) {
			first, part = part, first
		}
		return f.mixed(outcome, "cudnn", first, part, outcome.Consequence()+": cuDNN's parts come from two releases")
	}
	own := f.Release(dispatcher.Path).Cut(3)
	parts := f.Release(first.Path).Cut(3)
	switch {
	case parts.Before(own):
		effect := outcome.Framework.Title + " can abort in any call that the older cuDNN lacks, or refuse it"
		found := f.mixed(outcome, "cudnn", dispatcher, first, fmt.Sprintf("%s: cuDNN %s opens the parts of %s", effect, own, parts))
		// On Windows another package's dispatcher can take the name, and this one's calls stay what they were.
		if f.OnWindows() && f.Theatre.FrameworkOf(first.Path) == outcome.Framework && f.Theatre.FrameworkOf(dispatcher.Path) != outcome.Framework {
			found.Severity = finding.Warning
		}
		return found
	case own.Before(parts) && f.Machine.Exists(path.Dir(f.Machine.Real(dispatcher.Path))+"/"+first.File.Soname):
		found := f.mixed(outcome, "cudnn", dispatcher, first, fmt.Sprintf("%s may misbehave: cuDNN %s opens the parts of %s, a mixture that NVIDIA does not support", outcome.Framework.Title, own, parts))
		found.Severity = finding.Warning
		return found
	}
	return nil
}

// mixed describes an intruder beside the module whose release should rule.
func (f *Facts) mixed(outcome *plan.Outcome, family string, head, intruder *loader.Module, summary string) *finding.Finding {
	found := &finding.Finding{Severity: finding.Error, Summary: summary, Culprit: f.Machine.Tidy(intruder.Path), Root: family}
	found.Breaks = []string{outcome.Consequence()}
	found.Add("has", f.describe(head.Path))
	found.Add(labelLoads, f.loads(intruder.Path, intruder.Source))
	beside := path.Dir(f.Machine.Tidy(head.Path)) + "/" + intruder.File.Soname
	if owner := f.Owner(head.Path); f.Machine.Exists(beside) && !f.Machine.SameFile(beside, intruder.Path) {
		found.Add(labelHides, f.describe(beside))
		f.prefer(found, outcome.Process, intruder.Path, intruder.Source, beside)
		found.Advise("or install every part from one release")
	} else if owner != nil && nvidia.LibraryNamed(family).ShipsIn(owner.Name) {
		found.Propose(f.reinstall(owner))
	} else {
		found.Advise("install every part from one release, such as " + string(f.Release(head.Path)))
	}
	return found
}

// oldCuDNN applies the check that PyTorch and XLA make: the same major as the
// build's, and at least its minor.
func (f *Facts) oldCuDNN(outcome *plan.Outcome) *finding.Finding {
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
	found.Add(labelNeeds, fmt.Sprintf("cuDNN %s or later, for %s", built, subject.Package))
	dispatcher := outcome.CuDNN[0]
	found.Add(labelLoads, f.loads(dispatcher.Path, dispatcher.Source))
	restsOnPlan(found, subject.Plan, subject.Version)
	for _, other := range f.Copies(dispatcher.File.Soname, outcome.Process, dispatcher.NeededBy) {
		if newer := f.Release(other); newer != "" && !newer.Before(built) && f.loadable(outcome.Process, other) {
			found.Add(labelHides, f.describe(other))
			f.prefer(found, outcome.Process, dispatcher.Path, dispatcher.Source, other)
			if f.Holds(other) {
				return found
			}
			break
		}
	}
	f.proposeRelease(found, subject, subject.Package, library, dispatcher.File.Soname, built)
	return found
}

// isLibrary reports whether a file name is that of a library, in any version. A name with a hash is not.
func isLibrary(name, stem string) bool {
	return strings.HasPrefix(name, "lib"+stem+".so") || strings.HasPrefix(strings.ToLower(name), strings.ToLower(stem)+"64_")
}

func (f *Facts) mixedCuBLAS(outcome *plan.Outcome) *finding.Finding {
	for _, load := range outcome.Loads {
		for _, module := range load.Added {
			if !isLibrary(module.File.Soname, "cublas") {
				continue
			}
			for _, need := range module.Needs {
				if !isLibrary(need.Name, "cublasLt") || f.Machine.SameFile(path.Dir(need.Module.Path), path.Dir(module.Path)) {
					continue
				}
				if a, b := f.Release(module.Path).Cut(2), f.Release(need.Module.Path).Cut(2); a.Before(b) || b.Before(a) {
					found := f.mixed(outcome, "cublas", module, need.Module, fmt.Sprintf("matrix products in %s can fail: cuBLAS %s gets the cuBLASLt of %s", outcome.Framework.Title, a, b))
					found.Breaks = nil
					return found
				}
			}
		}
	}
	return nil
}
