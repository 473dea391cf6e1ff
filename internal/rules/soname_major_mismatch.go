package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/remedy"
)

var sonameMajorMismatch = Rule{
	Cause: "soname-major-mismatch",
	Title: "only another major version of a library is installed",
	Help: `The number after ".so.", or before ".dll", names an interface, and a build for one cannot use another. A wheel built for CUDA 11 asks for libcublas.so.11 however new the installed CUDA is. Note that cuFFT, cuSOLVER and cuSPARSE are numbered apart from the toolkit.

The fix is the build for what is installed, or the wanted major beside it: majors can live side by side.`,
	Avoid:   "linking one major's name to another's file, which trades a clear error for a crash",
	explain: explainMajorMismatch,
}

func explainMajorMismatch(f *Facts, x *failure) *finding.Finding {
	anyMajor := knowledge.AnyMajor(x.wanted)
	if x.Kind != loader.MissingLibrary || anyMajor == "" || strings.Contains(x.Name, "/") || strings.Contains(anyMajor, "builtins") {
		return nil
	}
	others := slices.DeleteFunc(f.Copies(anyMajor, x.Process, x.Module), func(name string) bool {
		return !f.loadable(x.Process, name) || f.SameName(f.Open(name).Soname, x.wanted)
	})
	// Another major elsewhere on the machine says nothing about an environment that has its own CUDA.
	if len(others) == 0 || (!f.Holds(others[0]) && (!f.OnWindows() || !f.onPath(path.Dir(others[0]))) && f.hasNVIDIAPackages() && x.library() != nil) {
		return nil
	}
	if recorded, _ := f.RecordedOwner(x.wanted); recorded != nil {
		return nil
	}
	present := cmp.Or(f.Open(others[0]).Soname, path.Base(others[0]))
	found := &finding.Finding{
		Summary: fmt.Sprintf("it needs %s, and only %s is installed", x.wanted, present),
		Culprit: x.wanted, Root: "of " + x.Framework.Name,
	}
	found.Add(labelNeeds, f.needs(x))
	for _, other := range others[:min(len(others), 2)] {
		found.Add(labelFound, f.describe(other))
	}
	wanted := nvidia.CUDAMajorOf(x.wanted)
	installed := nvidia.CUDAMajorOf(present)
	if wanted != 0 && installed != 0 {
		found.Add("means", fmt.Sprintf("it was built for CUDA %d, and CUDA %d is installed", wanted, installed))
	}
	consumer := cmp.Or(f.ownerUnlessPython(x.Module), x.Framework.Package)
	if x.Framework.Extends != "" {
		f.proposeMatching(found, x.Framework.Package, x.Framework.Base)
	} else if installed != 0 && x.Framework.CUDAVersion.Major() == wanted {
		f.proposeBuilds(found, x.Framework, installed)
	}
	if library := x.library(); library != nil {
		change := remedy.InstallLibrary(f.Inventory, x.Framework, consumer, library, x.wanted, "")
		// Two majors of one wheel cannot both be installed.
		if change != nil && (change.Conda || f.Python.Distribution(change.Install[0].Name) == nil || found.Remedies == nil && len(f.Subjects) == 1) {
			proposal := finding.Remedy{Packages: change}
			f.reachInstalled(x, found, &proposal)
			found.Propose(proposal)
		}
	}
	if found.Remedies == nil {
		found.Advise(fmt.Sprintf("use a build of %s for %s, or install %s beside it", x.Framework.Title, present, x.wanted))
	}
	return found
}
