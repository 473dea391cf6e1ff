package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

const downloadSites = "a DLL from a download site, which is of unknown make and version"

// concerns reports whether a rule's check has any meaning on this system.
func (f *Facts) concerns(rule *Rule) bool {
	linuxOnly := []*Rule{&driverMissing, &driverStub, &driverNotInjected, &driverKernelMismatch, &devicePermission, &fabricManager}
	return !f.OnWindows() || !slices.Contains(linuxOnly, rule)
}

// checkWindows adds Windows' share of the causes whose own checks are Linux's.
func (f *Facts) checkWindows() []finding.Finding {
	if !f.OnWindows() || !f.localGPU() || windows.Dir(f.Machine) == "" || f.Machine.Exists(windows.Dir(f.Machine)+"/System32/nvcuda.dll") {
		return nil
	}
	found := finding.Finding{Severity: finding.Error, Culprit: "nvcuda.dll", Summary: "CUDA will not start (error 35): NVIDIA's driver is not installed"}
	found.Add("gpu", f.GPU().Devices[0].String())
	found.Add("lacks", windows.Dir(f.Machine)+"/System32/nvcuda.dll")
	found.Advise("install NVIDIA's driver for this GPU")
	driverMissing.stamp(&found)
	return []finding.Finding{found}
}

// reword takes Linux's administrator out of advice that holds on both systems.
func (f *Facts) reword(findings []finding.Finding) {
	for _, found := range findings {
		for i, remedy := range found.Remedies {
			if f.OnWindows() {
				found.Remedies[i].Summary = strings.NewReplacer("or, as root, ", "or ", "as root, ", "").Replace(remedy.Summary)
			}
		}
	}
}

// explainStrayDLL is offered a failed load before the rules. It knows the DLLs
// that come with no package, for which a copy that lies about is no remedy.
func (f *Facts) explainStrayDLL(x *failure) *finding.Finding {
	if !f.OnWindows() || x.Kind != loader.MissingLibrary || strings.Contains(x.Name, "/") {
		return nil
	}
	found := &finding.Finding{Cause: libraryMissing.Cause, Culprit: x.wanted, Summary: x.wanted + " is not installed", Avoid: downloadSites, Damage: true}
	found.Add(labelNeeds, f.needs(x))
	switch stray := knowledge.StrayDLLNamed(x.wanted); {
	case python.IsDLL(x.wanted) && f.Python != nil && !f.Python.OwnsDLL(x.wanted):
		found.Cause = abiMismatch.Cause
		found.Culprit = f.Machine.Tidy(x.Module.Path)
		found.Avoid = "copying another Python's DLL here, which trades the error for a crash"
		found.Summary = fmt.Sprintf("%s was built for another Python than %s", path.Base(x.Module.Path), f.Python.Version)
		if owner := f.Owner(x.Module.Path); owner != nil {
			found.Propose(f.reinstall(owner))
		}
		found.Advise("use its build for Python " + string(f.Python.Version))
	case windows.Provider(x.wanted) == windows.FromRuntime:
		found.Root = "runtime"
		found.Summary = "the Visual C++ runtime, with its " + x.wanted + ", is not installed"
		found.Propose(f.installRuntime(""))
	case windows.Provider(x.wanted) == windows.FromWindows && len(x.fits()) == 0:
		// Some packages bring their own copy, as of DirectML.dll.
		if recorded, _ := f.RecordedOwner(x.wanted); recorded != nil {
			return nil
		}
		stray = cmp.Or(stray, &knowledge.StrayDLL{
			What:   "a part of Windows that older releases and reduced editions lack",
			Advice: "add the feature of Windows that has it, or use a later or fuller Windows; if it was deleted, `sfc /scannow` restores it",
		})
		found.Root = stray.What
		found.Summary = "this Windows has no " + x.wanted
		found.Add("which is", stray.What)
		found.Advise(stray.Advice)
	case stray != nil && len(x.fits()) == 0:
		found.Add("which is", stray.What)
		f.proposeWithout(found, x, stray)
		found.Advise(stray.Advice)
	default:
		return nil
	}
	return found
}

// proposeWithout proposes the release of a package that no longer needs a DLL.
func (f *Facts) proposeWithout(found *finding.Finding, x *failure, stray *knowledge.StrayDLL) {
	owner := f.Owner(x.Module.Path)
	if owner == nil || owner.Wheel == nil || owner.Name != stray.Package || !owner.Version.Before(stray.Mended) {
		return
	}
	change := &finding.PackageChange{Install: []finding.Requirement{finding.Pin(owner.Name, stray.Mended)}, Index: solve.IndexOf(owner.Name, owner.Version)}
	if release := solve.TorchRelease(stray.Mended); owner.Name == "torch" && release != nil {
		for _, extension := range f.Theatre.Frameworks {
			if matching := release.With[extension.Name]; matching != "" {
				change.Install = append(change.Install, finding.Pin(extension.Name, matching))
			}
		}
	}
	found.Propose(finding.Remedy{Summary: fmt.Sprintf("move to %s %s, which does without it", owner.Name, stray.Mended), Packages: change})
}

// installRuntime proposes the Visual C++ runtime, at some version or later.
func (f *Facts) installRuntime(atLeast version.Version) finding.Remedy {
	// conda's copy lies beside python.exe, where it wins.
	if f.Conda.Package("vc14_runtime", "vs2015_runtime") != nil {
		requirement := finding.Requirement{Name: "vc14_runtime", Spec: version.Spec(">=" + cmp.Or(atLeast, "14.40"))}
		if f.Conda.Dir != f.Prefix {
			return finding.Remedy{Summary: "update vc14_runtime in the conda environment that this one was made from, " + f.Conda.Dir}
		}
		return finding.Remedy{Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{requirement}}}
	}
	return finding.Remedy{Summary: "install Microsoft's current Visual C++ redistributable", Commands: []shell.Command{shell.Run("winget", "install", "Microsoft.VCRedist.2015+.x64")}}
}

// addWindowsContext says what Windows makes of a failure that a rule has explained.
func (f *Facts) addWindowsContext(x *failure, found *finding.Finding) {
	code := map[loader.ProblemKind]windows.Code{
		loader.MissingLibrary: windows.ModuleNotFound, loader.UndefinedSymbol: windows.ProcedureNotFound,
		loader.BadFile: windows.BadFormat, loader.WrongArchitecture: windows.BadFormat,
	}[x.Kind]
	if x.Failed != nil && x.Failed.Root != nil && code != 0 && f.Julia == nil && x.Failed.Root.NeededBy != nil {
		found.Add("shows as", fmt.Sprintf("error %d about %s", code, path.Base(x.Failed.Root.Path)))
	}
	if found.Cause == libraryMissing.Cause {
		found.Avoid = cmp.Or(found.Avoid, downloadSites)
	}
	// A real PATH always has System32.
	switch dir := windows.Dir(f.Machine); {
	case x.Kind != loader.MissingLibrary || strings.Contains(x.Name, "/"):
	case dir == "":
		found.Add("unseen", "Windows' own folders and variables; --root names its drive C")
	case windows.Of(x.Process).SearchedPath(x.wanted) && !f.onPath(dir+"/System32") && f.Machine.Getenv("WINEPATH") == "":
		found.Add("unseen", "Windows' own PATH; WINEPATH can give it")
	}
}
