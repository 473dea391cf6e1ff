package plan

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/version"
)

// act is one stage being played. Its methods return the load that failed, or nil.
type act struct {
	*scene
	framework *Framework
	outcome   *Outcome
}

// allows takes a framework of unknown version for the newest.
func (f *Framework) allows(spec version.Spec) bool { return spec.Allows(cmp.Or(f.Version, "9999")) }

func (a *act) applies(step *Step) bool {
	m := a.Inventory.Machine
	if !a.framework.allows(step.Versions) || (step.IfEnv != "" && m.Getenv(step.IfEnv) == "") || m.Getenv(step.UnlessEnv) != "" {
		return false
	}
	if slices.ContainsFunc(step.UnlessFiles, func(pattern string) bool { return a.framework.Files(a.Inventory, pattern) != nil }) {
		return false
	}
	if a.framework.cudnn == "" && slices.ContainsFunc(step.Names, func(name string) bool { return strings.Contains(name, "{cudnn}") }) {
		return false
	}
	if source := step.IfSource; source != nil {
		code, _ := m.Keeping(sourceExcerpt{}).ReadHead(a.framework.Site+"/"+source.File, 48<<10)
		return a.framework.UsesGPU() && strings.Contains(code, source.Text)
	}
	for module := range a.process.Modules() {
		if step.IfLoaded == "" || strings.Contains(path.Clean(module.Path), step.IfLoaded) {
			return true
		}
	}
	return false
}

func (a *act) run(step *Step) *loader.Load {
	if !a.applies(step) {
		return nil
	}
	switch {
	case step.Import != "":
		failed := step.tolerate(a.importOther(step.Import))
		if failed != nil {
			a.outcome.Blocker = Find(a.Frameworks, step.Import)
		}
		return failed
	case step.Modules != nil:
		return step.each(step.Modules, func(name string) *loader.Load { return a.importModule(step, name) })
	case step.Files != nil:
		return step.each(step.Files, func(pattern string) *loader.Load { return a.openFiles(step, pattern) })
	case step.Libraries != nil:
		return step.each(a.listed(step, step.Libraries), func(name string) *loader.Load { return a.find(step, nvidia.LibraryNamed(name)) })
	case step.Names != nil:
		return step.tolerate(a.openAny(step.Names, a.caller(step), step.mode()))
	case step.Exercise != nil:
		return step.each(step.Exercise, func(name string) *loader.Load { return a.exercise(step, name) })
	case step.Variant != nil:
		return step.tolerate(a.openVariant(step))
	case step.DLLDirs != nil, step.SetDLLDir != "":
		a.changeSearch(step)
		return nil
	}
	return a.openDriver()
}

func (step *Step) mode() loader.Mode {
	return loader.Mode{Global: step.Global, Lazy: step.Lazy, DeepBind: step.DeepBind, Search: step.Search}
}

func (step *Step) tolerate(failed *loader.Load) *loader.Load {
	if step.Failure != "" {
		return nil
	}
	return failed
}

// each goes on past a library that is absent, so that one fix can name them all.
func (step *Step) each(items []string, do func(string) *loader.Load) (first *loader.Load) {
	for _, item := range items {
		switch failed := do(item); {
		case failed == nil || step.Failure == Ignore:
		case step.Failure == Stop:
			return nil
		case !absent(failed):
			return cmp.Or(first, failed)
		case first == nil:
			first = failed
		default:
			first.Problems = append(first.Problems, failed.Problems...)
		}
	}
	return first
}

// open is dlopen. It returns the module, or else the failed load.
func (a *act) open(name string, caller *loader.Module, mode loader.Mode) (*loader.Module, *loader.Load) {
	a.addBundled(a.process, name, a.framework.Marker == "" && a.guesses(name))
	load := a.process.Open(name, caller, mode)
	if load.Failed() {
		return nil, load
	}
	a.outcome.Loads = append(a.outcome.Loads, load)
	a.roots[a.framework] = append(slices.Clip(a.roots[a.framework]), load.Root)
	return load.Root, nil
}

