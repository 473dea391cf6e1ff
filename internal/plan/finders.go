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
func (r *stageRun) cudaMajor() int {
	if f := r.framework; f.CUDAVersion == "" && f.Base != nil {
		return f.Base.CUDAVersion.Major()
	}
	return r.framework.CUDAVersion.Major()
}

func (r *stageRun) find(step *Step, library *knowledge.Library) *loader.Load {
	switch step.Finder {
	case FromWheels:
		if file := r.inWheels(library); file != "" {
			return r.openPath(file, step.mode())
		}
		// Nothing is opened, but a list that stops at its first failure stops here.
		return &loader.Load{
			Problems: []loader.Problem{
				{Kind: loader.MissingLibrary, When: loader.AtLoad, Name: "lib" + library.Name + ".so", Module: r.process.Program},
			},
		}
	case Pathfinder:
		return r.pathfind(library)
	}
	if soname := r.Inventory.FileName(library, r.cudaMajor()); soname != "" {
		_, failed := r.open(soname, r.caller(step), step.mode())
		return failed
	}
	return nil
}

// inWheels returns the first copy of a library in NVIDIA's wheels along sys.path, or "".
func (r *stageRun) inWheels(library *knowledge.Library) string {
	py := r.Inventory.Python
	pattern := "lib" + library.Name + ".so.*[0-9]"
	if r.Inventory.OnWindows() {
		pattern = cmp.Or(knowledge.AnyMajor(library.DLL(12)), library.DLL(12), library.Name+"64_*.dll")
	}
	for _, site := range py.Path {
		for _, dir := range r.Inventory.WheelDirs(library, r.cudaMajor()) {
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
func (r *stageRun) pathfind(library *knowledge.Library) *loader.Load {
	var sonames []string
	for _, major := range []int{13, 12} {
		if soname := r.Inventory.FileName(library, major); soname != "" && (sonames == nil || sonames[0] != soname) {
			sonames = append(sonames, soname)
		}
	}
	if library.Name == "cudnn" && r.Inventory.OnWindows() {
		sonames = []string{"cudnn64_9.dll"}
	}
	for _, name := range library.Needs {
		if failed := r.pathfind(nvidia.LibraryNamed(name)); failed != nil {
			return failed
		}
	}
	for _, soname := range sonames {
		if r.process.Loaded(soname) != nil {
			return r.openPath(soname, loader.Mode{})
		}
	}
	if r.Inventory.OnWindows() {
		return r.pathfindDLL(library, sonames)
	}
	return r.pathfindELF(library, sonames)
}

// pathfindELF is pathfind's order on Linux.
func (r *stageRun) pathfindELF(library *nvidia.Library, sonames []string) *loader.Load {
	m := r.Inventory.Machine
	mode := loader.Mode{Global: true}
	under := func(root string) string { return r.inToolkit(root, append(sonames, "lib"+library.Name+".so")) }
	file := r.inPathfinderWheels(library, sonames)
	if file == "" && r.Inventory.Conda != nil {
		file = under(r.Inventory.Conda.Dir)
	}
	if file == "" {
		// The name that the framework was built for tells most about a failure.
		failed := r.openAny(sonames, r.caller(new(Step)), mode)
		if failed != nil && absent(failed) && library.Soname(r.cudaMajor()) != "" {
			_, failed = r.open(library.Soname(r.cudaMajor()), r.caller(new(Step)), mode)
		}
		file = under(cmp.Or(m.Getenv("CUDA_PATH"), m.Getenv("CUDA_HOME")))
		if failed == nil {
			return nil
		}
		if file == "" && library.Name == "nvvm" {
			file = under(r.toolkitOfRuntime())
		}
		if file == "" {
			return failed
		}
	}
	failed := r.openPath(file, mode)
	if library.Name == "nvrtc" && failed == nil {
		// Some releases have no search path to their builtins, so these are preloaded.
		for _, builtins := range m.Glob(path.Dir(m.Real(file)), "libnvrtc-builtins.so.*") {
			_ = r.openPath(builtins, mode)
		}
	}
	return failed
}

// inToolkit returns the first file of some names in the library folders of a toolkit or a conda environment, or "".
func (r *stageRun) inToolkit(root string, names []string) string {
	if root == "" {
		return ""
	}
	for _, dir := range []string{"lib64", "lib", "nvvm/lib64"} {
		for _, name := range names {
			if file := root + "/" + dir + "/" + name; r.Inventory.Machine.Exists(file) {
				return file
			}
		}
	}
	return ""
}

func (r *stageRun) inPathfinderWheels(library *knowledge.Library, sonames []string) string {
	for _, dir := range append([]string{"nvidia/cu13/lib"}, library.WheelDirs(13)...) {
		for _, name := range append(sonames, "lib"+library.Name+".so") {
			if found := r.Inventory.Python.Find(dir + "/" + name); found != nil {
				return found[0]
			}
		}
	}
	return ""
}

// toolkitOfRuntime returns the toolkit whose runtime the loader finds by itself, or "".
func (r *stageRun) toolkitOfRuntime() string {
	for _, major := range []int{13, 12} {
		for candidate := range r.process.Search(nvidia.LibraryNamed("cudart").Soname(major), r.process.Program) {
			if candidate.Outcome == loader.Loadable {
				root, _, _ := strings.Cut(path.Dir(path.Dir(r.Inventory.Machine.Real(candidate.Path))), "/targets/")
				return root
			}
		}
	}
	return ""
}
