package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/shell"
)

var duplicatePackages = Rule{
	Cause: "duplicate-packages",
	Title: "two packages own the same files",
	Help: `Packages with different names can install to the same place: onnxruntime and onnxruntime-gpu, two CuPy wheels, NVIDIA's -cu12 and -cu13 wheels, or a pip package over a conda one. The last to be installed wins, while both stay on record. The sizes in their records tell which that was.

It is an error when the wrong one won, and a note while the right one did.

The fix removes both and installs one, because removing either deletes files of the other.`,
	Avoid:   "removing only one of them, which takes the shared files with it",
	explain: explainDuplicate,
	check:   checkDuplicates,
}

func explainDuplicate(f *Facts, x *failure) *finding.Finding {
	if !x.lacksSymbols() && x.Kind != loader.MissingLibrary {
		return nil
	}
	for _, name := range []string{x.Path, x.Module.Path} {
		if name == "" || !f.Holds(name) {
			continue
		}
		if owners := f.Owners(name); len(owners) > 1 && f.otherOwnerFits(x, owners) {
			found := f.duplicates(owners, owners[1])
			found.Evidence = slices.Insert(found.Evidence, 0, finding.Evidence{Label: labelNeeds, Text: f.needs(x)})
			return found
		}
	}
	for _, subject := range []*plan.Framework{x.Framework, x.Framework.Base} {
		if found := f.pipOverConda(subject); found != nil && (x.Kind != loader.MissingLibrary || IsTorchLibrary(x.wanted)) && !f.strangerLoaded(x) {
			found.Add(labelNeeds, f.needs(x))
			return found
		}
	}
	return nil
}

func (f *Facts) strangerLoaded(x *failure) bool { return x.Path != "" && !f.Holds(x.Path) }

// otherOwnerFits reports whether the owner that lost is the one for the CUDA that is installed.
func (f *Facts) otherOwnerFits(x *failure, owners []inventory.Package) bool {
	if x.Kind == loader.MissingLibrary {
		// With no major of the library installed, the other owner would fare no better.
		anyMajor := knowledge.AnyMajor(x.wanted)
		if len(x.fits()) > 0 || (x.library() != nil && anyMajor != "" && f.Copies(anyMajor, x.Process, x.Module) == nil) {
			return false
		}
	}
	return !f.strangerLoaded(x) && owners[0].Name != owners[1].Name
}

// duplicates describes packages that share files. The first one's are on disk.
func (f *Facts) duplicates(owners []inventory.Package, keep inventory.Package) *finding.Finding {
	var names []string
	for _, owner := range owners {
		names = append(names, owner.Name)
	}
	found := &finding.Finding{Culprit: owners[0].Name, Summary: fmt.Sprintf("%s has overwritten files of %s", owners[0].Name, owners[1].Name)}
	found.Add("on disk", owners[0].String())
	found.Add("on record", owners[1].String()+" too")
	remedy := f.reinstall(&keep)
	remedy.Packages.Remove = names
	remedy.Summary = "remove both, then install " + keep.Name + " alone"
	found.Propose(remedy)
	return found
}

func (f *Facts) pipOverConda(subject *plan.Framework) *finding.Finding {
	if subject == nil || subject.Package == nil || subject.Package.Manager != inventory.Wheel {
		return nil
	}
	pkg := f.Conda.Package(subject.Conda...)
	if pkg == nil || !machine.Within(f.Conda.Dir, subject.Site) {
		return nil
	}
	fromConda := inventory.OfConda(f.Conda, pkg)
	found := &finding.Finding{Culprit: subject.Package.Name, Summary: fmt.Sprintf("pip has installed %s over conda's %s %s", subject, pkg.Name, pkg.Version)}
	found.Add("on disk", subject.Package.String())
	found.Add("on record", fromConda.String()+" too")
	uninstall := shell.Run(f.Python.Program, "-m", "pip", "uninstall", "--yes", subject.Package.Name)
	if f.Python.Distribution("pip") == nil {
		uninstall = shell.Run("uv", "pip", "uninstall", "--python", f.Python.Program, subject.Package.Name)
	}
	found.Advise("remove pip's copy, then restore conda's", uninstall,
		shell.Run(f.Conda.Manager(), "install", "--prefix", f.Conda.Dir, "--force-reinstall", pkg.Name+"="+string(pkg.Version)))
	return found
}

func checkDuplicates(f *Facts) (findings []finding.Finding) {
	for _, subject := range f.Subjects {
		if found := f.pipOverConda(subject); found != nil {
			found.Severity = finding.Note
			findings = append(findings, *found)
		}
		if len(subject.Wheels) < 2 || subject.Wheels[0].Name == subject.Wheels[1].Name {
			continue
		}
		owners := []inventory.Package{inventory.OfWheel(subject.Wheels[0]), inventory.OfWheel(subject.Wheels[1])}
		found := f.duplicates(owners, owners[0])
		found.Severity = finding.Note
		if isCPUWheel(owners[0].Name, owners[1].Name) && f.Overwritten(owners[1].Wheel) > 0 {
			found = f.duplicates(owners, owners[1])
			found.Severity = finding.Error
			found.Summary = subject.Title + " will not use the GPU: " + found.Summary
		}
		findings = append(findings, *found)
	}
	return slices.Concat(findings, f.overwrittenLibraries(), f.twoOpenMPs())
}

func isCPUWheel(name, other string) bool {
	return other == name+"-gpu" || strings.HasSuffix(name, "-cpu")
}

// overwrittenLibraries finds a framework that gets a library built for another
// CUDA major, under the very name and path of its own.
func (f *Facts) overwrittenLibraries() (findings []finding.Finding) {
	if f.Python == nil {
		return nil
	}
	majors := map[string]int{}
	for _, d := range f.Python.Distributions {
		if stem, major := nvidia.SplitCUDASuffix(d.Name); major != 0 {
			majors[stem]++
		}
	}
	for _, used := range f.uses(func(m *loader.Module) bool {
		library := knowledge.LibraryOf(m.Name)
		return library != nil && majors[library.Wheel] > 1 && !m.Assumed()
	}) {
		owners := f.Owners(used.module.Path)
		wanted := used.Framework.CUDAVersion.Major()
		ofMajor := func(p inventory.Package) bool { return strings.HasSuffix(p.Name, "-cu"+strconv.Itoa(wanted)) }
		if keep := slices.IndexFunc(owners, ofMajor); keep > 0 && f.Overwritten(owners[keep].Wheel) > 0 {
			found := f.duplicates(owners, owners[keep])
			found.Severity = finding.Warning
			found.Summary = fmt.Sprintf("%s gets a %s built for another CUDA, which can fail in any call: %s", used.Framework.Title, knowledge.LibraryOf(used.module.Name).Title, found.Summary)
			// cuDNN opens the cuBLAS and NVRTC of its own CUDA; the others are self-contained.
			if knowledge.LibraryOf(used.module.Name).Name == "cudnn" {
				found.Severity = finding.Error
				found.Root = "cudnn"
			}
			findings = append(findings, *found)
		}
	}
	return findings
}
