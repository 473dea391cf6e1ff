package propose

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
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// ReachDLL proposes the variables that could have a file found.
func ReachDLL(f *rule.Facts, file string) []finding.Remedy {
	dir := path.Dir(f.Machine.Tidy(file))
	remedies := []finding.Remedy{Edit(finding.VariableEdit{Name: "PATH", Prepend: []string{dir}})}
	for _, subject := range f.Subjects {
		// A wheel's folder holds one library, and the variable stands for a whole toolkit.
		if name, value := subject.VariableFor(dir); name != "" && !f.Holds(dir) {
			remedies = append(remedies, SetVariable(name, value))
		}
	}
	return remedies
}

// PreferDLL is prefer on Windows, where most folders of a search are not the user's to choose.
func PreferDLL(f *rule.Facts, found *finding.Finding, process *loader.Process, loaded string, source loader.Source, good string) {
	found.Propose(ReachDLL(f, good)...)
	found.Propose(DropEntry(f, process, loaded, source)...)
	if source.Setting == "" && source.Via != loader.ViaPath && f.Owner(loaded) == nil {
		found.Advise(fmt.Sprintf("move %s out of %s, where it was put by hand or by another program", path.Base(loaded), path.Dir(loaded)))
	}
}

// AddFolders proposes calls of os.add_dll_directory. It plays the framework with
// them, adding the folder of each DLL that is then missed.
func AddFolders(f *rule.Facts, x *rule.Failure, first string) finding.Remedy {
	const maxRounds = 16
	dirs := []string{first}
	onPath := []string(nil)
	works := false
	for range maxRounds {
		before := len(dirs) + len(onPath)
		simulator := f.Simulator.WithFolders(dirs, onPath)
		outcomes := simulator.Play(x.Framework)
		works = slices.ContainsFunc(outcomes, func(o *plan.Outcome) bool { return o.Stage == x.Stage && o.Failed == nil })
		for _, outcome := range outcomes {
			if outcome.Failed == nil || outcome.Failed.Failure().Kind != loader.MissingLibrary {
				continue
			}
			next := f.Examine(outcome, outcome.Failed.Problems)
			if len(next.Fits()) == 0 {
				continue
			}
			// NVRTC and cuDNN open their parts themselves, and so only from PATH.
			dir := path.Dir(next.Fits()[0])
			switch plain := windows.Of(outcome.Process).SearchedPath(next.Wanted); {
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
	return folderCalls(f, dirs, onPath, works)
}

// folderCalls writes lines that serve both in a program and in a .pth file.
func folderCalls(f *rule.Facts, dirs, onPath []string, simulated bool) finding.Remedy {
	remedy := finding.Remedy{
		Summary:   "run this in Python before the import, or keep it in " + f.Python.Site + "/dlls.pth",
		Simulated: simulated,
	}
	for _, dir := range dirs {
		remedy.Commands = append(remedy.Commands, shell.Command{
			Code: "import os; os.add_dll_directory(" + pythonString(f.Machine.Native(dir)) + ")",
		})
	}
	for _, dir := range onPath {
		remedy.Commands = append(remedy.Commands, shell.Command{
			Code: `import os; os.environ["PATH"] += ` + pythonString(";"+f.Machine.Native(dir)),
		})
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
