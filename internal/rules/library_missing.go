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
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

var libraryMissing = Rule{
	Cause: "library-missing",
	Title: "no fitting copy of a library is installed",
	Help: `Nothing on the machine can supply a library that is needed, perhaps deep in the tree of dependencies. An unfit stranger of the same name may be standing in, and then the message is about an undefined symbol rather than a missing file.

A package's records can outlive its files. The package manager then believes that all is well, and has to be forced.

On Windows it can be a part of the system that an edition leaves out, such as Media Foundation.

The fix installs the package that owns the library. If the stranger comes from LD_LIBRARY_PATH it would still win, so the fix drops that entry too. A single file from a download site is never the answer.`,
	explain: explainMissing,
	check:   checkAbsent,
}

func explainMissing(f *Facts, x *failure) *finding.Finding {
	stranger := x.lacksSymbols() && x.Provider != nil && x.library() != nil && !f.Holds(x.Path) &&
		(f.Holds(x.Module.Path) || x.Source.Setting != "")
	if x.Kind != loader.MissingLibrary && !stranger {
		return nil
	}
	found := &finding.Finding{Summary: x.wanted + " is not installed", Culprit: x.wanted, Root: "of " + x.Framework.Name}
	if x.Stage.When == plan.Optional || x.Stage.When == plan.Scan {
		found.Root = ""
	}
	found.Add(labelNeeds, f.needs(x))
	if stranger {
		found.Summary = fmt.Sprintf("%s is not installed here, and an unfit copy from elsewhere stands in", x.wanted)
		found.Add(labelLoads, f.loads(x.Path, x.Source))
	} else {
		found.Add("looked", f.searched(x))
	}
	for _, unfit := range x.copies() {
		if !f.Machine.SameFile(unfit, x.Path) && f.loadable(x.Process, unfit) {
			found.Add("unfit", f.describe(unfit))
		}
	}

	consumer := cmp.Or(f.ownerUnlessPython(x.Module), x.Framework.Package)
	proposal := finding.Remedy{}
	recorded, place := f.RecordedOwner(x.wanted)
	switch library := x.library(); {
	case recorded != nil:
		found.Damage = true
		found.Root = "recorded"
		proposal = f.reinstall(recorded)
		found.Summary = fmt.Sprintf("%s is gone, although %s is on record as installed", x.wanted, recorded.Name)
		found.Add("record", recorded.String()+" lists "+place)
	case strings.Contains(x.Name, "/") && x.Framework.Package != nil:
		found.Damage = true
		found.Root = "recorded"
		proposal = f.reinstall(x.Framework.Package)
		found.Summary = fmt.Sprintf("%s is gone, although %s is on record as installed", x.wanted, x.Framework.Package.Name)
	case IsTorchLibrary(x.wanted) && x.Framework.Base == nil && x.Framework.Extends != "" && consumer != nil:
		found.Summary = "PyTorch is not installed"
		found.Culprit = "torch"
		found.Root = "torch"
		proposal.Packages = &finding.PackageChange{Conda: consumer.Manager == inventory.Conda, Install: []finding.Requirement{finding.Pin(consumer.Name, consumer.Version)}}
		proposal.Summary = "install the PyTorch that " + consumer.Name + " requires"
	case library != nil:
		proposal.Packages = remedy.InstallLibrary(f.Inventory, x.Framework, consumer, library, x.wanted, f.releaseNeeded(x))
		found.Add("channels", f.channelMix())
		f.reachInstalled(x, found, &proposal)
	}
	if stranger && proposal.Packages != nil && !f.OnWindows() {
		f.clearTheWay(x, found, &proposal)
	}
	if proposal.Packages == nil && proposal.Commands == nil {
		proposal = f.missingAdvice(x)
	}
	found.Propose(proposal)
	return found
}

// ownerUnlessPython returns nil for the interpreter, which opens things on behalf of others.
func (f *Facts) ownerUnlessPython(module *loader.Module) *inventory.Package {
	if module.NeededBy == nil || strings.Contains(module.Path, "/lib-dynload/") {
		return nil
	}
	return f.Owner(module.Path)
}

