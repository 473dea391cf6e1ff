package rules

import (
	"path"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/shell"
)

var staleBuild = Rule{
	Cause: "stale-build",
	Title: "a cache or compiled helper was made for another machine or version",
	Help: `CUDA.jl chooses its CUDA runtime as it is precompiled. On a login node or in a container build there is no driver, so it chooses none, and the cache keeps that choice when a GPU appears.

Mocha compiles its kernels with make, and refuses them once an update has changed their sources.

The fix is to build again beside a GPU, or to name the CUDA version in a preference so that no driver is needed.`,
	Avoid: "loading a CUDA module or reinstalling the driver: the cache is used whatever the machine has",
	check: func(f *Facts) []finding.Finding {
		if f.Julia == nil {
			return nil
		}
		return append(f.frozenRuntime(), f.staleKernels()...)
	},
}

func (f *Facts) frozenRuntime() []finding.Finding {
	r := f.juliaRuntime()
	if r == nil || r.Frozen == nil {
		return nil
	}
	const reason = ": it was precompiled without a driver, and keeps that choice"
	found := finding.Finding{Severity: finding.Error, Culprit: path.Dir(r.Frozen[0]), Summary: "CUDA.jl will find no CUDA runtime" + reason}
	found.Add("cache", r.Frozen[0]+", which records cuda=none")
	if !f.hasGPU() {
		found.Severity = finding.Warning
		found.Summary = "on a GPU machine that shares this depot, CUDA.jl will find no CUDA runtime" + reason
	}
	if cuda := f.suitedRuntime(); cuda != "" {
		found.Advise("name the version, which holds wherever the project is precompiled", f.pinRuntime(cuda))
	} else {
		found.Advise("name the version, which holds wherever the project is precompiled; with --driver, this gives the command")
	}
	found.Advise("or delete the cache, and next use the project on the GPU machine", shell.Run(append([]string{"rm"}, r.Frozen...)...))
	return []finding.Finding{found}
}

// staleKernels makes the comparison of times that Mocha makes.
func (f *Facts) staleKernels() []finding.Finding {
	mocha := julia.Find(f.juliaPackages(), "Mocha")
	if mocha == nil {
		return nil
	}
	dir := mocha.Dir + "/src/cuda/kernels"
	built, err := f.Machine.Stat(dir + "/kernels.ptx")
	for _, file := range f.Machine.Glob(dir, "*.impl") {
		if source, _ := f.Machine.Stat(file); err == nil && source.Modified <= built.Modified {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: dir + "/kernels.ptx", Avoid: "changing cuDNN or the library path, which play no part"}
		found.Summary = "Mocha's GPU backend will fail: its kernels have not been compiled"
		if err == nil {
			found.Summary = "Mocha's GPU backend will fail: its kernels are older than their sources"
			found.Add("newer", file)
		}
		if _, asked := f.Machine.LookupEnv("MOCHA_USE_CUDA"); asked {
			found.Severity = finding.Error
		}
		found.Advise("compile them", shell.Run("make", "-C", dir))
		return []finding.Finding{found}
	}
	return nil
}
