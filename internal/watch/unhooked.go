package watch

import (
	"cmp"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/logs"
	"github.com/culprit/culprit/internal/machine"
)

// diagnoseUnhooked asks the model about the Pythons that could not report for
// themselves. A fault counts if the error output bears it out, or is not there to tell.
func (r *Result) diagnoseUnhooked(m *machine.Machine, cache *loader.Cache, e *logs.Explanation) *diagnose.Diagnosis {
	suspects := r.unhooked
	if e == nil && len(r.Errors) > 0 {
		return nil
	}
	if e != nil && e.Prefix != "" && suspects == nil && r.Sightings == nil {
		suspects = []Launch{{cmp.Or(python.In(m, m.FromNative(e.Prefix)), e.Prefix+"/bin/python"), m}}
	}
	for _, l := range suspects[:min(len(suspects), maxExamined)] {
		seen := m.As(&machine.Process{Env: l.Machine.Env(), Cwd: l.Machine.Cwd, Args: l.Machine.Args, Limits: l.Machine.Limits})
		target, err := diagnose.Resolve(seen, cache, l.Program, "")
		if err != nil {
			continue
		}
		d, err := diagnose.Run(seen, cache, target, diagnose.Options{})
		switch {
		case err != nil || !d.Has(finding.Error):
		case e == nil:
			d.Ask("whether this is why the command failed, since neither its imports nor its error output were seen", settleByOutput)
			return d
		case d.Reproduce(e):
			return d
		}
	}
	return nil
}
