package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
)

// ComputedLoad is a library that does not load, of a package whose import must open one by a path that is not known.
type ComputedLoad struct {
	Package, File string
	Problem       *loader.Problem
}

// FindComputedLoad returns the first such library of a followed import that otherwise works, or nil.
func (t *Simulator) FindComputedLoad(opened *Outcome) *ComputedLoad {
	trace := opened.Followed.Trace
	if opened.Failed != nil || trace == nil || trace.Fault != nil {
		return nil
	}
	var openers []string
	for _, step := range trace.Steps {
		// A plan knows what its framework opens.
		if step.Computed && step.Required && t.planFor(step.Module) == nil {
			openers = append(openers, step.Module)
		}
	}
	for _, entered := range trace.Steps {
		isWithin := func(module string) bool { return strings.HasPrefix(module+".", entered.Module+".") }
		if entered.Kind != imports.EnterPackage || !slices.ContainsFunc(openers, isWithin) {
			continue
		}
		if found := t.firstUnloadable(opened.Process, t.librariesOfPackage(entered.File)); found != nil {
			found.Package = entered.Module
			return found
		}
		openers = slices.DeleteFunc(openers, isWithin)
	}
	return nil
}

// librariesOfPackage lists the native files of the wheel of a package's first file,
// and those that other wheels have put into its folder, as its compiled part.
func (t *Simulator) librariesOfPackage(first string) (names []string) {
	py := t.Inventory.Python
	own := py.Provider(first)
	folder, isPackage := strings.CutSuffix(first, "__init__.py")
	for _, wheel := range py.Distributions {
		for _, relative := range wheel.NativeFiles() {
			name := path.Join(wheel.Site, relative)
			// What auditwheel has brought along is opened only for the sake of another file.
			if (wheel == own && !strings.Contains(relative, ".libs/")) || (isPackage && strings.HasPrefix(name, folder)) {
				names = append(names, name)
			}
		}
	}
	return names
}

// firstUnloadable opens each library alone, as if its package had preloaded whatever the environment holds.
// Of variants, such as libx_cpu.so and libx_cuda12.so, a package picks one, so it is enough that one loads.
func (t *Simulator) firstUnloadable(process *loader.Process, names []string) *ComputedLoad {
	var failures []*ComputedLoad
	loads := map[string]bool{}
	for _, name := range names {
		file := t.Inventory.Open(name)
		isExtension := file != nil && file.Contents != nil && python.IsExtension(name, file)
		if isExtension || loads[variantStem(name)] || !t.worthOpening(name, file) {
			continue
		}
		alone := process.Fork()
		t.addBundled(alone, name, t.guesses(name))
		load := t.openAmongSiblings(alone, name, t.wheelLibraries(), 0)
		// A symbol that no library is named for may come from one that the package opens first.
		if !load.Failed() || (load.Failure().Kind == loader.UndefinedSymbol && load.Failure().Provider == nil) {
			loads[variantStem(name)] = true
		} else {
			failures = append(failures, &ComputedLoad{File: name, Problem: load.Failure()})
		}
	}
	for _, failure := range failures {
		if !loads[variantStem(failure.File)] {
			return failure
		}
	}
	return nil
}

// variantStem returns the first word of a file's name.
func variantStem(name string) string {
	base := path.Base(name)
	if end := strings.IndexAny(base, "._-0123456789"); end > 0 {
		return base[:end]
	}
	return base
}
