package plan

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// Julia makes the plans of a Julia project from its manifest and its packages' own files.
type Julia struct {
	*julia.Environment
	Platform julia.Platform
	// Runtime is nil unless a subject depends on CUDA_Runtime_jll.
	Runtime *julia.Runtime
	// Driver is the libcuda that Julia finds, or "", and Level the newest CUDA that it supports.
	Driver string
	Level  version.Version
	// Packages gives the package behind each subject.
	Packages map[*Framework]*julia.Package
	// Unfetched lists the artifacts that are needed and not installed, and
	// Unmatched the JLLs that have none for the toolkit that was chosen.
	Unfetched []inventory.Artifact
	Unmatched []*julia.Package

	inv     *inventory.Inventory
	process *loader.Process
	// internal is the library whose code calls dlopen.
	internal string
	jlls     map[*julia.Package][]Step
}

// juliaFootprint is the least address space that Julia 1.8, 1.10 and 1.12 were seen to take on starting.
const juliaFootprint = 600 << 20

// NewJulia completes the start of Julia in a process, which is nil if that cannot be modelled.
func NewJulia(inv *inventory.Inventory, process *loader.Process) *Julia {
	j := &Julia{
		Environment: inv.Julia,
		inv:         inv,
		process:     process,
		Packages:    map[*Framework]*julia.Package{},
		jlls:        map[*julia.Package][]Step{},
	}
	j.Platform = julia.Platform{"os": j.OS(), "arch": "x86_64", "libc": "glibc", "cxxstring_abi": "cxx11", "libgfortran_version": "5.0.0"}
	release := inv.GPU().Module
	if inv.OnWindows() {
		delete(j.Platform, "libc")
	} else if process != nil {
		if process.Runtime.Arch == object.ARM64 {
			j.Platform["arch"] = "aarch64"
			j.Platform["cuda_platform"] = "sbsa"
			if inv.Machine.Exists("/etc/nv_tegra_release") {
				j.Platform["cuda_platform"] = "jetson"
			}
		}
		caller := j.start(process)
		if driver := process.Fork().Open(nvidia.DriverSoname, caller, loader.Mode{Lazy: true}).Root; driver != nil && !driver.Assumed() {
			// A login node can have the driver's library and no device.
			j.Driver = driver.Path
			release = cmp.Or(release, inv.Release(driver.Path))
		}
	}
	level, _ := nvidia.DriverLevel(release)
	if nvidia.IsDriverRelease(release) {
		j.Level = level.CUDA
	}
	return j
}

// start opens what libjulia does, and returns the module that opens all else.
func (j *Julia) start(process *loader.Process) *loader.Module {
	caller := process.Program
	private := j.Dir + "/lib/julia/"
	names := []string{private + "libgcc_s.so.1", private + "libopenlibm.so", j.cxxRuntime(process), private + "libjulia-internal.so"}
	for _, name := range names {
		load := process.Open(name, process.Program, loader.Mode{Global: true})
		if !load.Failed() && strings.HasSuffix(name, "-internal.so") {
			caller = load.Root
			j.internal = name
		}
	}
	process.Mapped = max(process.Mapped, juliaFootprint)
	return caller
}

// cxxRuntime returns the system's libstdc++ if it has the symbol version that
// libjulia asks for, which is newer than the bundled one's, and else that one.
func (j *Julia) cxxRuntime(process *loader.Process) string {
	const name = "libstdc++.so.6"
	for module := range process.Modules() {
		if !strings.HasPrefix(path.Base(module.Name), "libjulia.so") || j.Machine.Getenv("JULIA_PROBE_LIBSTDCXX") == "0" {
			continue
		}
		system := process.Fork().Open(name, module, loader.Mode{Lazy: true}).Root
		if system != nil && slices.Contains(system.File.DefinedVersions(), firstString(module.File, "GLIBCXX_3.")) {
			return system.Path
		}
	}
	return j.Dir + "/lib/julia/" + name
}

// ConcernsGPU reports whether a Julia package is known to load CUDA, or to do so when it is told to.
func ConcernsGPU(name string) bool {
	return slices.Contains([]string{julia.RuntimeJLL, "CUDA", "cuDNN", "CuArrays", "Flux", "Lux", "LuxCUDA", "Knet", "Mocha"}, name)
}

// usesGPU reports whether a package is, or depends on, one that concerns the GPU.
func usesGPU(pkg *julia.Package) bool {
	return slices.ContainsFunc(pkg.Closure(), func(p *julia.Package) bool { return ConcernsGPU(p.Name) })
}

// GPUPackages lists the active project's packages that concern the GPU, each after those that it depends on.
func (j *Julia) GPUPackages() (packages []*julia.Package) {
	for _, pkg := range j.Stack[0].Packages {
		if j.Direct(pkg.Name) == pkg && usesGPU(pkg) {
			packages = append(packages, pkg)
		}
	}
	slices.SortStableFunc(packages, func(a, b *julia.Package) int { return len(a.Closure()) - len(b.Closure()) })
	return packages
}

