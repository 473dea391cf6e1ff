package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/parallel"
)

// Outcome is what happened in one stage.
type Outcome struct {
	Framework *Framework
	Stage     *Stage
	// Process is the process afterwards. It is nil only if a program cannot start.
	Process *loader.Process
	// Loads are those that succeeded, and Failed the one that ended the stage, or nil.
	Loads  []*loader.Load
	Failed *loader.Load
	// ByName says that the failed step asks for a library by a name that only the plan gives.
	ByName bool
	// Seldom says that all that failed is the search for a part that few programs need.
	Seldom bool
	// Rescue is what a program could do first to make a failed stage work.
	Rescue *Rescue
	// Blocker is the framework whose own import failed inside this stage, or nil.
	Blocker *Framework
	// NoVariant says that the framework ships no file for this CUDA version.
	NoVariant bool
	// SearchesWheels says that the framework looks in NVIDIA's wheels for Windows by itself.
	SearchesWheels bool

	// Followed is set for an import that was followed through its Python code, and
	// Preloaded lists its files that load only if that code preloads what they need.
	Followed  *Followed
	Preloaded []string
	// Unproved is a file of such an import that lacks a symbol, unless that code supplies it.
	Unproved string
	// Computed is a library that such an import may open, and that does not load.
	Computed *ComputedLoad

	// Driver is the CUDA driver, if the stage opened it.
	Driver *loader.Module
	// CuDNN is the dispatcher and then its parts, if the stage exercised them.
	CuDNN []*loader.Module
}

// Consequence says what the stage's failure would mean to the user. ID tells stages apart.
func (o *Outcome) Consequence() string {
	if o.Stage.When == Fallback {
		return o.Framework.Title + " will fall back to the CPU"
	}
	return o.Stage.Action + " will fail"
}

// Simulator plays plans on copies of one started process.
type Simulator struct {
	Inventory  *inventory.Inventory
	Frameworks []*Framework
	Host       *loader.Process

	imports        parallel.Memo[*Framework, imported]
	uses           parallel.Memo[*Framework, *processState]
	packages       parallel.Memo[*Framework, []string]
	bundles        parallel.Memo[string, bundle]
	wheelLibraries func() map[string][]string
}

// imported is a process in which one framework has been imported, and nothing else.
type imported struct {
	processState *processState
	outcomes     []*Outcome
}

// NewSimulator takes a started process. In it the driver's libraries are assumed
// where they are absent, so that a machine without them can be checked in full.
func NewSimulator(inv *inventory.Inventory, frameworks []*Framework, host *loader.Process) *Simulator {
	host.Assume = knowledge.ComesWithDriver
	t := &Simulator{Inventory: inv, Frameworks: frameworks, Host: host}
	t.wheelLibraries = sync.OnceValue(t.findWheelLibraries)
	return t
}

// processState is a process and what Python would remember about it.
type processState struct {
	*Simulator
	process *loader.Process
	// roots holds the modules that each framework opened. A framework that has
	// been imported has an entry.
	roots map[*Framework][]*loader.Module
}

func (t *Simulator) newState() *processState {
	return &processState{t, t.Host.Fork(), map[*Framework][]*loader.Module{}}
}

func (s *processState) fork() *processState {
	return &processState{s.Simulator, s.process.Fork(), maps.Clone(s.roots)}
}

func (t *Simulator) importAlone(f *Framework) imported {
	return t.imports.Get(f, func() imported {
		s := t.newState()
		outcomes := s.playImport(f)
		return imported{s, outcomes}
	})
}

// Play imports frameworks into one process, in order, and then tries each of
// their uses. A failed import ends it.
func (t *Simulator) Play(frameworks ...*Framework) []*Outcome {
	first := t.importAlone(frameworks[0])
	s := first.processState.fork()
	outcomes := slices.Clone(first.outcomes)
	for i, f := range frameworks[1:] {
		if !failed(outcomes) {
			s.playAsked(frameworks[i])
			outcomes = append(outcomes, s.playImport(f)...)
		}
	}
	if failed(outcomes) {
		return outcomes
	}
	for _, f := range frameworks {
		for _, stage := range f.laterStages() {
			outcomes = append(outcomes, s.playWithRescues(f, stage))
		}
	}
	return outcomes
}

// playAsked plays the submodules that the user named, for what they leave loaded.
func (s *processState) playAsked(f *Framework) {
	for _, stage := range f.laterStages() {
		if f.Asks(stage) {
			s.play(f, stage)
		}
	}
}

// PlayAfter plays one framework in a process where another has been imported
// and used for all that works.
func (t *Simulator) PlayAfter(first, second *Framework) []*Outcome {
	s := t.used(first).fork()
	outcomes := s.playImport(second)
	if failed(outcomes) {
		return outcomes
	}
	for _, stage := range second.laterStages() {
		outcomes = append(outcomes, s.fork().play(second, stage))
	}
	return outcomes
}

// Used returns a process in which a framework has been imported and used for
// all that works. Fork it before changing it.
func (t *Simulator) Used(f *Framework) *loader.Process { return t.used(f).process }

func (t *Simulator) used(f *Framework) *processState {
	return t.uses.Get(f, func() *processState {
		s := t.importAlone(f).processState.fork()
		for _, stage := range f.laterStages() {
			s.play(f, stage)
		}
		return s
	})
}

func failed(outcomes []*Outcome) bool {
	return slices.ContainsFunc(outcomes, func(o *Outcome) bool { return o.Failed != nil })
}

func (f *Framework) laterStages() []*Stage {
	return slices.DeleteFunc(slices.Clone(f.Stages), func(stage *Stage) bool {
		return stage.When == Import || !f.allows(stage.Versions) || (!f.UsesGPU() && !stage.CPU)
	})
}

func (s *processState) playImport(f *Framework) (outcomes []*Outcome) {
	if _, done := s.roots[f]; done {
		return nil
	}
	s.roots[f] = nil
	for _, stage := range f.Stages {
		if stage.When == Import && f.allows(stage.Versions) && !failed(outcomes) {
			outcomes = append(outcomes, s.play(f, stage))
		}
	}
	return outcomes
}

func (s *processState) playWithRescues(f *Framework, stage *Stage) *Outcome {
	outcome := s.fork().play(f, stage)
	for i := range stage.Rescues {
		if outcome.Failed == nil || outcome.Rescue != nil {
			break
		}
		rescued := s.fork()
		if rescued.play(f, &Stage{Steps: stage.Rescues[i].Steps}).Failed != nil {
			continue
		}
		if then := rescued.play(f, stage); then.Failed == nil || (then.Seldom && !outcome.Seldom) {
			outcome.Rescue = &stage.Rescues[i]
		}
	}
	return outcome
}

func (s *processState) play(f *Framework, stage *Stage) *Outcome {
	r := &stageRun{processState: s, framework: f, outcome: &Outcome{Framework: f, Stage: stage}}
	if f.Marker != "" && stage.When == Import {
		s.addBundled(s.process, f.Site+"/"+f.Marker, false)
	}
	if f.lost != "" {
		r.outcome.Failed = r.openPath(f.lost, loader.Mode{})
	}
	for i := 0; i < len(stage.Steps) && r.outcome.Failed == nil; i++ {
		step := &stage.Steps[i]
		r.outcome.Failed = r.run(step)
		r.outcome.ByName = r.outcome.Failed != nil && (step.Libraries != nil || step.Names != nil || step.Variant != nil)
	}
	if stage.followed != nil {
		r.playTrace(stage.followed)
	}
	r.outcome.Process = s.process.Fork()
	return r.outcome
}
