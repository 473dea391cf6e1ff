package remedy

import (
	"cmp"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// InstallSet writes the command that installs a set into the active environment with pip, uv or conda.
// The supposed driver is "" if the set is for the one that runs here.
func InstallSet(manager string, set *solve.PythonSet, supposedDriver version.Version) []string {
	switch manager {
	case "conda":
		conda := activeConda()
		conda.cuda = driverCUDA(supposedDriver)
		return conda.Install(condaPackagesOf(set))
	case "uv":
		return uvFor("").Install(wheelsOf(set))
	}
	return ActivePip().Install(wheelsOf(set))
}

func wheelsOf(set *solve.PythonSet) *finding.PackageChange {
	change := &finding.PackageChange{KeepPyPI: len(set.Builds) > 1}
	for _, build := range set.Builds {
		change.Install = append(change.Install, build.Requirement())
		change.Index = cmp.Or(change.Index, build.Index)
	}
	change.Install = append(change.Install, set.Extensions...)
	if set.CuDNN != "" {
		wheel := nvidia.LibraryNamed("cudnn").Distribution(set.Builds[0].CUDA.Major())
		change.Install = append(change.Install, finding.Requirement{Name: wheel, Spec: set.CuDNN})
	}
	return change
}

// condaPackagesOf gives upper bounds, since conda-forge builds other releases than PyPI has, and later.
func condaPackagesOf(set *solve.PythonSet) *finding.PackageChange {
	install := []finding.Requirement{{Name: "cuda-version", Spec: version.Spec("=" + set.Builds[0].CUDA.Cut(1))}}
	for _, build := range set.Builds {
		framework := condaPackageOf(build.Framework)
		framework.Spec = version.Spec("<=" + build.Version)
		install = append(install, framework)
		if build.Framework == "jax" {
			install = append(install, finding.Requirement{Name: "jax"})
		}
	}
	for _, extension := range set.Extensions {
		install = append(install, finding.Requirement{Name: extension.Name})
	}
	if set.CuDNN != "" {
		install = append(install, finding.Requirement{Name: "cudnn", Spec: set.CuDNN})
	}
	return &finding.PackageChange{Conda: true, Index: CondaForge, Install: install}
}