// Subject makes the plan for `using` a package. GPUs are those that the toolkit is chosen for.
func (j *Julia) Subject(pkg *julia.Package, gpus []nvidia.Capability) *Framework {
	f := &Framework{Plan: &Plan{Name: pkg.Name, Title: pkg.Name}, Package: new(inventory.OfJulia(pkg)), Version: pkg.Version}
	j.Packages[f] = pkg
	closure := pkg.Closure()
	using := &Stage{When: Import, Action: "`using " + pkg.Name + "`"}
	f.Stages = []*Stage{using}
	has := func(name string) bool { return julia.Find(closure, name) != nil }
	switch {
	case has(julia.RuntimeJLL):
		j.planArtifacts(f, closure, gpus)
	case has("Mocha"):
		j.planMocha(f)
	case has("CUDA"), has("CuArrays"), has("Knet"):
		j.planDiscovery(f, closure)
	}
	return f
}

func (j *Julia) planArtifacts(f *Framework, closure []*julia.Package, gpus []nvidia.Capability) {
	runtime := julia.Find(closure, julia.RuntimeJLL)
	using := f.Stages[0]
	if j.Runtime == nil {
		j.Runtime = j.ChooseRuntime(runtime, j.Platform, j.Level, gpus)
		j.Platform["cuda"] = string(cmp.Or(j.Runtime.CUDA, "none"))
		j.Platform["cuda_local"] = strconv.FormatBool(j.Runtime.Local)
	}
	f.Runtime = gpu.CUDA
	f.CUDAVersion = j.Runtime.CUDA
	f.Stages = append(f.Stages, &Stage{When: Use, Action: "GPU work in " + f.Title, Steps: []Step{{Driver: true}}})
	cudnn := julia.Find(closure, "CUDNN_jll") != nil
	if j.Runtime.Local {
		j.planLocal(f, cudnn)
		return
	}
	for _, pkg := range closure {
		if strings.HasSuffix(pkg.Name, "_jll") && slices.Contains(pkg.Closure(), runtime) {
			for _, jll := range pkg.Closure() {
				using.Steps = append(using.Steps, j.jllSteps(jll)...)
			}
		}
	}
	if cudnn {
		f.Stages = append(f.Stages, cuDNNStage())
	}
}

// cuDNNStage is the first use of cuDNN, after any steps that open it.
func cuDNNStage(opening ...Step) *Stage {
	steps := append(opening, Step{Exercise: []string{"cudnn"}})
	return &Stage{Name: "cudnn", When: Use, Action: "the first call into cuDNN", Steps: steps}
}

// jllSteps opens a JLL's libraries by absolute path, in the order of its wrapper.
func (j *Julia) jllSteps(pkg *julia.Package) (steps []Step) {
	name, isJLL := strings.CutSuffix(pkg.Name, "_jll")
	// The driver's JLL holds a libcuda that it opens only after trying it on the GPU.
	if known, done := j.jlls[pkg]; done || !isJLL || name == "CUDA_Driver" {
		return known
	}
	defer func() { j.jlls[pkg] = steps }()
	if pkg.Stdlib() && j.inv.OnWindows() {
		// Julia's own DLLs lie beside it, where a JLL's call does not search.
		return []Step{{DLLDirs: []string{j.Dir + "/bin"}}}
	} else if pkg.Stdlib() {
		return j.bundled(pkg)
	}
	artifact := j.use(pkg, name)
	if artifact == nil {
		if j.Runtime.CUDA != "" && pkg.Dir != "" && j.Select(pkg, name, j.Platform) == nil {
			j.Unmatched = append(j.Unmatched, pkg)
		}
		return nil
	}
	for _, product := range j.Products(pkg, artifact) {
		steps = append(steps, Step{Files: []string{product.Path}, Lazy: product.Lazy, Global: product.Global, DeepBind: product.DeepBind})
	}
	return steps
}

// use selects an artifact and enters it in the inventory. It returns nil if there is none on disk.
func (j *Julia) use(pkg *julia.Package, name string) *julia.Artifact {
	artifact := j.Select(pkg, name, j.Platform)
	if artifact == nil {
		return nil
	}
	entry := inventory.Artifact{Artifact: artifact, Owner: pkg}
	if !j.Machine.IsDir(artifact.Dir) {
		j.Unfetched = append(j.Unfetched, entry)
		return nil
	}
	if j.inv.ArtifactOf(artifact.Dir) == nil {
		j.inv.Artifacts = append(j.inv.Artifacts, entry)
	}
	return artifact
}

// bundled opens the libraries that one of Julia's own JLLs names.
func (j *Julia) bundled(pkg *julia.Package) (steps []Step) {
	for _, file := range j.Machine.Glob(j.Dir, "share/julia/stdlib/v*/"+pkg.Name+"/src/*.jl") {
		for word := range strings.SplitSeq(julia.Code(j.Machine, file), `"`) {
			if strings.HasPrefix(word, "lib") && strings.Contains(word, ".so") {
				steps = append(steps, Step{Names: []string{word}, Caller: j.internal, Lazy: true, Failure: Ignore})
			}
		}
	}
	return steps
}
