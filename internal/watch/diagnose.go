package watch

import (
	"bytes"
	"cmp"
	"runtime"
	"slices"
	"syscall"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
)

// maxExamined bounds how many processes of each sort are diagnosed.
const maxExamined = 4

// Interrupted reports whether someone ended the command on purpose.
func (r *Result) Interrupted() bool {
	const windowsCtrlC = 0xC000013A
	deliberate := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE}
	return uint32(r.Status) == windowsCtrlC || slices.Contains(deliberate, r.Signal)
}

// diagnose returns the diagnosis of the first process that has a fault, or nil.
// The machine is as the command saw it, and program is the command's own.
func (r *Result) diagnose(m *machine.Machine, program string, logged *logs.Explanation) *diagnose.Diagnosis {
	// The model has no answer for macOS's own files.
	if r.Interrupted() || runtime.GOOS == "darwin" {
		return nil
	}
	cache := new(loader.Cache)
	var doubtful *diagnose.Diagnosis
	for _, s := range r.Sightings[:min(len(r.Sightings), maxExamined)] {
		seen := m.As(&s.Process)
		target, err := diagnose.Resolve(seen, cache, s.Program, "")
		if err != nil {
			continue
		}
		failed := s.Failed != "" || (r.Status != 0 && s.mayBeLoadFailure())
		d, err := diagnose.RunObserved(seen, cache, target, diagnose.Options{}, s.Observed, failed)
		if err != nil {
			continue
		}
		if !failed {
			d.Findings = fallbacks(d, s)
		}
		if d.Has(finding.Error) {
			return d
		}
		if failed && s.Failed == "" && d.Has(finding.Warning) && r.mentionsGPU() {
			doubtful = cmp.Or(doubtful, d)
		}
	}
	if r.Status == 0 {
		return nil
	}
	if d := r.diagnoseUnseen(m, cache, program); d != nil {
		return d
	}
	return cmp.Or(r.diagnoseUnhooked(m, cache, logged), doubtful)
}

// diagnoseUnseen asks the model about native programs, since one that cannot start is gone before it can be seen.
func (r *Result) diagnoseUnseen(m *machine.Machine, cache *loader.Cache, program string) *diagnose.Diagnosis {
	for _, name := range append(r.FailedPrograms(), program) {
		target, err := diagnose.Resolve(m, cache, name, "")
		if err != nil || (target.Kind == diagnose.Environment && (r.Sightings != nil || name == program)) {
			continue
		}
		if target.Kind == diagnose.JuliaProject && !r.mayBeJuliaLoadFailure() {
			continue
		}
		d, err := diagnose.Run(m, cache, target, diagnose.Options{})
		if err != nil || !d.Has(finding.Error) {
			continue
		}
		if d.Simulator == nil || loaderStatus(r.Status) != "" || d.Subjects[0].UsesGPU() || len(d.Findings[0].Breaks) > 0 {
			return d
		}
	}
	return nil
}

// mayBeLoadFailure is false for an exception that is plainly the program's own.
func (s *Sighting) mayBeLoadFailure() bool {
	return !slices.Contains([]string{
		"NameError", "TypeError", "KeyError", "IndexError", "ZeroDivisionError", "SyntaxError", "FileNotFoundError", "KeyboardInterrupt",
	}, s.Error)
}

// mentionsGPU gives error output that could not be read the benefit of the doubt.
func (r *Result) mentionsGPU() bool {
	text := bytes.ToLower(r.Errors)
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return len(text) == 0 || slices.ContainsFunc([]string{"cuda", "nvidia", "gpu"}, mentions)
}

// fallbacks keeps, for a process that did not fail to load, only the errors that
// would have left it on the CPU without a word.
func fallbacks(d *diagnose.Diagnosis, s *Sighting) []finding.Finding {
	return slices.DeleteFunc(d.Findings, func(found finding.Finding) bool {
		silent := d.BreaksAt(found, plan.Fallback)
		return found.Severity != finding.Error || (!silent && (found.Breaks != nil || s.UsedGPU() || len(d.Subjects) == 0))
	})
}
