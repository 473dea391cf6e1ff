package diagnose

import (
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// Observed is what was seen of a real process. The machine and the target say
// how it was started.
type Observed struct {
	// Imports are the covered modules that it imported, in order. If they are
	// not known, the mapped files stand in for them.
	Imports []string
	// Mapped lists its files, roughly in the order of loading.
	Mapped []string
	// Failed is the library or extension module that it could not open, or "".
	Failed string
	// Script is its main Python file, and Set the variables that it changed.
	Script string
	Set    map[string]*string

	// adopt starts the model from the mapped files rather than from nothing.
	adopt bool
}

// RunObserved diagnoses a process that was seen. The model alone comes first,
// because it knows why each file was chosen. If it finds no error, or trusting
// the model is not enough, the files that were really loaded are put in first:
// that shows clashes with libraries that no plan covers, and clears a fault
// that the program itself worked around.
func RunObserved(m *machine.Machine, cache *loader.Cache, target Target, options Options, seen Observed, failed bool) (*Diagnosis, error) {
	options.Observed = &seen
	modelled, err := Run(m, cache, target, options)
	if err != nil || seen.Mapped == nil || (!failed && !modelled.hasFault()) {
		return modelled, err
	}
	adopting := seen
	adopting.adopt = true
	options.Observed = &adopting
	actual, err := Run(m, cache, target, options)
	if err != nil {
		return nil, err
	}
	confirmed := func(found finding.Finding) bool {
		return slices.ContainsFunc(actual.Findings, func(other finding.Finding) bool {
			return other.Severity == finding.Error && m.Real(other.Culprit) == m.Real(found.Culprit)
		})
	}
	if modelled.Has(finding.Error) && confirmed(modelled.Findings[0]) {
		return modelled, nil
	}
	// A failed import leaves nothing mapped that could confirm it or clear it.
	if failed && modelled.Has(finding.Error) && !actual.Has(finding.Error) && seen.Failed != "" {
		return modelled, nil
	}
	return actual, nil
}

func (d *Diagnosis) hasFault() bool {
	return slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity != finding.Note && !f.Cause.Is(cause.NoFault) })
}

// observedEnv lays a script's own variables over the machine, except those that
// the loader read before the script began.
func observedEnv(m *machine.Machine, seen *Observed) *machine.Machine {
	late := maps.Clone(seen.Set)
	maps.DeleteFunc(late, func(name string, _ *string) bool {
		return strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "PYTHON") || name == "GLIBC_TUNABLES"
	})
	return m.WithEnv(late)
}

// chooseObserved takes what the process imported, and the file that it failed on.
func (d *Diagnosis) chooseObserved() {
	t := d.Simulator
	seen := d.Options.Observed
	imports := seen.Imports
	if imports == nil {
		imports = t.Imported(seen.Mapped)
	}
	for _, name := range imports {
		// Packages import others by themselves, which is no sign that the user needs them.
		if f := t.ForImport(name); f != nil && !slices.Contains(d.Subjects, f) {
			f.Wanted = !f.Incidental && !f.CPUIsCommon
			d.Subjects = append(d.Subjects, f)
		}
	}
	if len(d.Subjects) > 1 && !seen.adopt {
		d.Sequence = t.Play(d.Subjects...)
	}
	if seen.Failed != "" {
		d.Subjects = append(d.Subjects, t.ForFile(seen.Failed, true))
	}
	for _, name := range seen.Mapped {
		if stale, replaced := strings.CutSuffix(name, " (deleted)"); replaced && python.IsLibraryName(stale) && d.Holds(stale) {
			d.Ask(stale+" has been replaced since the process loaded it", "restart the process")
			break
		}
	}
}