func (a *act) openPath(name string, mode loader.Mode) *loader.Load {
	_, failed := a.open(name, a.process.Program, mode)
	return failed
}

// openAny reports the most telling failure: one where a file was found, or else
// that of the last soname with a version, or of the first name.
func (a *act) openAny(names []string, caller *loader.Module, mode loader.Mode) (telling *loader.Load) {
	// A driver library is assumed only after every name has had its chance.
	assume := a.process.Assume
	defer func() { a.process.Assume = assume }()
	for i, name := range names {
		a.process.Assume = assume
		if i < len(names)-1 {
			a.process.Assume = func(missing string) bool { return missing != name && assume(missing) }
		}
		name = a.framework.fill(name)
		_, failed := a.open(name, caller, mode)
		if failed == nil {
			return nil
		}
		if telling == nil || (absent(telling) && (!absent(failed) || strings.Contains(name, ".so."))) {
			telling = failed
		}
	}
	return telling
}

// absent reports whether a load failed because the file asked for is nowhere.
func absent(failed *loader.Load) bool {
	return failed.Root == nil && failed.Failure().Kind == loader.MissingLibrary && failed.Failure().Path == ""
}

func (a *act) importOther(name string) *loader.Load {
	other := Find(a.Frameworks, name)
	if other == nil {
		return nil
	}
	var outcomes []*Outcome
	if len(a.roots) == 1 && a.roots[a.framework] == nil && a.outcome.Stage.When == Import {
		// Nothing has happened yet, so the other's own import can be reused.
		alone := a.importAlone(other)
		*a.scene = *alone.scene.fork()
		outcomes = alone.outcomes
		a.roots[a.framework] = nil
	} else {
		outcomes = a.playImport(other)
	}
	for _, outcome := range outcomes {
		if outcome.Failed != nil {
			return outcome.Failed
		}
	}
	return nil
}

func (a *act) importModule(step *Step, name string) *loader.Load {
	py := a.Inventory.Python
	f := a.framework
	dir, base := path.Split(strings.ReplaceAll(f.fill(name), ".", "/"))
	folder := f.Site
	if dir != "" {
		folder += "/" + strings.TrimSuffix(dir, "/")
		if found := f.Files(a.Inventory, strings.TrimSuffix(dir, "/")); found != nil {
			folder = found[0]
		}
	}
	file := py.Extension(folder+"/"+base, a.process.Runtime.Arch)
	for _, recorded := range f.recordedIf(file == "", dir+base+".*"+py.Ending()) {
		if py.Accepts(recorded, a.process.Runtime.Arch) {
			file = recorded
		}
	}
	if file == "" && !step.Required {
		return nil
	}
	return a.openPath(cmp.Or(file, folder+"/"+base+"."+py.Ending()), step.mode())
}

func (a *act) openFiles(step *Step, pattern string) *loader.Load {
	names := a.framework.Files(a.Inventory, pattern)
	names = append(names, a.framework.recordedIf(names == nil, a.framework.fill(pattern))...)
	if expected := a.framework.Site + "/" + pattern; names == nil && (step.Required || a.Inventory.Machine.Readlink(expected) != "") {
		names = []string{expected}
	}
	for _, name := range names {
		failed := a.openPath(name, step.mode())
		if failed != nil && step.Retry != nil {
			failed = a.retry(step, name, failed)
		}
		if failed != nil && step.RetryOnPath {
			failed = a.retryOnPath(name, failed)
		}
		if failed != nil && step.Failure != Ignore {
			return failed
		}
	}
	return nil
}

// recordedIf reads the records only for a file that is not on disk. Some
// releases never had it; one that did has lost it.
func (f *Framework) recordedIf(missing bool, pattern string) []string {
	if !missing {
		return nil
	}
	return f.recorded(pattern)
}

