package cause

// The causes by which a Julia project's own state is at fault.
const (
	StaleBuild         ID = "stale-build"
	PreferenceIgnored  ID = "preference-ignored"
	BackendNotImported ID = "backend-not-imported"
)

var julia = []Entry{
	{
		ID:    StaleBuild,
		Title: "a cache or compiled helper was made for another machine or version",
		Help: `CUDA.jl chooses its CUDA runtime as it is precompiled. On a login node or in a container build there is no driver, so it chooses none, and the cache keeps that choice when a GPU appears.

Mocha compiles its kernels with make, and refuses them once an update has changed their sources.

The fix is to build again beside a GPU, or to name the CUDA version in a preference so that no driver is needed.`,
		Avoid:  "loading a CUDA module or reinstalling the driver: the cache is used whatever the machine has",
		Advice: Advice{Fix: "build or precompile it again, on a machine with the GPU"},
		InJulia: Advice{
			Fix: "on a machine with the GPU, delete the GPU packages' folders under .julia/compiled, and import them again",
		},
		Factors: []Factor{{"cached-build", 10}, {"cluster", 2}},
	},
	{
		ID:    PreferenceIgnored,
		Title: "Julia ignores a preference, because its project does not list the package",
		Help: `A setting in LocalPreferences.toml counts only if the Project.toml beside it lists the package under [deps], [extras] or [weakdeps]. Otherwise Julia passes over it without a word, and CUDA.jl chooses another runtime than the one asked for. Copying LocalPreferences.toml from another project has this result.

The fix is one line under [extras].`,
		Avoid: "clearing the precompile cache, which is not at fault",
	},
	{
		ID:    BackendNotImported,
		Title: "the package that switches the GPU on is not in the project, or not imported",
		Help: `Flux from 0.14 and Lux from 0.5 reach the GPU through extensions, which load only once CUDA and cuDNN (or LuxCUDA) are imported. Without them a model stays on the CPU, although CUDA.functional() may be true.

The fix is to add those packages and import them. --import Flux,CUDA,cuDNN checks the imports of a script.`,
		Avoid: "installing cuDNN on the system: it is the Julia package that is missing",
		Advice: Advice{
			Fix:      "add the backend's packages, and put `using CUDA, cuDNN` in the program",
			Commands: [][]string{{"julia", "--project", "-e", `using Pkg; pkg"add CUDA cuDNN"`}},
		},
		Factors: []Factor{{"gpu-works", 10}, {"julia-cudnn", 0.2}, {"julia-layer", 4}},
	},
}
