package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
)

// An import that package imports has followed is played as a stage like any
// other. Where it enters a framework that has a plan, the plan's own import
// is played first, since that knows the preloads that the trace cannot.

// Followed is one import of a framework, or a script, with its trace.
type Followed struct {
	Framework *Framework
	Subject   imports.Subject
	// Trace is nil if a snapshot does not hold it.
	Trace *imports.Trace
}

// Action names the import, as the subject of "... will fail".
func (f *Followed) Action() string {
	if f.Subject.Script != "" {
		return "starting " + path.Base(f.Subject.Script)
	}
	return "`import " + f.Subject.Module + "`"
}

// Enters reports whether the import is sure to import a framework.
func (f *Followed) Enters(framework *Framework) bool {
	return f.Trace != nil && slices.ContainsFunc(f.Trace.Steps, func(step imports.Step) bool {
		return step.Kind == imports.EnterPackage && step.Module == framework.Name && step.Required
	})
}

// Requires reports whether the import cannot do without an extension module.
func (f *Followed) Requires(file string) bool {
	requires := func(step imports.Step) bool { return step.File == file && step.Required }
	return f != nil && f.Trace != nil && slices.ContainsFunc(f.Trace.Steps, requires)
}

// DoesWithout reports whether a followed import reaches a module only through files that it need not load.
func (o *Outcome) DoesWithout(module *loader.Module) bool {
	return o.Followed != nil && o.Followed.Trace != nil && !slices.ContainsFunc(o.Loads, func(load *loader.Load) bool {
		return o.Followed.Requires(load.Root.Path) && slices.Contains(load.Root.Closure(), module)
	})
}

// ForPackage makes the subject for an import that no plan covers. Its wheel may be nil.
func ForPackage(module string, wheel *python.Distribution) *Framework {
	f := &Framework{Plan: &Plan{Name: module, Title: module}}
	f.setWheel(wheel)
	return f
}

// NewLoader returns a loader for package imports, with a process of its own.
func (t *Simulator) NewLoader() imports.Loader {
	return &traceLoader{Simulator: t}
}

type traceLoader struct {
	*Simulator
	player *tracePlayer
	played int
}

func (l *traceLoader) Loads(steps []imports.Step) bool {
	last := steps[len(steps)-1]
	if l.planFor(last.Module) != nil {
		return true
	}
	if l.player == nil {
		f := ForPackage("", nil)
		s := l.newState()
		s.roots[f] = nil
		l.player = &tracePlayer{
			stageRun: &stageRun{processState: s, framework: f, outcome: &Outcome{Framework: f, Stage: &Stage{When: Import}}},
		}
	}
	var failed *loader.Load
	for _, step := range steps[l.played:] {
		failed = l.player.play(step)
	}
	l.played = len(steps)
	// This process holds the files of all subjects at once, so its size says nothing about one import.
	// A memory limit is judged when each trace is played alone.
	return failed == nil || failed.Failure().Kind == loader.AddressSpace
}

// planFor returns the framework with a plan that a module belongs to, or nil.
func (t *Simulator) planFor(module string) *Framework {
	for _, f := range t.Frameworks {
		if module == f.Name || strings.HasPrefix(module, f.Name+".") {
			return f
		}
	}
	return nil
}

// Stage returns the import as one to play.
func (f *Followed) Stage() *Stage {
	return &Stage{When: Import, Action: f.Action(), Module: f.Subject.Module, followed: f}
}

// PlayFollowed plays what a framework's plan leaves out of one of its imports.
func (t *Simulator) PlayFollowed(followed *Followed) *Outcome {
	return t.importAlone(followed.Framework).processState.fork().play(followed.Framework, followed.Stage())
}

func (r *stageRun) playTrace(followed *Followed) {
	r.outcome.Followed = followed
	trace := followed.Trace
	if trace == nil {
		trace = r.guessTrace(followed.Subject.Module)
	}
	player := &tracePlayer{stageRun: r}
	player.playAll(trace)
	// Whoever names a package that is only a folder of extension modules, as PyQt5 is, goes on to import some.
	// Which is unknown, so they cannot fail the import, but what they leave loaded matters to the next one.
	named := followed.Subject.Module != "" && r.framework.Wanted && r.framework.Marker == ""
	if named && trace.Modules == 1 && trace.Fault == nil && r.outcome.Loads == nil {
		for _, step := range r.guessTrace(followed.Subject.Module).Steps {
			player.play(step)
		}
	}
}

