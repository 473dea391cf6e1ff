package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
)

// own returns the framework's copy of a library, or nil. Another framework in
// the same process may have a different one under a hashed name.
func (r *stageRun) own(stem string) *loader.Module {
	for _, f := range []*Framework{r.framework, r.framework.Base} {
		for _, root := range r.roots[f] {
			for _, module := range root.Closure() {
				if name, _ := knowledge.SplitName(module.Name); name == stem && module.File.Contents != nil {
					return module
				}
			}
		}
	}
	return nil
}

// openDriver opens the driver from the CUDA runtime, whose search paths can
// differ from the program's, and then the helpers that go with it.
func (r *stageRun) openDriver() *loader.Load {
	caller := r.own("cudart")
	if roots := r.roots[r.framework]; caller == nil && roots != nil {
		caller = roots[len(roots)-1]
	} else if caller == nil {
		caller = r.process.Program
	}
	driver, failed := r.open(r.Inventory.FileName(nvidia.LibraryNamed("cuda"), 0), caller, loader.Mode{})
	r.outcome.Driver = driver
	if failed == nil && !driver.Assumed() && !r.Inventory.OnWindows() {
		// Most work goes on without these two, so nothing stands in for them.
		assume := r.process.Assume
		r.process.Assume = nil
		_, _ = r.open("libnvidia-ptxjitcompiler.so.1", driver, loader.Mode{})
		_, _ = r.open("libnvidia-ml.so.1", caller, loader.Mode{})
		r.process.Assume = assume
	}
	return failed
}

// exercise opens what a library opens when it is first used.
func (r *stageRun) exercise(step *Step, name string) *loader.Load {
	module := r.own(name)
	switch {
	case module == nil:
		return nil
	case name == "cudnn":
		return r.exerciseCuDNN(module, step.Seldom)
	}
	if builtins := nvidia.BuiltinsOf(module.File, r.Inventory.OnWindows()); builtins != "" {
		_, failed := r.open(builtins, module, loader.Mode{})
		return failed
	}
	return nil
}

// exerciseCuDNN opens the parts behind the dispatcher. cuDNN 8 asks for them by
// soname; cuDNN 9 tries its full version first, and then ever shorter ones.
func (r *stageRun) exerciseCuDNN(dispatcher *loader.Module, seldom []string) (minor *loader.Load) {
	_, abi := knowledge.SplitName(dispatcher.File.Soname)
	openers := map[string]*loader.Module{"": dispatcher}
	r.outcome.CuDNN = []*loader.Module{dispatcher}
	for _, part := range nvidia.CuDNNParts(abi.Major()) {
		opener := openers[part.OpenedBy]
		stem := part.LinkName()
		names := []string{part.Soname()}
		if r.Inventory.OnWindows() {
			names[0] = part.DLL()
		}
		plain := names[0]
		if abi.Major() >= 9 && !r.Inventory.OnWindows() {
			release := r.Inventory.Release(opener.Path)
			if release.Fields() >= 3 {
				names = slices.Insert(names, 0, stem+"."+string(release.Cut(3)), stem+"."+string(release.Cut(2)))
			}
			names = append(names, stem)
		}
		installed := func() bool {
			return r.Inventory.Machine.Exists(opener.Path[:strings.LastIndexByte(opener.Path, '/')+1] + plain)
		}
		if part.Recent && !installed() {
			continue
		}
		if failed := r.openAny(names, opener, loader.Mode{Lazy: true}); failed != nil {
			if !slices.Contains(seldom, part.Name) || !absent(failed) || !installed() {
				return failed
			}
			// It must not hide a part that every model needs.
			minor = cmp.Or(minor, failed)
			continue
		}
		// Parts also need each other, by soname, and may then get other copies.
		openers[part.Name] = r.outcome.Loads[len(r.outcome.Loads)-1].Root
		for _, module := range openers[part.Name].Closure() {
			stem, _ := knowledge.SplitName(module.File.Soname)
			if strings.HasPrefix(stem, "cudnn_") && !slices.Contains(r.outcome.CuDNN, module) {
				r.outcome.CuDNN = append(r.outcome.CuDNN, module)
			}
		}
	}
	r.outcome.Seldom = minor != nil
	return minor
}
