package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// juliaRuntime returns the project's choice of CUDA, or nil if it makes none.
func (f *Facts) juliaRuntime() *julia.Runtime {
	if f.Julia == nil || f.JuliaPlan.Runtime == nil || f.JuliaPlan.Runtime.Offered == nil {
		return nil
	}
	return f.JuliaPlan.Runtime
}

// suitedRuntime returns the toolkit that suits the driver and GPUs, or "".
func (f *Facts) suitedRuntime() version.Version {
	return f.juliaRuntime().Best(f.JuliaPlan.Level, nvidia.Capabilities(f.VisibleGPUs()))
}

// pinRuntime writes the command that sets the preference and lists the package for it.
func (f *Facts) pinRuntime(cuda version.Version) shell.Command {
	set := fmt.Sprintf(`CUDA.set_runtime_version!(v"%s")`, cuda)
	if f.Julia.Direct("CUDA") == nil {
		return f.inJulia(`using Pkg; Pkg.add("CUDA"; preserve=PRESERVE_ALL); using CUDA; ` + set)
	}
	return f.inJulia("using CUDA; " + set)
}

// proposeRuntime is Julia's counterpart of choosing another build.
func (f *Facts) proposeRuntime(found *finding.Finding) {
	if r := f.juliaRuntime(); r != nil && f.suitedRuntime() != "" && f.suitedRuntime() != r.CUDA {
		found.Advise("have CUDA.jl use its CUDA "+string(f.suitedRuntime()), f.pinRuntime(f.suitedRuntime()))
	}
}

// unfitRuntime reports a choice that leaves the project without a toolkit that works.
func (f *Facts) unfitRuntime() (findings []finding.Finding) {
	r := f.juliaRuntime()
	level := f.JuliaPlan.Level
	if r == nil {
		return nil
	}
	const effect = "CUDA.jl will find no CUDA runtime: "
	offered := fmt.Sprintf("%s has CUDA %s to %s", r.Package, r.Offered[0], r.Offered[len(r.Offered)-1])
	found := finding.Finding{Severity: finding.Error, Culprit: cmp.Or(r.Preferences.Files["local"], r.Preferences.Files["version"], r.Package.Name)}
	unfit := slices.IndexFunc(f.VisibleGPUs(), func(d nvidia.Device) bool { return d.Capability != 0 && r.CUDA != "" && dropped(r.CUDA, d.Capability) })
	switch {
	case r.Local && f.JuliaPlan.Toolkit() == nil:
		found.Cause = toolkitNotFound.Cause
		found.Summary = effect + "a preference asks for a local toolkit, and none is found"
		found.Add("set in", found.Culprit)
		found.Advise("load the toolkit's module, or set CUDA_PATH to its folder")
		found.Advise("or remove the preference, so that Julia downloads a toolkit")
		if !f.hasGPU() {
			found.Severity = finding.Warning
		}
	case r.Local, r.Frozen != nil:
		return nil
	case r.CUDA == "" && r.Requested != "":
		found.Cause = packageIncompatible.Cause
		found.Summary = fmt.Sprintf("%sa preference asks for CUDA %s, which %s does not have", effect, r.Requested, r.Package.Name)
		found.Add("set in", found.Culprit)
		found.Add("offers", offered)
		f.proposeRuntime(&found)
		found.Advise("or remove the preference")
	case r.CUDA == "" && level != "":
		found.Cause = driverOld.Cause
		found.Culprit = "nvidia driver"
		found.Summary = fmt.Sprintf("%sthe driver supports up to CUDA %s", effect, level)
		found.Add("offers", offered)
		found.Advise("as root, update the driver; or use an older CUDA.jl")
	case r.CUDA == "" && (f.hasGPU() || f.JuliaPlan.Driver != ""):
		f.Ask("which CUDA runtime Julia chooses, since the driver's version is not known", "give --driver the version that `nvidia-smi` shows")
		return nil
	case r.CUDA == "":
		found.Cause = staleBuild.Cause
		found.Severity = finding.Note
		found.Summary = "Julia loads no CUDA library here, since it chooses them by the driver; precompiling here would keep that choice for a GPU machine"
		found.Advise("give --driver the version on the GPU machine, to check the libraries that are loaded there")
	case unfit >= 0:
		found.Cause = archUnsupported.Cause
		found.Summary = fmt.Sprintf("CUDA.jl cannot compile kernels: CUDA %s has dropped the %s", r.CUDA, f.VisibleGPUs()[unfit])
		f.proposeRuntime(&found)
		found.Advise("or use an older CUDA.jl")
	default:
		return f.unmatchedJLLs(r)
	}
	return []finding.Finding{found}
}

func dropped(cuda version.Version, capability nvidia.Capability) bool {
	return !julia.Targets(cuda, capability) && !cuda.Before(capability.Generation().First)
}

// unmatchedJLLs reports a library that has no build for the chosen toolkit, and so loads nothing.
func (f *Facts) unmatchedJLLs(r *julia.Runtime) (findings []finding.Finding) {
	for _, pkg := range f.JuliaPlan.Unmatched {
		var builds []version.Version
		for _, artifact := range f.Julia.Artifacts(pkg) {
			builds = append(builds, artifact.CUDA())
		}
		if len(builds) == 0 || slices.Contains(builds, "") {
			continue
		}
		found := finding.Finding{Cause: packageIncompatible.Cause, Severity: finding.Error, Culprit: pkg.Name}
		// Other JLLs may match toolkits by rules of their own.
		if pkg.Name != "CUDNN_jll" {
			found.Severity = finding.Warning
		}
		found.Summary = fmt.Sprintf("%s will not be available: it has no build for CUDA %s, which %s chose", pkg, r.CUDA, r.Package.Name)
		for _, cuda := range slices.Backward(r.Offered) {
			if cuda.Major() <= f.JuliaPlan.Level.Major() && slices.ContainsFunc(builds, func(v version.Version) bool { return v.Major() == cuda.Major() && !cuda.Before(v) }) {
				found.Advise("have CUDA.jl use its CUDA "+string(cuda), f.pinRuntime(cuda))
				break
			}
		}
		found.Advise("or update the project's packages", f.inJulia("using Pkg; Pkg.update()"))
		findings = append(findings, found)
	}
	return findings
}