// guessTrace stands in for a trace that is lacking: it opens the extension modules nearest to the top of the package.
func (t *Simulator) guessTrace(module string) *imports.Trace {
	py := t.Inventory.Python
	trace := new(imports.Trace)
	for _, pattern := range []string{".*", "/*.", "/*/*."} {
		for _, name := range py.Find(strings.ReplaceAll(module, ".", "/") + pattern + py.Ending()) {
			file := t.Inventory.Open(name)
			if file == nil || !py.Accepts(name, t.Host.Runtime.Arch) || (file.Contents != nil && !python.IsExtension(name, file)) {
				continue
			}
			if base := t.baseOf(name, file); base != nil {
				trace.Steps = append(trace.Steps, imports.Step{Kind: imports.EnterPackage, Module: base.Name, Required: true})
			}
			trace.Steps = append(trace.Steps, imports.Step{Kind: imports.LoadExtension, Module: module, File: name, Required: true})
		}
		if trace.Steps != nil {
			break
		}
	}
	return trace
}

type tracePlayer struct {
	*stageRun
	// preloaders lists the top-level packages that have run code that may open libraries unseen.
	preloaders []string
	// plannedPreloaders have a plan, which knows what they open of other wheels, but not all that they open of their own.
	plannedPreloaders []string
}

func (p *tracePlayer) mayPreloadFor(step imports.Step) bool {
	top, _, _ := strings.Cut(step.Module, ".")
	file := p.Inventory.Open(step.File)
	// What an extension lacks of its framework, no preload supplies.
	return slices.Contains(p.preloaders, top) && file != nil && p.baseOf(step.File, file) == nil
}

func (p *tracePlayer) playAll(trace *imports.Trace) {
	for _, step := range trace.Steps {
		// The code caught this failure, and then raised for it.
		fatal := trace.Fault != nil && trace.Fault.Kind == imports.NativeFailure && trace.Fault.File == step.File
		failed := p.play(step)
		if failed == nil || (!step.Required && !fatal) {
			continue
		}
		// Unseen code of its own package may have opened, for all to use, what defines the symbol.
		if problem := failed.Failure(); problem.Kind == loader.UndefinedSymbol && problem.Provider == nil && p.mayPreloadFor(step) {
			p.outcome.Unproved = step.File
			return
		}
		p.outcome.Failed = failed
		if step.Kind == imports.EnterPackage {
			p.outcome.Blocker = p.planFor(step.Module)
		}
		return
	}
}

func (p *tracePlayer) play(step imports.Step) *loader.Load {
	planned := p.planFor(step.Module)
	switch {
	case step.Kind == imports.EnterPackage && planned != nil && planned.Name == step.Module && !planned.OnRequest:
		return p.importOther(planned.Name)
	case step.Kind == imports.LoadExtension:
		return p.openFollowed(step.File, p.process.Program, loader.Mode{})
	case planned != nil:
		if step.Kind == imports.LoadLibrary || step.Kind == imports.LoadUnknown {
			p.plannedPreloaders = append(p.plannedPreloaders, planned.Name)
		}
	case step.Kind == imports.LoadLibrary:
		return p.openFollowed(step.File, p.caller(new(Step)), loader.Mode{Global: step.Global})
	case step.Kind == imports.LoadUnknown:
		top, _, _ := strings.Cut(step.Module, ".")
		p.preloaders = append(p.preloaders, top)
	case step.Kind == imports.AddDLLFolder && p.Inventory.OnWindows():
		windows.Of(p.process).AddFolder(step.File)
	}
	return nil
}

// openFollowed opens a file. After code that may preload libraries, one that
// the environment holds is taken to have been preloaded.
func (p *tracePlayer) openFollowed(name string, caller *loader.Module, mode loader.Mode) *loader.Load {
	p.addBundled(p.process, name, p.guesses(name))
	load := p.process.Open(name, caller, mode)
	if load.Failed() && load.Failure().Kind == loader.MissingLibrary && load.Root != nil {
		if load = p.openAmongSiblings(p.process, name, p.mayBePreloaded(name), 0); !load.Failed() {
			p.outcome.Preloaded = append(p.outcome.Preloaded, name)
		}
	}
	if load.Failed() {
		return load
	}
	p.outcome.Loads = append(p.outcome.Loads, load)
	p.roots[p.framework] = append(slices.Clip(p.roots[p.framework]), load.Root)
	return nil
}

