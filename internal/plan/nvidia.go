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
func (a *act) own(stem string) *loader.Module {
	for _, f := range []*Framework{a.framework, a.framework.Base} {
		for _, root := range a.roots[f] {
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
func (a *act) openDriver() *loader.Load {
	caller := a.own("cudart")
	if roots := a.roots[a.framework]; caller == nil && roots != nil {
		caller = roots[len(roots)-1]
	} else if caller == nil {
		caller = a.process.Program
	}
	driver, failed := a.open(a.Inventory.FileName(nvidia.LibraryNamed("cuda"), 0), caller, loader.Mode{})
	a.outcome.Driver = driver
	if failed == nil && !driver.Assumed() && !a.Inventory.OnWindows() {
		// Most work goes on without these two, so nothing stands in for them.
		assume := a.process.Assume
		a.process.Assume = nil
		_, _ = a.open("libnvidia-ptxjitcompiler.so.1", driver, loader.Mode{})
		_, _ = a.open("libnvidia-ml.so.1", caller, loader.Mode{})
		a.process.Assume = assume
	}
	return failed
}

// exercise opens what a library opens when it is first used.
func (a *act) exercise(step *Step, name string) *loader.Load {
	module := a.own(name)
	switch {
	case module == nil:
		return nil
	case name == "cudnn":
		return a.exerciseCuDNN(module, step.Seldom)
	}
	// NVRTC names the builtins of its own minor release.
	for text := range module.File.Strings(map[bool]string{true: "nvrtc-builtins64_", false: "libnvrtc-builtins.so."}[a.Inventory.OnWindows()]) {
		builtins, _, _ := strings.Cut(text, " ")
		builtins = strings.TrimRight(builtins, ".\n")
		_, failed := a.open(builtins, module, loader.Mode{})
		return failed
	}
	return nil
}

// exerciseCuDNN opens the parts behind the dispatcher. cuDNN 8 asks for them by
// soname; cuDNN 9 tries its full version first, and then ever shorter ones.
func (a *act) exerciseCuDNN(dispatcher *loader.Module, seldom []string) (minor *loader.Load) {
	_, abi := knowledge.SplitName(dispatcher.File.Soname)
	openers := map[string]*loader.Module{"": dispatcher}
	a.outcome.CuDNN = []*loader.Module{dispatcher}
	for _, part := range nvidia.CuDNNParts(abi.Major()) {
		opener := openers[part.OpenedBy]
		stem := "libcudnn_" + part.Name + ".so"
		names := []string{stem + "." + string(abi.Cut(1))}
		if a.Inventory.OnWindows() {
			names[0] = "cudnn_" + part.Name + "64_" + string(abi) + ".dll"
		}
		plain := names[0]
		if abi.Major() >= 9 && !a.Inventory.OnWindows() {
			release := a.Inventory.Release(opener.Path)
			if release.Fields() >= 3 {
				names = slices.Insert(names, 0, stem+"."+string(release.Cut(3)), stem+"."+string(release.Cut(2)))
			}
			names = append(names, stem)
		}
		installed := func() bool {
			return a.Inventory.Machine.Exists(opener.Path[:strings.LastIndexByte(opener.Path, '/')+1] + plain)
		}
		if part.Recent && !installed() {
			continue
		}
		if failed := a.openAny(names, opener, loader.Mode{Lazy: true}); failed != nil {
			if !slices.Contains(seldom, part.Name) || !absent(failed) || !installed() {
				return failed
			}
			// It must not hide a part that every model needs.
			minor = cmp.Or(minor, failed)
			continue
		}
		// Parts also need each other, by soname, and may then get other copies.
		openers[part.Name] = a.outcome.Loads[len(a.outcome.Loads)-1].Root
		for _, module := range openers[part.Name].Closure() {
			if stem, _ := knowledge.SplitName(module.File.Soname); strings.HasPrefix(stem, "cudnn_") && !slices.Contains(a.outcome.CuDNN, module) {
				a.outcome.CuDNN = append(a.outcome.CuDNN, module)
			}
		}
	}
	a.outcome.Seldom = minor != nil
	return minor
}
