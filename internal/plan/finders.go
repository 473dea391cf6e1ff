package plan

import (
	"cmp"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
)

// cudaMajor is the CUDA major whose libraries the framework wants, or 0.
func (a *act) cudaMajor() int {
	if f := a.framework; f.CUDAVersion == "" && f.Base != nil {
		return f.Base.CUDAVersion.Major()
	}
	return a.framework.CUDAVersion.Major()
}

func (a *act) find(step *Step, library *knowledge.Library) *loader.Load {
	switch step.Finder {
	case FromWheels:
		if file := a.inWheels(library); file != "" {
			return a.openPath(file, step.mode())
		}
		// Nothing is opened, but a list that stops at its first failure stops here.
		return &loader.Load{Problems: []loader.Problem{{Kind: loader.MissingLibrary, When: loader.AtLoad, Name: "lib" + library.Name + ".so", Module: a.process.Program}}}
	case Pathfinder:
		return a.pathfind(library)
	}
	if soname := a.Inventory.FileName(library, a.cudaMajor()); soname != "" {
		_, failed := a.open(soname, a.caller(step), step.mode())
		return failed
	}
	return nil
}

// inWheels returns the first copy of a library in NVIDIA's wheels along sys.path, or "".
func (a *act) inWheels(library *knowledge.Library) string {
	py := a.Inventory.Python
	pattern := "lib" + library.Name + ".so.*[0-9]"
	if a.Inventory.OnWindows() {
		pattern = cmp.Or(knowledge.AnyMajor(library.DLL(12)), library.DLL(12), library.Name+"64_*.dll")
	}
	for _, site := range py.Path {
		for _, dir := range a.Inventory.WheelDirs(library, a.cudaMajor()) {
			if found := py.FindIn(site, dir+"/"+pattern); found != nil {
				return found[0]
			}
		}
	}
	return ""
}

// pathfind follows cuda.pathfinder's load_nvidia_dynamic_lib: a loaded copy,
// wheels, conda, the loader's own search, then the toolkit that variables name.
// It takes the newest major that it sees, whichever the caller was built for.
func (a *act) pathfind(library *knowledge.Library) *loader.Load {
	m := a.Inventory.Machine
	mode := loader.Mode{Global: true}
	var sonames []string
	for _, major := range []int{13, 12} {
		if soname := a.Inventory.FileName(library, major); soname != "" && (sonames == nil || sonames[0] != soname) {
			sonames = append(sonames, soname)
		}
	}
	if library.Name == "cudnn" && a.Inventory.OnWindows() {
		sonames = []string{"cudnn64_9.dll"}
	}
	for _, name := range library.Needs {
		if failed := a.pathfind(nvidia.LibraryNamed(name)); failed != nil {
			return failed
		}
	}
	for _, soname := range sonames {
		if a.process.Loaded(soname) != nil {
			return a.openPath(soname, loader.Mode{})
		}
	}
	if a.Inventory.OnWindows() {
		return a.pathfindDLL(library, sonames)
	}
	under := func(root string) string {
		for _, dir := range []string{"lib64", "lib", "nvvm/lib64"} {
			for _, name := range append(sonames, "lib"+library.Name+".so") {
				if file := root + "/" + dir + "/" + name; root != "" && m.Exists(file) {
					return file
				}
			}
		}
		return ""
	}
	file := a.inPathfinderWheels(library, sonames)
	if file == "" && a.Inventory.Conda != nil {
		file = under(a.Inventory.Conda.Dir)
	}
	if file == "" {
		// The name that the framework was built for tells most about a failure.
		failed := a.openAny(sonames, a.caller(new(Step)), mode)
		if failed != nil && absent(failed) && library.Soname(a.cudaMajor()) != "" {
			_, failed = a.open(library.Soname(a.cudaMajor()), a.caller(new(Step)), mode)
		}
		file = under(cmp.Or(m.Getenv("CUDA_PATH"), m.Getenv("CUDA_HOME")))
		if failed == nil {
			return nil
		}
		if file == "" && library.Name == "nvvm" {
			file = under(a.toolkitOfRuntime())
		}
		if file == "" {
			return failed
		}
	}
	failed := a.openPath(file, mode)
	if library.Name == "nvrtc" && failed == nil {
		// Some releases have no search path to their builtins, so these are preloaded.
		for _, builtins := range m.Glob(path.Dir(m.Real(file)), "libnvrtc-builtins.so.*") {
			_ = a.openPath(builtins, mode)
		}
	}
	return failed
}

func (a *act) inPathfinderWheels(library *knowledge.Library, sonames []string) string {
	for _, dir := range append([]string{"nvidia/cu13/lib"}, library.WheelDirs(13)...) {
		for _, name := range append(sonames, "lib"+library.Name+".so") {
			if found := a.Inventory.Python.Find(dir + "/" + name); found != nil {
				return found[0]
			}
		}
	}
	return ""
}

// toolkitOfRuntime returns the toolkit whose runtime the loader finds by itself, or "".
func (a *act) toolkitOfRuntime() string {
	for _, major := range []int{13, 12} {
		for candidate := range a.process.Search(nvidia.LibraryNamed("cudart").Soname(major), a.process.Program) {
			if candidate.Outcome == loader.Loadable {
				root, _, _ := strings.Cut(path.Dir(path.Dir(a.Inventory.Machine.Real(candidate.Path))), "/targets/")
				return root
			}
		}
	}
	return ""
}
