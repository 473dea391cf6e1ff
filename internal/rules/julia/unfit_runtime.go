package julia

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// UnfitRuntime reports a choice that leaves the project without a toolkit that works.
var UnfitRuntime = rule.Rule{Applies: rule.InJulia, Check: unfitRuntime}

func unfitRuntime(f *rule.Facts) (findings []finding.Finding) {
	r := propose.ChosenRuntime(f)
	level := f.JuliaPlan.Level
	if r == nil {
		return nil
	}
	const effect = "CUDA.jl will find no CUDA runtime: "
	offered := fmt.Sprintf("%s has CUDA %s to %s", r.Package, r.Offered[0], r.Offered[len(r.Offered)-1])
	found := finding.Finding{
		Severity: finding.Error,
		Culprit:  cmp.Or(r.Preferences.Files["local"], r.Preferences.Files["version"], r.Package.Name),
	}
	unfit := slices.IndexFunc(f.VisibleGPUs(), func(d nvidia.Device) bool {
		return d.Capability != 0 && r.CUDA != "" && dropped(r.CUDA, d.Capability)
	})
	switch {
	case r.Local && f.JuliaPlan.Toolkit() == nil:
		found.Cause = cause.ToolkitNotFound
		found.Summary = effect + "a preference asks for a local toolkit, and none is found"
		found.Add("set in", found.Culprit)
		found.Advise("load the toolkit's module, or set CUDA_PATH to its folder")
		found.Advise("remove the preference, so that Julia downloads a toolkit")
		if !f.HasGPU() {
			found.Severity = finding.Warning
		}
	case r.Local, r.Frozen != nil:
		return nil
	case r.CUDA == "" && r.Requested != "":
		found.Cause = cause.PackageIncompatible
		found.Summary = fmt.Sprintf("%sa preference asks for CUDA %s, which %s does not have", effect, r.Requested, r.Package.Name)
		found.Add("set in", found.Culprit)
		found.Add("offers", offered)
		propose.Runtime(f, &found)
		found.Advise("remove the preference")
	case r.CUDA == "" && level != "":
		found.Cause = cause.DriverOld
		found.Culprit = "nvidia driver"
		found.Summary = fmt.Sprintf("%sthe driver supports up to CUDA %s", effect, level)
		found.Add("offers", offered)
		found.Advise(propose.AsRoot(f, "update the driver; or use an older CUDA.jl"))
	case driverDecides(f, r):
		return nil
	case r.CUDA == "":
		found.Cause = cause.StaleBuild
		found.Severity = finding.Note
		found.Summary = "Julia loads no CUDA library here, since it chooses them by the driver; precompiling here would " +
			"keep that choice for a GPU machine"
		found.Advise("give --driver the version on the GPU machine, to check the libraries that are loaded there")
	case unfit >= 0:
		found.Cause = cause.ArchUnsupported
		found.Summary = fmt.Sprintf("CUDA.jl cannot compile kernels: CUDA %s has dropped the %s", r.CUDA, f.VisibleGPUs()[unfit])
		propose.Runtime(f, &found)
		found.Advise("use an older CUDA.jl")
	default:
		return unmatchedJLLs(f, r)
	}
	return []finding.Finding{found}
}

func dropped(cuda version.Version, capability nvidia.Capability) bool {
	return !julia.Targets(cuda, capability) && !cuda.Before(capability.Generation().First)
}

// unmatchedJLLs reports a library that has no build for the chosen toolkit, and so loads nothing.
func unmatchedJLLs(f *rule.Facts, r *julia.Runtime) (findings []finding.Finding) {
	for _, pkg := range f.JuliaPlan.Unmatched {
		var builds []version.Version
		for _, artifact := range f.Julia.Artifacts(pkg) {
			builds = append(builds, artifact.CUDA())
		}
		if len(builds) == 0 || slices.Contains(builds, "") {
			continue
		}
		found := finding.Finding{Cause: cause.PackageIncompatible, Severity: finding.Error, Culprit: pkg.Name}
		// Other JLLs may match toolkits by rules of their own.
		if pkg.Name != "CUDNN_jll" {
			found.Severity = finding.Warning
		}
		found.Summary = fmt.Sprintf("%s will not be available: it has no build for CUDA %s, which %s chose", pkg, r.CUDA, r.Package.Name)
		for _, cuda := range slices.Backward(r.Offered) {
			suits := func(v version.Version) bool { return v.Major() == cuda.Major() && !cuda.Before(v) }
			if cuda.Major() <= f.JuliaPlan.Level.Major() && slices.ContainsFunc(builds, suits) {
				found.Advise("have CUDA.jl use its CUDA "+string(cuda), propose.PinRuntime(f, cuda))
				break
			}
		}
		found.Advise("update the project's packages", propose.JuliaCommand(f, "using Pkg; Pkg.update()"))
		findings = append(findings, found)
	}
	return findings
}
