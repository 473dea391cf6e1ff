package experiment

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/trial"
)

func (e *experiment) crashFinding(f failure) *finding.Finding {
	found := &finding.Finding{Cause: cause.NativeCrash, Culprit: f.subject.Name}
	party := "in " + f.subject.String()
	wheel, frame := e.innermostWheel(f.now.Stack)
	if wheel != nil {
		party = "in " + rule.WheelName(wheel)
		found.Culprit = wheel.Name
		found.AskedBy = rule.ReleaseOf(wheel)
	}
	toReplace := found.Culprit
	if file := crashedFile(f.now.Crash); file != "" {
		found.Culprit = e.d.Machine.Tidy(file)
		party = e.crashedIn(f.now.Crash)
		if owner := e.d.Owner(found.Culprit); owner != nil {
			toReplace = owner.Name
			found.LackedBy = rule.ReleaseOf(owner.Wheel)
		}
		found.Add("file", found.Culprit)
	}
	found.Summary = f.now.Ending + " " + party
	if wheel != nil {
		found.Add("called", "at "+place(frame))
	}
	e.addWords(found, f)
	if feature := lackingFeature(f.now.Crash, e.d.Machine.Processor()); feature != "" {
		found.Summary += fmt.Sprintf(", which needs a processor with %s", feature)
		found.Advise("install a build of " + toReplace + " for older processors, or have the virtual machine pass " + feature + " on")
	} else if f.now.Ending == "SIGKILL" {
		found.Advise("give it more memory: the kernel and job schedulers end a process so when it has run out")
	} else {
		found.Advise("reinstall " + toReplace + " without the cache, or install the build of it that was made for the packages beside it")
	}
	return found
}

// locateCrash repeats a trial that has crashed, to learn where.
func (e *experiment) locateCrash(f failure) {
	if f.now.Result == trial.Crashed && f.now.Started {
		t := e.trialOf(f.attempt)
		t.LocateCrash = true
		f.now.Crash = e.run(t).Crash
	}
}

// crashedIn names the native file and its package, or returns "".
func (e *experiment) crashedIn(crash *trial.Crash) string {
	file := crashedFile(crash)
	if file == "" {
		return ""
	}
	if owner := e.d.Owner(e.d.Machine.Tidy(file)); owner != nil {
		return "in " + path.Base(file) + ", of " + owner.String()
	}
	return "in " + path.Base(file)
}

// crashedFile passes over the system's libraries, which abort, throw and copy memory on behalf of others.
func crashedFile(crash *trial.Crash) string {
	if crash == nil {
		return ""
	}
	system := []string{"libc.so", "libc-2", "libpthread", "libstdc++", "libgcc_s", "ld-linux", "ld-2"}
	for _, file := range crash.Files {
		begins := func(prefix string) bool { return strings.HasPrefix(path.Base(file), prefix) }
		if file != "" && !slices.ContainsFunc(system, begins) {
			return file
		}
	}
	return cmp.Or(crash.Files...)
}