// releaseNeeded returns the release of nvJitLink that a module was built for, or "".
func (f *Facts) releaseNeeded(x *failure) version.Version {
	if x.Module.File.Contents != nil && x.library() == nvidia.LibraryNamed("nvJitLink") {
		for symbol := range x.Module.File.Imports() {
			if release := nvidia.ReleaseInSymbol(symbol.Name); release != "" {
				return release
			}
		}
	}
	return ""
}

// clearTheWay adds what else it takes for the environment's copy to win once it
// is installed. The loader's own order of search tells.
func (f *Facts) clearTheWay(x *failure, found *finding.Finding, proposal *finding.Remedy) {
	for candidate := range x.Process.Search(x.wanted, x.Module) {
		if f.Machine.SameFile(candidate.Path, x.Path) {
			break
		}
		if f.Holds(candidate.Path) && x.Source.Via != loader.ViaPreload {
			return
		}
	}
	if drop := f.dropEntry(x.Process, x.Path, x.Source); drop != nil {
		proposal.Variables = drop[0].Variables
		found.Avoid = "only installing it: the copy on " + x.Source.Setting + " would still be found first"
	} else if x.Source.Via == loader.ViaLibraryPath {
		proposal.Variables = []finding.VariableEdit{{Name: inventory.LibraryPath, Prepend: []string{f.installDir(x, proposal.Packages)}}}
	}
}

// installDir returns where a package will put a library.
func (f *Facts) installDir(x *failure, change *finding.PackageChange) string {
	if change.Conda {
		return path.Dir(f.Machine.Real(x.Module.Path))
	}
	major := remedy.CUDAFor(f.Inventory, x.Framework, nil, x.wanted).Major()
	return f.Python.Site + "/" + f.WheelDirs(x.library(), major)[map[bool]int{true: 1}[major >= 13 && !x.library().Suffixed]]
}

// searched names the rules that were tried.
func (f *Facts) searched(x *failure) string {
	var places []string
	for candidate := range x.Process.Search(x.Name, x.Module) {
		if place := candidate.Source.String(); !slices.Contains(places, place) && candidate.Source.Via != loader.ViaPath {
			places = append(places, place)
		}
	}
	return list(places)
}

func (f *Facts) missingAdvice(x *failure) finding.Remedy {
	switch stem, _ := knowledge.SplitName(x.wanted); {
	case IsTorchLibrary(x.wanted):
		return finding.Remedy{Summary: "install PyTorch, and import it before this file is opened"}
	case x.library() != nil:
		return finding.Remedy{Summary: "install " + x.library().Title + " in the version that " + x.Framework.Title + " was built for"}
	case f.OnWindows():
	case remedy.UsesConda(f.Inventory, f.ownerUnlessPython(x.Module)):
		return finding.Remedy{Summary: "install the conda package that provides " + x.wanted + "; it is often named lib" + stem + " or " + stem}
	case f.Machine.IsDir("/var/lib/dpkg"):
		return finding.Remedy{Summary: "find the package that provides it, and install that", Commands: []shell.Command{shell.Run("apt-file", "search", x.wanted)}}
	}
	return finding.Remedy{Summary: "install the package that provides " + x.wanted}
}

// checkAbsent reports required packages that are not installed and, in a
// thorough check, libraries that are on record but not on disk.
func checkAbsent(f *Facts) (findings []finding.Finding) {
	for _, name := range f.Absent {
		found := finding.Finding{Severity: finding.Error, Culprit: name, Summary: "`import " + name + "` will fail: it is not installed for this interpreter", Avoid: "installing it with another environment's pip"}
		if f.Python != nil {
			found.Add("looked", "in "+list(f.Python.Path))
		}
		found.Advise("install it, or check that the right environment is active")
		findings = append(findings, found)
	}
	if !f.Thorough {
		return findings
	}
	for _, missing := range f.MissingFiles(func(string) bool { return true }) {
		found := finding.Finding{
			Severity: finding.Warning, Culprit: path.Base(missing.Path), Root: "recorded",
			Summary: fmt.Sprintf("whatever loads %s will fail: it is gone, although %s is on record as installed", path.Base(missing.Path), missing.Owner.Name),
		}
		found.Add("record", missing.Owner.String()+" lists "+missing.Path)
		found.Propose(f.reinstall(&missing.Owner))
		findings = append(findings, found)
	}
	return findings
}
