package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/plan"
)

// failure is one problem of a load, with what rules commonly ask about it.
type failure struct {
	*plan.Outcome
	loader.Problem
	// related holds the problem and the others between the same two files.
	related []loader.Problem
	// wanted is the name of the library concerned, or "" if nothing says which.
	// For a symbol, Problem.Provider is filled in to match.
	wanted string
	// copies lists the files of that name, and fits those that would do.
	copies, fits func() []string
}

// lacksSymbols reports whether a library was found and is not the one expected.
func (x *failure) lacksSymbols() bool {
	return x.Kind == loader.UndefinedSymbol || x.Kind == loader.MissingVersion
}

// library returns the NVIDIA library concerned, or nil.
func (x *failure) library() *knowledge.Library { return knowledge.LibraryOf(x.wanted) }

// explainOutcome explains the first problem of a failed load. The others add to
// it if they have the same cause, and otherwise wait until it is mended.
func (f *Facts) explainOutcome(outcome *plan.Outcome) (findings []finding.Finding) {
	const maxGroups = 24
	// The framework whose import is in the way has the finding.
	if slices.Contains(f.Subjects, outcome.Blocker) && f.ImportFails(outcome.Blocker) {
		return nil
	}
	if outcome.Stage.When == plan.Scan && !f.Notes && f.harmlessPlugIn(outcome) {
		return nil
	}
	problems := f.callProblems(outcome)
	if outcome.Failed != nil {
		problems = slices.DeleteFunc(slices.Clone(outcome.Failed.Problems), func(p loader.Problem) bool { return p.When != loader.AtLoad })
	}
	for groups := 0; len(problems) > 0 && groups < maxGroups; groups++ {
		x := f.examine(outcome, problems)
		problems = slices.DeleteFunc(problems, func(p loader.Problem) bool { return related(x.related[0], p) })
		if found := f.explain(x); found != nil && (findings == nil || found.Cause == findings[0].Cause) {
			findings = append(findings, *found)
		}
	}
	return findings
}

func related(a, b loader.Problem) bool {
	if a.Kind == loader.UndefinedSymbol || a.Kind == loader.MissingVersion {
		return a.Kind == b.Kind && a.Module == b.Module && a.Provider == b.Provider &&
			knowledge.LibraryExporting(a.Name) == knowledge.LibraryExporting(b.Name)
	}
	return a.Kind == b.Kind && a.Name == b.Name
}