// retry follows PyTorch, which preloads its wheels' libraries if the loader's
// message names one, and gives up if any of them is not installed.
func (a *act) retry(step *Step, name string, failed *loader.Load) *loader.Load {
	libraries := a.listed(step, step.Retry)
	problem := failed.Failure()
	message := problem.Name + " " + problem.Path
	if problem.Kind != loader.MissingLibrary {
		message += " " + problem.Module.Path + " " + problem.Symbol.Version
	}
	if !slices.ContainsFunc(libraries, func(library string) bool { return strings.Contains(message, "lib"+library) }) {
		return failed
	}
	for _, library := range libraries {
		file := a.inWheels(nvidia.LibraryNamed(library))
		if file == "" {
			return failed
		}
		if failed := a.openPath(file, loader.Mode{}); failed != nil {
			return failed
		}
	}
	return a.openPath(name, step.mode())
}

// listed prefers the list of libraries in the framework's own source, which is
// right for releases that the plan has never seen.
func (a *act) listed(step *Step, fallback []string) (names []string) {
	if step.ListedIn == "" {
		return fallback
	}
	for _, file := range a.framework.Files(a.Inventory, step.ListedIn) {
		source, _ := a.Inventory.Machine.Keeping(sourceExcerpt{}).ReadHead(file, 48<<10)
		_, list, _ := strings.Cut(source, libraryListStart)
		for line := range strings.Lines(list) {
			if end := strings.TrimSpace(line); end == "]" || end == "}" {
				break
			}
			_, rest, _ := strings.Cut(strings.ReplaceAll(line, "'", `"`), `"lib`)
			if name, _, ok := strings.Cut(rest, ".so."); ok && nvidia.LibraryNamed(name) != nil {
				names = append(names, name)
			}
		}
	}
	if names == nil {
		return fallback
	}
	return names
}

// caller returns the module whose search paths a step's dlopen uses.
func (a *act) caller(step *Step) *loader.Module {
	var candidates []string
	if step.Caller != "" {
		candidates = a.framework.Files(a.Inventory, step.Caller)
	} else if py := a.Inventory.Python; py != nil && !a.Inventory.OnWindows() {
		candidates = []string{py.Extension(py.Stdlib+"/lib-dynload/_ctypes", a.process.Runtime.Arch)}
	}
	for _, name := range slices.DeleteFunc(candidates, func(name string) bool { return name == "" }) {
		if load := a.process.Open(name, a.process.Program, loader.Mode{}); !load.Failed() {
			return load.Root
		}
	}
	return a.process.Program
}

func (a *act) openVariant(step *Step) *loader.Load {
	f := a.framework
	variant := step.Variant
	if f.Base == nil || f.Base.CUDAVersion == "" {
		return nil
	}
	cuda := f.Base.CUDAVersion
	digits := []string{a.Inventory.Machine.Getenv(variant.Variable)}
	if digits[0] == "" {
		minors := []int{cuda.Field(1)}
		// Lower minors first, nearest first, then higher ones.
		for minor := range 10 {
			if at := len(minors); f.allows(variant.Nearest) && minor != minors[0] {
				if minor < minors[0] {
					at = 1
				}
				minors = slices.Insert(minors, at, minor)
			}
		}
		digits = nil
		for _, minor := range minors {
			digits = append(digits, strconv.Itoa(cuda.Major())+strconv.Itoa(minor))
		}
	}
	name := func(digits string) string { return f.Site + "/" + strings.Replace(variant.File, "@", digits, 1) }
	chosen := slices.IndexFunc(digits, func(digits string) bool { return a.Inventory.Machine.Exists(name(digits)) })
	if chosen < 0 && f.recorded(strings.Replace(variant.File, "@", digits[0], 1)) != nil {
		chosen = 0
	}
	a.outcome.NoVariant = chosen < 0
	return a.openPath(name(digits[max(chosen, 0)]), step.mode())
}
