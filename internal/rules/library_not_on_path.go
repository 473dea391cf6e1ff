package rules

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/remedy"
)

var libraryNotOnPath = Rule{
	Cause: "library-not-on-path",
	Title: "a fitting library exists where this process does not look",
	Help: `The file is installed, but in a folder that the loader does not search for the library that needs it. NVIDIA's wheels are the usual case: only some frameworks know where pip puts them.

Slips are recognised too: a file named where a folder belongs, a literal ~, a misspelt variable, and a variable that a start-up file sets but does not export.

On Windows, Python 3.8 and later do not search PATH for the DLLs of an extension module or of ctypes, only the folders given to os.add_dll_directory. A DLL that opens another itself, as ONNX Runtime, cuDNN and NVRTC do, searches PATH and not those folders.

The fix adds that folder, for this environment only.`,
	Avoid:   "exporting the folder in ~/.bashrc, which breaks other environments, or copying libraries around",
	explain: explainNotOnPath,
}

func explainNotOnPath(f *Facts, x *failure) *finding.Finding {
	if x.Kind != loader.MissingLibrary || len(x.fits()) == 0 {
		return nil
	}
	if pkg, _ := f.RecordedOwner(x.wanted); pkg != nil && (!f.Holds(x.fits()[0]) || x.library() == nil) {
		return nil
	}
	var found *finding.Finding
	if f.OnWindows() && !windows.Of(x.Process).SearchedPath(x.wanted) {
		found = f.notSearched(x)
	} else {
		found = f.notOnPath(x.wanted, x.fits())
	}
	found.Evidence = slices.Insert(found.Evidence, 0, finding.Evidence{Label: labelNeeds, Text: f.needs(x)})
	// The environment's own copy outlasts whatever else the machine happens to have.
	if library := x.library(); library != nil && !f.Holds(x.fits()[0]) && remedy.UsesConda(f.Inventory, f.Owner(x.Module.Path)) {
		if change := remedy.InstallLibrary(f.Inventory, x.Framework, f.Owner(x.Module.Path), library, x.wanted, ""); change != nil {
			found.Propose(finding.Remedy{Packages: change})
		}
	}
	return found
}

func (f *Facts) notOnPath(name string, fits []string) *finding.Finding {
	good := fits[0]
	slips := f.Slips()
	holds := func(slip inventory.Slip) bool {
		return slices.ContainsFunc(fits, func(file string) bool { return f.Machine.SameFile(slip.Dir+"/"+name, file) })
	}
	found := &finding.Finding{Summary: name + " is installed where the loader does not look", Culprit: name, Root: f.PathVariable()}
	if f.OnWindows() {
		found.Avoid = "copying DLLs into System32 or a toolkit's folder, where they outlive their release"
	}
	// LIBRARY_PATH is often set for a compiler's sake, so it counts only as a last resort.
	if i := slices.IndexFunc(slips, holds); i >= 0 && (!f.Holds(good) || !strings.Contains(slips[i].Mistake, " LIBRARY_PATH,")) {
		good = slips[i].Dir + "/" + name
		found.Add(labelFound, f.describe(good))
		found.Add("slip", slips[i].Mistake)
		change := finding.VariableEdit{Name: f.PathVariable(), Prepend: []string{slips[i].Dir}}
		if slips[i].Entry != "" {
			change.Drop = []string{slips[i].Entry}
		}
		found.Propose(edit(change))
		return found
	}
	found.Add(labelFound, f.describe(good))
	if f.SetByScript[inventory.LibraryPath] != nil {
		found.Add("slip", "the program sets "+inventory.LibraryPath+origin.InScript(f.Machine, f.Script, inventory.LibraryPath)+", but the loader reads it only when a process starts")
	}
	if link := f.splitSiteLink(good); link != nil {
		found.Add("slip", "this environment has separate lib and lib64 folders, so NVIDIA's wheels are not beside the framework")
		found.Propose(finding.Remedy{Summary: "link NVIDIA's wheels beside the framework", Link: link})
	}
	for _, file := range fits[:min(len(fits), 2)] {
		found.Propose(f.reach(file)[0])
	}
	found.Propose(f.reach(good)[1:]...)
	return found
}

// splitSiteLink mends a venv whose pure wheels went to lib and the rest to lib64.
func (f *Facts) splitSiteLink(file string) *finding.Link {
	site, _, inWheel := strings.Cut(file, "/nvidia/")
	other := strings.Replace(site, f.Prefix+"/lib/", f.Prefix+"/lib64/", 1)
	if !inWheel || f.OnWindows() || !f.Machine.IsDir(other) || f.Machine.Exists(other+"/nvidia") {
		return nil
	}
	return &finding.Link{Path: other + "/nvidia", Target: site + "/nvidia"}
}
