package loading

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// FilePermission finds that a library or its folder is closed to this user.
var FilePermission = rule.Rule{
	Cause:   cause.FilePermission,
	Explain: explainPermission,
	Check:   checkSites,
}

func explainPermission(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.MissingLibrary {
		return nil
	}
	for candidate := range x.Process.Search(x.Name, x.Module) {
		// Search paths often name a closed folder that has nothing to do with it.
		visible := f.Machine.Exists(candidate.Path)
		if candidate.Outcome == loader.Denied && (visible || f.Holds(candidate.Path) || candidate.Source.Via == loader.ViaPath ||
			(candidate.Source.Setting != "" && len(x.Copies()) == 0)) {
			found := closedPath(f, candidate.Path)
			found.NeedsFirst(f.DescribeNeed(x))
			return found
		}
	}
	return nil
}

// closedPath finds the element of a path that keeps the user out.
func closedPath(f *rule.Facts, name string) *finding.Finding {
	barrier := f.Machine.Barrier(name)
	info, _ := f.Machine.Stat(barrier)
	found := &finding.Finding{Summary: "this user may not read " + barrier, Culprit: barrier, Damage: true}
	found.Add("mode", fmt.Sprintf("%s, owned by user %d and group %d; this is user %d",
		info.Mode.Perm(), info.UID, info.GID, f.Machine.UID))
	if barrier == "/root" || path.Dir(barrier) == "/home" {
		found.Avoid = "opening that home folder to everyone"
		found.Advise("it lies in somebody's home folder: use a copy of your own, or have it installed in a shared place")
		return found
	}
	command := []string{"chmod", "a+rX", barrier}
	if info.UID != f.Machine.UID {
		command = slices.Insert(command, 0, "sudo")
	}
	found.Advise("have its owner grant access", shell.Run(command...))
	return found
}

// checkSites reports a program that may not be run, and package folders that
// Python would skip without a word.
func checkSites(f *rule.Facts) (findings []finding.Finding) {
	if f.Simulator != nil && f.Simulator.Host.Program.Path != loader.BareProgram && !f.Machine.IsExecutable(f.Simulator.Host.Program.Path) {
		program := f.Simulator.Host.Program.Path
		found := finding.Finding{
			Severity: finding.Error,
			Culprit:  program,
			Summary:  "starting " + path.Base(program) + " will fail: it is not marked as executable",
		}
		found.Advise("mark it so", shell.Run("chmod", "+x", program))
		return []finding.Finding{found}
	}
	if f.Python == nil {
		return nil
	}
	for _, site := range f.Python.Unlistable {
		if errors.Is(site, syscall.EACCES) && !errors.Is(site, machine.ErrUndetermined) && f.Holds(site.Path) {
			found := closedPath(f, site.Path)
			found.Severity = finding.Error
			found.Summary = "importing anything from " + site.Path + " will fail: " + found.Summary
			findings = append(findings, *found)
		}
	}
	return findings
}
