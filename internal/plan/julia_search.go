package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/inventory/python"
)

// byName is find_library: Julia adds ".so" to the name, and never a version.
func (j *Julia) byName(name string) Step {
	return Step{Names: []string{name + ".so"}, Caller: j.internal, Lazy: true, DeepBind: true}
}

// planMocha follows src/cuda in Mocha, which is used only if MOCHA_USE_CUDA is set.
func (j *Julia) planMocha(f *Framework) {
	stage := &Stage{
		Name:   "mocha",
		When:   Feature,
		Action: "Mocha's GPU backend",
		Steps:  []Step{j.byName("libcuda"), j.byName("libcublas"), j.byName("libcudnn")},
	}
	if j.inv.OnWindows() {
		mocha := julia.Find(j.Packages[f].Closure(), "Mocha")
		stage.Steps = nil
		for _, source := range []string{"cuda", "cublas", "cudnn"} {
			if names := julia.ListedDLLs(j.Machine, mocha.Dir+"/src/cuda/"+source+".jl"); names != nil {
				stage.Steps = append(stage.Steps, Step{Names: names})
			}
		}
	}
	if _, asked := j.Machine.LookupEnv("MOCHA_USE_CUDA"); asked {
		stage.When = Use
	}
	f.Runtime = gpu.CUDA
	f.Stages = append(f.Stages, stage)
}

// Toolkit returns the toolkit that Julia's packages discover on the machine, or nil.
func (j *Julia) Toolkit() *nvidia.Toolkit {
	for _, variable := range []string{"CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "NVHPC_ROOT"} {
		if dir := j.Machine.FromNative(j.Machine.Getenv(variable)); dir != "" && j.Machine.IsDir(dir) {
			toolkit, _ := nvidia.OpenToolkit(j.Machine, dir)
			toolkit.Dir = dir
			toolkit.Via = variable
			return &toolkit
		}
	}
	if toolkits := j.inv.Toolkits(); len(toolkits) > 0 {
		return &toolkits[0]
	}
	return nil
}

// discovered opens a library from the first folder that has it, and else
// asks the loader for it under any name that it has on the machine.
func (j *Julia) discovered(name string, dirs []string) Step {
	if j.inv.OnWindows() {
		return j.discoveredDLL(strings.TrimPrefix(name, "lib")+"64_", dirs)
	}
	for _, dir := range dirs {
		for _, file := range j.Machine.Glob(dir, name+".so*") {
			return Step{Files: []string{file}, Lazy: true, DeepBind: true}
		}
	}
	step := j.byName(name)
	if j.process != nil {
		for _, file := range j.inv.Copies(name+".so.*", j.process, j.process.Program) {
			if opened := j.inv.Open(file); opened != nil && opened.Soname != "" && !slices.Contains(step.Names, opened.Soname) {
				step.Names = append(step.Names, opened.Soname)
			}
		}
	}
	return step
}

// discoveredDLL is discovered on Windows, where the packages try every version in a name and also search PATH.
func (j *Julia) discoveredDLL(stem string, dirs []string) Step {
	for _, dir := range slices.Concat(dirs, j.Machine.PathList("PATH")) {
		if files := j.Machine.Glob(dir, stem+"*.dll"); files != nil {
			return Step{Files: files[len(files)-1:]}
		}
	}
	if j.process != nil {
		for _, file := range j.inv.Copies(stem+"*.dll", j.process, j.process.Program) {
			return Step{Names: []string{path.Base(file)}}
		}
	}
	// Nothing says which version is meant, and N stands for any.
	return Step{Names: []string{stem + "N.dll"}}
}

// planLocal follows CUDA_Runtime_Discovery, which opens the libraries of a toolkit on the machine.
func (j *Julia) planLocal(f *Framework, cudnn bool) {
	toolkit := j.Toolkit()
	if toolkit == nil {
		return
	}
	dirs := toolkit.LibraryDirs(j.Machine)
	work := f.Stages[1]
	f.CUDAVersion = cmp.Or(toolkit.Version.Cut(2), f.CUDAVersion)
	for _, name := range []string{"libcudart", "libcufft", "libcublas", "libcusparse", "libcusolver", "libcurand"} {
		work.Steps = append(work.Steps, j.discovered(name, dirs))
	}
	if cudnn {
		f.Stages = append(f.Stages, cuDNNStage(j.discovered("libcudnn", dirs)))
	}
}

// planDiscovery covers CuArrays, and CUDA.jl before 4. They take cuDNN from an
// artifact of their own if one has been downloaded, and else from the machine.
func (j *Julia) planDiscovery(f *Framework, closure []*julia.Package) {
	var dirs []string
	lazy := false
	libraryDir := "/lib"
	if j.inv.OnWindows() {
		libraryDir = "/bin"
	}
	owner := cmp.Or(julia.Find(closure, "CUDA"), julia.Find(closure, "CuArrays"))
	if owner != nil && j.Machine.Getenv("JULIA_CUDA_USE_BINARYBUILDER") != "false" {
		for _, build := range slices.Backward(j.Artifacts(owner)) {
			if !strings.HasPrefix(build.Name, "CUDNN") {
				continue
			}
			lazy = true
			if a := j.Select(owner, build.Name, j.Platform); a != nil && j.Machine.IsDir(a.Dir) {
				dirs = append(dirs, j.use(owner, build.Name).Dir+libraryDir)
			}
		}
	}
	if toolkit := j.Toolkit(); toolkit != nil && !lazy {
		dirs = toolkit.LibraryDirs(j.Machine)
	}
	f.Runtime = gpu.CUDA
	f.Stages = append(f.Stages, &Stage{When: Use, Action: "GPU work in " + f.Title, Steps: []Step{{Driver: true}}})
	if dirs != nil || !lazy {
		f.Stages = append(f.Stages, &Stage{
			Name:   "cudnn",
			When:   Feature,
			Action: "the first call into cuDNN",
			Steps:  []Step{j.discovered("libcudnn", dirs)},
		})
	}
	if knet := julia.Find(closure, "Knet"); knet != nil {
		if artifact := j.use(knet, "libknet8"); artifact != nil {
			kernels := Step{Files: []string{artifact.Dir + "/libknet8" + python.Endings(j.Machine)[0]}, Lazy: true, DeepBind: true}
			f.Stages = append(f.Stages, &Stage{Name: KnetKernels, When: Use, Action: "Knet's GPU kernels", Steps: []Step{kernels}})
		}
	}
}
