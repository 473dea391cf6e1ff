package diagnose

import "github.com/culprit/culprit/internal/machine"

// WithOtherFiles is Again for a machine whose Python files differ, so that no import's trace holds for it.
func (d *Diagnosis) WithOtherFiles(m *machine.Machine, options Options) (*Diagnosis, error) {
	options.traces = d.Options.traces.ForOtherFiles(d.Machine)
	return d.Again(m, options)
}
