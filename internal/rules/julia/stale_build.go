package julia

import (
	"path"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// StaleBuild finds that a cache or compiled helper was made for another machine or version.
var StaleBuild = rule.Rule{
	Cause:   cause.StaleBuild,
	Applies: rule.InJulia,
	Check:   func(f *rule.Facts) []finding.Finding { return append(frozenRuntime(f), staleKernels(f)...) },
}

func frozenRuntime(f *rule.Facts) []finding.Finding {
	r := propose.ChosenRuntime(f)
	if r == nil || r.Frozen == nil {
		return nil
	}
	const reason = ": it was precompiled without a driver, and keeps that choice"
	found := finding.Finding{Severity: finding.Error, Culprit: path.Dir(r.Frozen[0]), Summary: "CUDA.jl will find no CUDA runtime" + reason}
	found.Add("cache", r.Frozen[0]+", which records cuda=none")
	if !f.HasGPU() {
		found.Severity = finding.Warning
		found.Summary = "on a GPU machine that shares this depot, CUDA.jl will find no CUDA runtime" + reason
	}
	if cuda := propose.SuitedRuntime(f); cuda != "" {
		found.Advise("name the version, which holds wherever the project is precompiled", propose.PinRuntime(f, cuda))
	} else {
		found.Advise("name the version, which holds wherever the project is precompiled; with --driver, this gives the command")
	}
	found.Advise("delete the cache, and next use the project on the GPU machine", shell.Run(append([]string{"rm"}, r.Frozen...)...))
	return []finding.Finding{found}
}

// staleKernels makes the comparison of times that Mocha makes.
func staleKernels(f *rule.Facts) []finding.Finding {
	mocha := julia.Find(juliaPackages(f), "Mocha")
	if mocha == nil {
		return nil
	}
	dir := mocha.Dir + "/src/cuda/kernels"
	built, err := f.Machine.Stat(dir + "/kernels.ptx")
	for _, file := range f.Machine.Glob(dir, "*.impl") {
		if source, _ := f.Machine.Stat(file); err == nil && source.Modified <= built.Modified {
			continue
		}
		found := finding.Finding{
			Severity: finding.Warning,
			Culprit:  dir + "/kernels.ptx",
			Avoid:    "changing cuDNN or the library path, which play no part",
		}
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