// callProblems lists the lazily bound functions that are still undefined,
// except the driver's in a file that can open the driver by itself.
func (f *Facts) callProblems(outcome *plan.Outcome) (problems []loader.Problem) {
	for _, load := range outcome.Loads {
		for _, problem := range load.Problems {
			if problem.When != loader.AtCall || outcome.Process.Callable(problem) {
				continue
			}
			library := knowledge.LibraryExporting(problem.Name)
			if library == nil || !library.Driver || slices.Contains(problem.Module.File.Needed, library.Soname(0)) {
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

func (f *Facts) examine(outcome *plan.Outcome, problems []loader.Problem) *failure {
	x := &failure{Outcome: outcome, Problem: problems[0]}
	x.related = slices.DeleteFunc(slices.Clone(problems), func(p loader.Problem) bool { return !related(problems[0], p) })
	if x.Kind == loader.UndefinedSymbol && x.Provider == nil {
		if x.Provider = f.likelyProvider(x); x.Provider != nil {
			x.Path = x.Provider.Path
			x.Source = x.Provider.Source
		}
	}
	switch {
	case !x.lacksSymbols():
		x.wanted = path.Base(x.Name)
	case x.Provider != nil:
		x.wanted = cmp.Or(x.Provider.File.Soname, path.Base(x.Provider.Name))
	}
	x.copies = sync.OnceValue(func() []string {
		if x.wanted == "" || x.Process == nil || (x.Kind == loader.MissingLibrary && strings.Contains(x.Name, "/")) {
			return nil
		}
		return f.Copies(x.wanted, x.Process, x.Module)
	})
	x.fits = sync.OnceValue(func() []string {
		return slices.DeleteFunc(slices.Clone(x.copies()), func(name string) bool { return !f.fits(x, name) })
	})
	return x
}

// likelyProvider finds the dependency that an unversioned symbol was expected
// from: by its name, or because another copy of that dependency has it.
func (f *Facts) likelyProvider(x *failure) *loader.Module {
	if module := f.replacedNeed(x.Module); module != nil {
		return module
	}
	library := knowledge.LibraryExporting(x.Name)
	for _, module := range x.Module.Closure()[1:] {
		stem, _ := knowledge.SplitName(module.Name)
		if (library != nil && stem == library.Name) || (IsStandardCxx(x.Name) && stem == "stdc++") {
			return module
		}
	}
	for _, need := range x.Module.Needs {
		if need.Module == nil || need.Module.Source.Via == loader.ViaInterpreter || strings.Contains(need.Name, "/") {
			continue
		}
		if slices.ContainsFunc(f.Copies(need.Name, x.Process, x.Module), func(name string) bool { return f.defines(name, &x.Symbol) }) {
			return need.Module
		}
	}
	return nil
}

// replacedNeed returns a library of the module's own wheel that another has taken
// the place of, or nil. The size alone would not tell: stripping changes it too.
func (f *Facts) replacedNeed(module *loader.Module) *loader.Module {
	for _, need := range module.Needs {
		if need.Module == nil || need.Module.File.Soname == "" || f.SameName(need.Module.File.Soname, need.Name) {
			continue
		}
		if owner := f.Owner(module.Path); owner != nil && owner.Wheel != nil {
			size, listed := owner.Wheel.RecordedSize(strings.TrimPrefix(f.Machine.Tidy(need.Module.Path), owner.Wheel.Site+"/"))
			if info, err := f.Machine.Stat(need.Module.Path); listed && size >= 0 && err == nil && info.Size != size {
				return need.Module
			}
		}
	}
	return nil
}

func (f *Facts) defines(name string, symbol *object.Symbol) bool {
	file := f.Open(name)
	return file != nil && file.Contents != nil && file.Lookup(symbol).Answer == machine.Present
}

// loadable reports whether a process could load a file as a library.
func (f *Facts) loadable(process *loader.Process, name string) bool {
	file := f.Open(name)
	return file != nil && file.Contents != nil && file.Arch == process.Runtime.Arch && file.Kind == object.Library &&
		!gpu.IsStub(f.Machine.Real(name), file)
}

// fits reports whether a file has all that the failing module wants of that library.
func (f *Facts) fits(x *failure, name string) bool {
	if !f.loadable(x.Process, name) || (x.Path != "" && f.Machine.SameFile(name, x.Path)) || forOtherCUDA(name, x.Framework.CUDAVersion) {
		return false
	}
	for _, problem := range x.related {
		if problem.Kind == loader.UndefinedSymbol && !f.defines(name, &problem.Symbol) {
			return false
		}
	}
	if x.Module.File.Contents == nil {
		return true
	}
	for symbol := range x.Module.File.Imports() {
		if f.SameName(symbol.Library, x.wanted) && !symbol.Weak && !f.defines(name, symbol) {
			return false
		}
	}
	defined := f.Open(name).DefinedVersions()
	return !slices.ContainsFunc(x.Module.File.NeededVersions(), func(need object.NeededVersion) bool {
		return need.Library == x.wanted && !need.Weak && !slices.Contains(defined, need.Version)
	})
}

func (f *Facts) explain(x *failure) *finding.Finding {
	if found := cmp.Or(f.explainJulia(x), f.explainStrayDLL(x)); found != nil {
		f.addConsequence(x, found)
		return found
	}
	for _, rule := range f.rules {
		if rule.explain == nil {
			continue
		}
		if found := rule.explain(f, x); found != nil {
			rule.stamp(found)
			f.addConsequence(x, found)
			return found
		}
	}
	return nil
}

func (f *Facts) addConsequence(x *failure, found *finding.Finding) {
	effect := x.Consequence()
	if x.When == loader.AtCall {
		effect = path.Base(x.Module.Path) + " will die when it calls " + ShortSymbol(x.Name)
	}
	found.Severity = severityFor(x.Framework, cmp.Or(found.Severity, finding.Error).AtMost(f.severity(x, found)))
	found.Breaks = []string{effect}
	if x.Seldom {
		effect = x.Framework.Title + " will fail on the few models that need this part of cuDNN"
	}
	// A process that was seen has had its chance to do that.
	if x.Rescue != nil && f.Adopted != nil {
		found.Advise(x.Rescue.Advice)
	} else if x.Rescue != nil {
		effect += " unless its libraries are preloaded"
		found.Severity = found.Severity.AtMost(finding.Warning)
		found.Advise(x.Rescue.Advice)
	}
	found.Summary = effect + ": " + found.Summary
	f.weighFailure(x, found)
	if f.Julia != nil {
		f.addJuliaContext(x, found)
	}
	if f.OnWindows() {
		f.addWindowsContext(x, found)
	}
}

// severity weighs a failure by how likely the user is to run into it.
func (f *Facts) severity(x *failure, found *finding.Finding) finding.Severity {
	// A library that was never installed differs from one that is there and broken.
	notInstalled := x.Kind == loader.MissingLibrary && (x.Failed.Root == nil || x.Module == x.Failed.Root) && !found.Damage
	switch {
	case x.Framework.Asks(x.Stage):
	case x.When == loader.AtCall && x.Provider == nil, x.Seldom:
		return finding.Warning
	case x.Stage.When == plan.Scan && f.harmlessPlugIn(x.Outcome):
		return finding.Note
	case x.Stage.When == plan.Optional && notInstalled:
		return finding.Note
	case x.Stage.When == plan.Optional:
		return finding.Warning
	case x.Stage.When == plan.Feature && notInstalled && found.Cause == "library-missing" && !f.requires(x.Framework, x.library()):
		return finding.Warning
	case x.Stage.When != plan.Import && notInstalled && x.Framework.OneBuild && !x.Framework.Wanted && !f.hasGPU() && !f.hasNVIDIAPackages():
		return finding.Warning
	}
	return finding.Error
}

// harmlessPlugIn reports whether a file that --all could not open is one that
// nothing is known to open. Packages ship plug-ins for software that is not
// installed, and libraries that work only inside some other program.
func (f *Facts) harmlessPlugIn(outcome *plan.Outcome) bool {
	name := outcome.Framework.Code[0]
	problem := outcome.Failed.Failure()
	file := f.Open(name)
	switch {
	case file == nil || problem.Kind == loader.BadFile || problem.Kind == loader.WrongArchitecture:
		return false
	case f.Theatre.FrameworkOf(name) != nil:
		return true
	case problem.Kind == loader.MissingVersion && f.Holds(problem.Path):
		return false // The environment's own parts do not fit each other.
	case !python.IsExtension(name, file):
		return true
	case problem.Kind == loader.MissingLibrary:
		if recorded, _ := f.RecordedOwner(problem.Name); recorded != nil {
			return false // It was installed, so it is no optional extra.
		}
		// On Windows, even a module that only bridges to PyTorch where that is installed has to link to it.
		return knowledge.LibraryOf(problem.Name) == nil && (!IsTorchLibrary(problem.Name) || (f.OnWindows() && outcome.Framework.Base == nil))
	}
	return problem.Kind == loader.UndefinedSymbol && problem.Provider == nil && f.replacedNeed(problem.Module) == nil &&
		(outcome.Framework.Base == nil || !IsTorchSymbol(problem.Name))
}

// requires reports whether a framework depends on a library outright, rather than through an extra.
func (f *Facts) requires(subject *plan.Framework, library *knowledge.Library) bool {
	return library != nil && subject.Package != nil && subject.Package.Wheel != nil &&
		slices.ContainsFunc(subject.Package.Requires(), func(r python.Requirement) bool { return r.Extra == "" && library.ShipsIn(r.Name) })
}

// hasNVIDIAPackages reports whether someone installed CUDA libraries into the environment.
func (f *Facts) hasNVIDIAPackages() bool { return f.nvidiaPackage() != "" }

// nvidiaPackage names one such package, or returns "".
func (f *Facts) nvidiaPackage() string {
	core := []*knowledge.Library{knowledge.LibraryNamed("cudart"), knowledge.LibraryNamed("cublas"), knowledge.LibraryNamed("cudnn")}
	ships := func(name string) bool {
		return name == "cudatoolkit" || name == "pytorch-cuda" || slices.ContainsFunc(core, func(l *knowledge.Library) bool { return l.ShipsIn(name) })
	}
	for _, name := range f.PackageNames() {
		if ships(name) {
			return name
		}
	}
	return ""
}