// mayBePreloaded gives the libraries that unseen code may have opened for a file, by their file names.
func (p *tracePlayer) mayBePreloaded(name string) map[string][]string {
	if p.preloaders != nil {
		return p.wheelLibraries()
	}
	py := p.Inventory.Python
	byName := map[string][]string{}
	if owner := p.planFor(py.ModuleName(name)); owner != nil && slices.Contains(p.plannedPreloaders, owner.Name) {
		p.addLibraries(byName, py.Provider(name))
	}
	return byName
}

func (t *Simulator) addLibraries(byName map[string][]string, wheel *python.Distribution) {
	if wheel == nil {
		return
	}
	for _, relative := range wheel.NativeFiles() {
		key := t.fold(path.Base(relative))
		byName[key] = append(byName[key], path.Join(wheel.Site, relative))
	}
}

// findWheelLibraries gives the libraries that wheels have on record, by their file names.
func (t *Simulator) findWheelLibraries() map[string][]string {
	byName := map[string][]string{}
	for _, d := range t.Inventory.Python.Distributions {
		t.addLibraries(byName, d)
	}
	return byName
}

// DescribeBuild takes what a subject without a plan is built for from the files of its own that its import opens.
func (t *Simulator) DescribeBuild(opened *Outcome) {
	f := opened.Framework
	if failed := opened.Failed; failed != nil && failed.Root != nil && opened.Blocker == nil {
		// The rules ask what the file that fails was built for, whoever owns it.
		f.Base = t.baseOf(failed.Root.Path, failed.Root.File)
		f.CUDAVersion = builtForCUDA(failed.Root.File)
	}
	for _, load := range opened.Loads {
		if f.owns(load.Root.Path) && load.Root.File.Contents != nil && !slices.Contains(f.Code, load.Root.Path) {
			f.Code = append(f.Code, load.Root.Path)
			if f.CUDAVersion == "" {
				f.CUDAVersion = builtForCUDA(load.Root.File)
				f.Base = t.baseOf(load.Root.Path, load.Root.File)
			}
		}
	}
}

// PlayUnseenLoad continues the import of a package that opens libraries in a way that could not be followed. If
// the package has just one GPU file, and that has not been opened, it is the one. Otherwise the result is nil.
func (t *Simulator) PlayUnseenLoad(opened *Outcome) *Outcome {
	f := opened.Framework
	trace := opened.Followed.Trace
	top, _, _ := strings.Cut(f.Name, ".")
	opensUnseen := func(step imports.Step) bool {
		return step.Kind == imports.LoadUnknown && strings.HasPrefix(step.Module+".", top+".")
	}
	if opened.Failed != nil || f.Package == nil || trace == nil || trace.Fault != nil || !slices.ContainsFunc(trace.Steps, opensUnseen) {
		return nil
	}
	files := t.gpuFiles(f.Package.Wheel)
	if len(files) != 1 || opened.Process.Has(t.Inventory.Open(files[0])) {
		return nil
	}
	guess := &Followed{Framework: f, Trace: &imports.Trace{Steps: []imports.Step{
		{Kind: imports.LoadUnknown, Module: top},
		{Kind: imports.LoadLibrary, Module: top, File: files[0], Required: true},
	}}}
	s := &processState{t, opened.Process.Fork(), map[*Framework][]*loader.Module{f: nil}}
	outcome := s.play(f, &Stage{Name: "unseen", When: Optional, Action: "opening " + path.Base(files[0]), followed: guess})
	t.DescribeBuild(outcome)
	return outcome
}

// owns reports whether a file lies in the package of a subject without a plan, or in its wheel.
func (f *Framework) owns(file string) bool {
	top, _, _ := strings.Cut(f.Name, ".")
	if strings.Contains(file, "/"+top+"/") || strings.HasPrefix(path.Base(file), top+".") {
		return true
	}
	return f.Package != nil && f.Package.Wheel != nil && f.Package.Wheel.Lists(strings.TrimPrefix(file, f.Site+"/"))
}
