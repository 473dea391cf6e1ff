package rules

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// onPath reports whether PATH lists a folder.
func (f *Facts) onPath(dir string) bool {
	return slices.ContainsFunc(f.Machine.PathList("PATH"), func(entry string) bool { return f.Machine.SameFile(entry, dir) })
}

// reachDLL proposes the variables that could have a file found.
func (f *Facts) reachDLL(file string) []finding.Remedy {
	dir := path.Dir(f.Machine.Tidy(file))
	remedies := []finding.Remedy{edit(finding.VariableEdit{Name: "PATH", Prepend: []string{dir}})}
	for _, subject := range f.Subjects {
		// A wheel's folder holds one library, and the variable stands for a whole toolkit.
		if name, value := subject.VariableFor(dir); name != "" && !f.Holds(dir) {
			remedies = append(remedies, setVariable(name, value))
		}
	}
	return remedies
}

// preferDLL is prefer on Windows, where most folders of a search are not the user's to choose.
func (f *Facts) preferDLL(found *finding.Finding, process *loader.Process, loaded string, source loader.Source, good string) {
	found.Propose(f.reachDLL(good)...)
	found.Propose(f.dropEntry(process, loaded, source)...)
	if source.Setting == "" && source.Via != loader.ViaPath && f.Owner(loaded) == nil {
		found.Advise(fmt.Sprintf("move %s out of %s, where it was put by hand or by another program", path.Base(loaded), path.Dir(loaded)))
	}
}

// notSearched explains a DLL that an extension module cannot get from any folder
// that Python 3.8 and later search.
func (f *Facts) notSearched(x *failure) *finding.Finding {
	good := x.fits()[0]
	found := &finding.Finding{Summary: x.wanted + " is installed where Python does not look", Culprit: x.wanted, Root: "add_dll_directory"}
	found.Avoid = "adding the folder to PATH, which Python has not searched for this since 3.8, or copying DLLs around"
	if i := slices.IndexFunc(x.fits(), func(file string) bool { return f.onPath(path.Dir(file)) }); i >= 0 {
		good = x.fits()[i]
		found.Summary = x.wanted + " is on PATH, which Python has not searched for this since 3.8"
	}
	found.Add(labelFound, f.describe(good))
	found.Propose(f.reachDLL(good)[1:]...)
	found.Propose(f.addFolders(x, path.Dir(good)))
	return found
}

// addFolders proposes calls of os.add_dll_directory. It plays the framework with
// them, adding the folder of each DLL that is then missed.
func (f *Facts) addFolders(x *failure, first string) finding.Remedy {
	const maxRounds = 16
	dirs := []string{first}
	onPath := []string(nil)
	works := false
	for range maxRounds {
		before := len(dirs) + len(onPath)
		theatre := f.Theatre.WithFolders(dirs, onPath)
		outcomes := theatre.Play(x.Framework)
		works = slices.ContainsFunc(outcomes, func(o *plan.Outcome) bool { return o.Stage == x.Stage && o.Failed == nil })
		for _, outcome := range outcomes {
			if outcome.Failed == nil || outcome.Failed.Failure().Kind != loader.MissingLibrary {
				continue
			}
			next := f.examine(outcome, outcome.Failed.Problems)
			if len(next.fits()) == 0 {
				continue
			}
			// NVRTC and cuDNN open their parts themselves, and so only from PATH.
			switch dir, plain := path.Dir(next.fits()[0]), windows.Of(outcome.Process).SearchedPath(next.wanted); {
			case plain && !slices.Contains(onPath, dir):
				onPath = append(onPath, dir)
			case !plain && !slices.Contains(dirs, dir):
				dirs = append(dirs, dir)
			}
		}
		if len(dirs)+len(onPath) == before {
			break
		}
	}
	return f.folderCalls(dirs, onPath, works)
}

// folderCalls writes lines that serve both in a program and in a .pth file.
func (f *Facts) folderCalls(dirs, onPath []string, simulated bool) finding.Remedy {
	remedy := finding.Remedy{Summary: "run this in Python before the import, or keep it in " + f.Python.Site + "/dlls.pth", Simulated: simulated}
	for _, dir := range dirs {
		remedy.Commands = append(remedy.Commands, shell.Command{Code: "import os; os.add_dll_directory(" + pythonString(f.Machine.Native(dir)) + ")"})
	}
	for _, dir := range onPath {
		remedy.Commands = append(remedy.Commands, shell.Command{Code: `import os; os.environ["PATH"] += ` + pythonString(";"+f.Machine.Native(dir))})
	}
	return remedy
}

// pythonString keeps to ASCII, since Python reads a .pth file in the locale's encoding.
func pythonString(text string) string {
	quoted := strconv.QuoteToASCII(text)
	if strings.ReplaceAll(quoted, `\\`, `\`) == `"`+text+`"` && !strings.HasSuffix(text, `\`) {
		return `r"` + text + `"`
	}
	return quoted
}

// reachInstalled completes the installation of a wheel, whose folder nothing on Windows searches by itself.
func (f *Facts) reachInstalled(x *failure, found *finding.Finding, remedy *finding.Remedy) {
	if !f.OnWindows() || remedy.Packages == nil || remedy.Packages.Conda || x.library() == nil || x.library().Dir == "" || x.SearchesWheels {
		return
	}
	dir := f.installDir(x, remedy.Packages)
	switch {
	case !windows.Of(x.Process).SearchedPath(x.wanted):
		found.Add("then", "Python does not search a wheel's folder by itself; check again for the lines that add it")
	case !f.onPath(dir):
		remedy.Variables = []finding.VariableEdit{{Name: "PATH", Prepend: []string{dir}}}
	}
}

// forOtherCUDA recognises the folders of cuDNN's installer, which has one for each toolkit.
func forOtherCUDA(file string, cuda version.Version) bool {
	_, below, inside := strings.Cut(file, "/NVIDIA/CUDNN/")
	_, toolkit, _ := strings.Cut(below, "/bin/")
	major := version.Version(toolkit).Major()
	return inside && cuda != "" && major != 0 && major != cuda.Major()
}
