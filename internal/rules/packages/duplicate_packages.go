package packages

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// DuplicatePackages finds that two packages own the same files.
var DuplicatePackages = rule.Rule{
	Cause:         cause.DuplicatePackages,
	Explain:       explainDuplicate,
	ExplainImport: explainSharedModule,
	Check:         checkDuplicates,
}

func explainDuplicate(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if !x.LacksSymbols() && x.Kind != loader.MissingLibrary {
		return nil
	}
	for _, name := range []string{x.Path, x.Module.Path} {
		if name == "" || !f.Holds(name) {
			continue
		}
		if owners := f.Owners(name); len(owners) > 1 && otherOwnerFits(f, x, owners) {
			found := duplicateOwners(f, owners, owners[1])
			found.NeedsFirst(f.DescribeNeed(x))
			return found
		}
	}
	for _, subject := range []*plan.Framework{x.Framework, x.Framework.Base} {
		found := pipOverConda(f, subject)
		if found != nil && (x.Kind != loader.MissingLibrary || rule.IsTorchLibrary(x.Wanted)) && !f.LoadsFromOutside(x) {
			found.Needs(f.DescribeNeed(x))
			return found
		}
	}
	return nil
}

// explainSharedModule finds that the module that lacks something, or asks for it, was written by a second wheel.
func explainSharedModule(f *rule.Facts, x *rule.ImportFault) *finding.Finding {
	for _, file := range []string{x.File, x.Asker().File} {
		owners := rivalOwners(f, file)
		if owners == nil {
			continue
		}
		found := duplicateOwners(f, owners, owners[1])
		x.AddChain(found)
		return found
	}
	return nil
}

// rivalOwners returns the wheels that wrote different contents to a file, the one whose copy is on disk first, or nil.
func rivalOwners(f *rule.Facts, file string) []inventory.Package {
	providers := f.Python.Providers(file)
	info, err := f.Machine.Stat(file)
	if len(providers) < 2 || err != nil {
		return nil
	}
	var winners, losers []inventory.Package
	for _, d := range providers {
		if size, _ := d.RecordedSize(strings.TrimPrefix(file, d.Site+"/")); size == info.Size {
			winners = append(winners, inventory.OfWheel(d))
		} else if size >= 0 {
			losers = append(losers, inventory.OfWheel(d))
		}
	}
	if winners == nil || losers == nil || winners[0].Name == losers[0].Name {
		return nil
	}
	return append(winners[:1], losers...)
}

// sharedPackages notes each package on the way of an import that two wheels own, other than the frameworks.
func sharedPackages(f *rule.Facts) (findings []finding.Finding) {
	for _, file := range packagesOnPath(f) {
		if owners := rivalOwners(f, file); owners != nil && f.Simulator.FrameworkOf(file) == nil {
			found := duplicateOwners(f, owners, owners[0])
			found.Severity = finding.Warning
			found.Summary = fmt.Sprintf("what needs %s may fail: %s", owners[1].Name, found.Summary)
			findings = append(findings, *found)
		}
	}
	return findings
}

// otherOwnerFits reports whether the owner that lost is the one for the CUDA that is installed.
func otherOwnerFits(f *rule.Facts, x *rule.Failure, owners []inventory.Package) bool {
	if x.Kind == loader.MissingLibrary {
		// With no major of the library installed, the other owner would fare no better.
		anyMajor := nvidia.AnyMajor(x.Wanted)
		if len(x.Fits()) > 0 || (x.Library() != nil && anyMajor != "" && f.Copies(anyMajor, x.Process, x.Module) == nil) {
			return false
		}
	}
	return !f.LoadsFromOutside(x) && owners[0].Name != owners[1].Name
}

// duplicateOwners describes packages that share files. The first one's are on disk.
func duplicateOwners(f *rule.Facts, owners []inventory.Package, keep inventory.Package) *finding.Finding {
	var names []string
	for _, owner := range owners {
		names = append(names, owner.Name)
	}
	found := &finding.Finding{
		Culprit: owners[0].Name,
		Summary: fmt.Sprintf("%s has overwritten files of %s", owners[0].Name, owners[1].Name),
	}
	found.Involves = names
	found.Add("on disk", owners[0].String())
	found.Add("on record", owners[1].String()+" too")
	proposal := propose.Reinstall(f, &keep)
	proposal.Packages.Remove = names
	proposal.Summary = "remove both, then install " + keep.Name + " alone"
	found.Propose(proposal)
	return found
}

