package fix

import (
	"strconv"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// InstallCommand writes the command that installs a set into the active environment with pip, uv or conda.
// The supposed driver is "" if the set is for the one that runs here.
func InstallCommand(manager string, set *solve.PythonSet, supposedDriver version.Version) []string {
	cuda := set.Builds[0].CUDA.Cut(1)
	if manager == "conda" {
		return withCUDAOverride(driverCUDA(supposedDriver), condaInstall(set, cuda))
	}
	command := []string{"pip", "install"}
	if manager == "uv" {
		command = []string{"uv", "pip", "install"}
	}
	var requirements []finding.Requirement
	for _, build := range set.Builds {
		switch requirements = append(requirements, build.Requirement()); {
		case build.Index == "":
		case len(set.Builds) == 1:
			command = append(command, "--index-url", build.Index)
		case manager == "uv":
			// PyTorch's index holds old copies of other packages, at which uv would stop.
			command = append(command, "--extra-index-url", build.Index, "--index-strategy", "unsafe-best-match")
		default:
			command = append(command, "--extra-index-url", build.Index)
		}
	}
	requirements = append(requirements, set.Extensions...)
	if set.CuDNN != "" {
		requirements = append(requirements, finding.Requirement{Name: "nvidia-cudnn-cu" + strconv.Itoa(cuda.Major()), Spec: set.CuDNN})
	}
	for _, r := range requirements {
		command = append(command, r.Name+string(r.Spec))
	}
	return command
}

// condaInstall gives upper bounds, since conda-forge builds other releases than PyPI has, and later.
func condaInstall(set *solve.PythonSet, cuda version.Version) []string {
	command := []string{"conda", "install", "--channel", "conda-forge", "cuda-version=" + string(cuda)}
	for _, build := range set.Builds {
		if names := plan.Named(build.Framework).Conda; build.Framework == "cupy" || names == nil {
			command = append(command, build.Framework+"<="+string(build.Version))
		} else {
			command = append(command, names[len(names)-1]+"[version='<="+string(build.Version)+"',build='*cuda*']")
		}
		if build.Framework == "jax" {
			command = append(command, "jax")
		}
	}
	for _, extension := range set.Extensions {
		command = append(command, extension.Name)
	}
	if set.CuDNN != "" {
		command = append(command, "cudnn"+string(set.CuDNN))
	}
	return command
}
