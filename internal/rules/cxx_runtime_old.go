package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
)

var cxxRuntimeOld = Rule{
	Cause: "cxx-runtime-old",
	Title: "the C++ runtime that is loaded is too old",
	Help: `A process gets one libstdc++, the first that anything asks for, and every later library has to live with it. The message is "version GLIBCXX_3.4.N not found". In conda it usually means an old libstdcxx-ng package, or a pip wheel that loads the system's copy before conda's libraries get theirs. The same goes for libgcc_s and libgomp.

On Windows it is msvcp140.dll. Code from Visual C++ 14.40 on loads with an older copy, and crashes at its first lock: error 1114 if that is during the load.

The fix updates the runtime, or lets a newer copy that is already installed win.`,
	Avoid:   "copying a libstdc++ over the old one, which the next update undoes",
	explain: explainOldCxx,
	check:   func(f *Facts) []finding.Finding { return f.oldMutexes(f.Outcomes) },
}

func explainOldCxx(f *Facts, x *failure) *finding.Finding {
	if x.lacksSymbols() && f.OnWindows() && windows.Provider(x.wanted) == windows.FromRuntime {
		found := f.oldVisualCxx(x.Provider, x.Module)
		found.Evidence = slices.Insert(found.Evidence, 0, finding.Evidence{Label: labelNeeds, Text: f.needs(x)})
		return found
	}
	stem, _ := knowledge.SplitName(x.wanted)
	if !x.lacksSymbols() || x.Provider == nil || (stem != "stdc++" && stem != "gcc_s" && stem != "gomp") {
		return nil
	}
	found := &finding.Finding{Summary: "the " + shortName(x.wanted) + " that is loaded is too old", Culprit: f.Machine.Tidy(x.Path)}
	found.Add(labelNeeds, f.needs(x))
	found.Add(labelLoads, f.loads(x.Path, x.Source))
	if x.Kind == loader.MissingVersion {
		family, _, _ := strings.Cut(newestVersion(x.related), "_")
		found.Add("offers", "up to "+newestDefined(x.Provider.File, family+"_"))
	}
	owner := f.Owner(x.Path)
	update := f.updateRuntime(x, owner)
	if len(x.fits()) > 0 {
		found.Add("newer", f.describe(x.fits()[0]))
		f.prefer(found, x.Process, x.Path, x.Source, x.fits()[0])
	}
	// An environment's own runtime is better updated than bypassed.
	if update.Packages != nil && f.Holds(x.Path) {
		found.Remedies = slices.Insert(found.Remedies, 0, update)
	} else if found.Remedies == nil {
		found.Propose(update)
	}
	return found
}

func (f *Facts) updateRuntime(x *failure, owner *inventory.Package) finding.Remedy {
	if !remedy.UsesConda(f.Inventory, nil) {
		return finding.Remedy{Summary: "use a build for an older system, a newer system, or a conda environment, which brings its own runtime"}
	}
	requirement := finding.Requirement{Name: "libstdcxx-ng"}
	if owner != nil && f.Holds(x.Path) {
		requirement = finding.Requirement{Name: owner.Name, Spec: version.Spec(">" + owner.Version)}
	}
	if gcc := gccOf(newestVersion(x.related)); gcc != "" {
		requirement.Spec = version.Spec(">=" + gcc)
	}
	return finding.Remedy{Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{requirement}}}
}

// gccOf returns the GCC release that introduced a symbol version, from the ABI
// page of the libstdc++ manual, or "".
func gccOf(symbolVersion string) version.Version {
	return map[string]version.Version{
		"GLIBCXX_3.4.26": "9.1", "GLIBCXX_3.4.27": "9.2", "GLIBCXX_3.4.28": "9.3", "GLIBCXX_3.4.29": "11.1", "GLIBCXX_3.4.30": "12.1",
		"GLIBCXX_3.4.31": "13.1", "GLIBCXX_3.4.32": "13.2", "GLIBCXX_3.4.33": "14.1", "GLIBCXX_3.4.34": "15.1",
		"CXXABI_1.3.12": "9.1", "CXXABI_1.3.13": "11.1", "CXXABI_1.3.14": "13.1", "CXXABI_1.3.15": "14.1",
	}[symbolVersion]
}

// newestVersion picks the most demanding of several missing versions.
func newestVersion(problems []loader.Problem) string {
	return slices.MaxFunc(problems, func(a, b loader.Problem) int {
		return cmp.Or(version.Compare(gccOf(a.Name), gccOf(b.Name)), version.Compare(version.Find(a.Name), version.Find(b.Name)))
	}).Name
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