func pipOverConda(f *rule.Facts, subject *plan.Framework) *finding.Finding {
	if subject == nil || subject.Package == nil || subject.Package.Manager != inventory.Wheel {
		return nil
	}
	pkg := f.Conda.Package(subject.Conda...)
	if pkg == nil || !machine.Within(f.Conda.Dir, subject.Site) {
		return nil
	}
	fromConda := inventory.OfConda(f.Conda, pkg)
	found := &finding.Finding{
		Culprit: subject.Package.Name,
		Summary: fmt.Sprintf("pip has installed %s over conda's %s %s", subject, pkg.Name, pkg.Version),
	}
	found.Add("on disk", subject.Package.String())
	found.Add("on record", fromConda.String()+" too")
	removal := &finding.PackageChange{Remove: []string{subject.Package.Name}}
	uninstall := shell.Run(remedy.PipOf(f.Inventory).Commands(removal)[0]...)
	found.Advise("remove pip's copy, then restore conda's", uninstall,
		shell.Run(f.Conda.Manager(), "install", "--prefix", f.Conda.Dir, "--force-reinstall", pkg.Name+"="+string(pkg.Version)))
	return found
}

func checkDuplicates(f *rule.Facts) (findings []finding.Finding) {
	for _, subject := range f.Subjects {
		if found := pipOverConda(f, subject); found != nil {
			found.Severity = finding.Note
			findings = append(findings, *found)
		}
		if len(subject.Wheels) < 2 || subject.Wheels[0].Name == subject.Wheels[1].Name {
			continue
		}
		owners := []inventory.Package{inventory.OfWheel(subject.Wheels[0]), inventory.OfWheel(subject.Wheels[1])}
		found := duplicateOwners(f, owners, owners[0])
		found.Severity = finding.Note
		if isCPUWheel(owners[0].Name, owners[1].Name) && f.Overwritten(owners[1].Wheel) > 0 {
			found = duplicateOwners(f, owners, owners[1])
			found.Severity = finding.Error
			found.Summary = subject.Title + " will not use the GPU: " + found.Summary
		}
		findings = append(findings, *found)
	}
	return slices.Concat(findings, overwrittenLibraries(f), sharedPackages(f))
}

func isCPUWheel(name, other string) bool {
	return other == name+"-gpu" || strings.HasSuffix(name, "-cpu")
}

// overwrittenLibraries finds a framework that gets a library built for another
// CUDA major, under the very name and path of its own.
func overwrittenLibraries(f *rule.Facts) (findings []finding.Finding) {
	if f.Python == nil {
		return nil
	}
	majors := map[string]int{}
	for _, d := range f.Python.Distributions {
		if stem, major := nvidia.SplitCUDASuffix(d.Name); major != 0 {
			majors[stem]++
		}
	}
	for _, used := range f.Uses(func(m *loader.Module) bool {
		library := nvidia.LibraryOf(m.Name)
		return library != nil && majors[library.Wheel] > 1 && !m.Assumed()
	}) {
		owners := f.Owners(used.Module.Path)
		wanted := used.Framework.CUDAVersion.Major()
		ofMajor := func(p inventory.Package) bool { return strings.HasSuffix(p.Name, "-cu"+strconv.Itoa(wanted)) }
		if keep := slices.IndexFunc(owners, ofMajor); keep > 0 && f.Overwritten(owners[keep].Wheel) > 0 {
			found := duplicateOwners(f, owners, owners[keep])
			found.Severity = finding.Warning
			found.Summary = fmt.Sprintf("%s gets a %s built for another CUDA, which can fail in any call: %s",
				used.Framework.Title, nvidia.LibraryOf(used.Module.Name).Title, found.Summary)
			// cuDNN opens the cuBLAS and NVRTC of its own CUDA; the others are self-contained.
			if nvidia.LibraryOf(used.Module.Name).Name == "cudnn" {
				found.Severity = finding.Error
				found.Root = "cudnn"
			}
			findings = append(findings, *found)
		}
	}
	return findings
}
