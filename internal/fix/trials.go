package fix

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/trial"
)

// Trials makes the real imports of one run, and makes none twice while the files stay the same.
// The zero value is ready to use, and has to be closed.
type Trials struct {
	runner *trial.Runner
	known  map[trialKey]*trial.Outcome
}

type trialKey struct{ module, variables string }

func keyOf(d *diagnose.Diagnosis, module string) trialKey {
	return trialKey{module, strings.Join(d.Machine.Environ(), "\x00")}
}

// Close removes what the trials have left.
func (t *Trials) Close() {
	if t.runner != nil {
		t.runner.Close()
	}
}

// Runner returns the one that makes these trials, and has the bytecode that they compiled.
func (t *Trials) Runner() (_ *trial.Runner, err error) {
	if t.runner == nil {
		t.runner, err = trial.Open()
	}
	return t.runner, err
}

// Suspicious really imports the subjects, and returns the failures that a setting may be behind:
// those that looking does not predict, and all of them if a package from elsewhere hides one of the environment's.
func (t *Trials) Suspicious(ctx context.Context, d *diagnose.Diagnosis) (map[string]*trial.Outcome, error) {
	outcomes, err := t.ImportEach(ctx, d, Subjects(d))
	maps.DeleteFunc(outcomes, func(module string, outcome *trial.Outcome) bool {
		return !outcome.Failed() || (!ShouldImport(d, module) && !hasHiddenWheel(d))
	})
	return outcomes, err
}

func hasHiddenWheel(d *diagnose.Diagnosis) bool {
	return slices.ContainsFunc(d.Python.Distributions, func(wheel *python.Distribution) bool {
		return wheel.Site == d.Python.Site && d.Python.Distribution(wheel.Name).Site != wheel.Site
	})
}

// Settle drops a diagnosis's questions about the imports that have been seen to work.
func (t *Trials) Settle(d *diagnose.Diagnosis) {
	if d.Options.Tried != nil {
		return
	}
	tried := &diagnose.Tried{Machine: d.Machine}
	for _, followed := range d.Followed {
		if outcome := t.known[keyOf(d, followed.Subject.Module)]; outcome != nil && outcome.Result == trial.Passed {
			tried.Imported = append(tried.Imported, followed.Framework.Name)
		}
	}
	if tried.Imported != nil {
		d.Accept(tried)
	}
}

// TrialOf returns a trial that starts as the diagnosed Python does, and has no step yet.
func TrialOf(d *diagnose.Diagnosis) trial.Trial {
	return trial.Trial{Machine: d.Machine, Program: d.Target.Host, Folder: d.Folder}
}

// ImportEach imports modules in the environment as it is.
func (t *Trials) ImportEach(ctx context.Context, d *diagnose.Diagnosis, modules []string) (map[string]*trial.Outcome, error) {
	unknown := slices.DeleteFunc(slices.Clone(modules), func(module string) bool { return t.known[keyOf(d, module)] != nil })
	outcomes, err := t.Run(ctx, TrialOf(d), Processes(d, unknown))
	if err != nil {
		return nil, err
	}
	t.note(d, outcomes)
	for _, module := range modules {
		outcomes[module] = t.known[keyOf(d, module)]
	}
	return outcomes, nil
}

func (t *Trials) note(d *diagnose.Diagnosis, outcomes map[string]*trial.Outcome) {
	if t.known == nil {
		t.known = map[trialKey]*trial.Outcome{}
	}
	for module, outcome := range outcomes {
		t.known[keyOf(d, module)] = outcome
	}
}

// Processes gives each module a process of its own, since one can load what another lacks. Those that the user put in an order share one.
func Processes(d *diagnose.Diagnosis, modules []string) (processes [][]string) {
	if len(d.Options.Imports) > 1 && len(modules) > 0 {
		return [][]string{modules}
	}
	return slices.Collect(slices.Chunk(modules, 1))
}

// Run imports each list of modules in one process, and the lists side by side.
func (t *Trials) Run(ctx context.Context, base trial.Trial, processes [][]string) (map[string]*trial.Outcome, error) {
	if len(processes) > 0 {
		if _, err := t.Runner(); err != nil {
			return nil, err
		}
	}
	results := make([][]*trial.Outcome, len(processes))
	failures := make([]error, len(processes))
	parallel.Each(len(processes), func(i int) { results[i], failures[i] = t.inOrder(ctx, base, processes[i]) })
	outcomes := map[string]*trial.Outcome{}
	for i, modules := range processes {
		if failures[i] != nil {
			return nil, failures[i]
		}
		for j, module := range modules {
			outcomes[module] = results[i][j]
		}
	}
	return outcomes, nil
}

// inOrder goes on in a new process after a failure. A module that fails after others is given the chance to be first.
func (t *Trials) inOrder(ctx context.Context, base trial.Trial, modules []string) (outcomes []*trial.Outcome, err error) {
	for len(outcomes) < len(modules) {
		base.Imports = modules[len(outcomes):]
		outcome, err := t.runner.Run(ctx, base)
		if err != nil {
			return nil, err
		}
		for range min(outcome.Imported, len(base.Imports)) {
			outcomes = append(outcomes, &trial.Outcome{Result: trial.Passed})
		}
		if outcome.Imported == 0 {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, nil
}

// Subjects lists the modules that a diagnosis is about, and that its Python could be asked to import.
func Subjects(d *diagnose.Diagnosis) (modules []string) {
	if d.Target.Kind != diagnose.Environment || d.Python == nil || d.Simulator == nil {
		return nil
	}
	add := func(module string) {
		if module != "" && !slices.Contains(modules, module) {
			modules = append(modules, module)
		}
	}
	for _, followed := range d.Followed {
		add(followed.Subject.Module)
	}
	for _, module := range d.Absent {
		if slices.Contains(d.Options.Imports, module) {
			add(module)
		}
	}
	for _, o := range d.Outcomes {
		if slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error && f.Fails(o.ID()) }) {
			add(trialName(d, o))
		}
	}
	return modules
}

// stagesOf returns the outcomes that make up a module's import.
func stagesOf(d *diagnose.Diagnosis, module string) []*plan.Outcome {
	return slices.DeleteFunc(slices.Clone(d.Outcomes), func(o *plan.Outcome) bool {
		return trialName(d, o) != module && (o.Followed == nil || o.Followed.Subject.Module != module)
	})
}

// ShouldImport reports whether a module is predicted to import here, where there may be no driver.
func ShouldImport(d *diagnose.Diagnosis, module string) bool {
	raises := slices.ContainsFunc(d.Followed, func(followed *plan.Followed) bool {
		return followed.Subject.Module == module && followed.Trace != nil && followed.Trace.Fault != nil
	})
	fails := func(o *plan.Outcome) bool { return !works(d, o) }
	return !raises && !slices.Contains(d.Absent, module) && !slices.ContainsFunc(stagesOf(d, module), fails)
}

// Disproves reports whether a finding is only about imports that really work.
func Disproves(imported map[string]*trial.Outcome, d *diagnose.Diagnosis, found *finding.Finding) bool {
	works := func(stage finding.Stage) bool {
		return slices.ContainsFunc(d.Followed, func(followed *plan.Followed) bool {
			outcome := imported[followed.Subject.Module]
			raises := followed.Trace != nil && followed.Trace.Fault != nil
			return followed.ID() == stage && raises && outcome != nil && outcome.Result == trial.Passed
		})
	}
	return len(found.Stages) > 0 && !slices.ContainsFunc(found.Stages, func(stage finding.Stage) bool { return !works(stage) })
}
