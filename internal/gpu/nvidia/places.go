package nvidia

import (
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// These say where NVIDIA's libraries lie. The patterns are for machine.Glob.

// PrefixDirs lists the library folders under a conda or virtual environment.
func PrefixDirs(windows bool) []string {
	if windows {
		return []string{"Library/bin", "Library/bin/x64", "bin", "Library/nvvm/bin", "Library/nvvm/bin/x64"}
	}
	return []string{"lib", "lib64", "targets/*/lib", "nvvm/lib64"}
}

// SiteDirs lists the library folders under site-packages.
func SiteDirs(windows bool) []string {
	if windows {
		return []string{"nvidia/*/bin", "nvidia/*/bin/x86_64", "nvidia/cuda_nvcc/nvvm/bin", "torch/lib", "cu*/bin", "tensorrt*_libs"}
	}
	return []string{"nvidia/*/lib", "nvidia/cuda_nvcc/nvvm/lib64", "torch/lib", "cu*/lib", "lib*/lib64", "tensorrt*_libs"}
}

// FilePattern matches the file names of the libraries, and some others.
func FilePattern(windows bool) string {
	if windows {
		return "[cn]*.dll"
	}
	return "lib[cn]*.so.*"
}

// InstalledDirs lists the folders in which installers, distributions and container runtimes put the libraries.
func InstalledDirs(m *machine.Machine, toolkits []Toolkit) (dirs []string) {
	for _, toolkit := range toolkits {
		dirs = append(dirs, toolkit.LibraryDirs(m)...)
		if !m.IsWindows() {
			dirs = append(dirs, toolkit.Dir+"/compat")
		}
	}
	if m.IsWindows() {
		for _, pattern := range []string{"bin", "bin/1*", "bin/1*/x64"} {
			found := m.Glob(programFiles(m), "NVIDIA/CUDNN/v*/"+pattern)
			slices.Reverse(found)
			dirs = append(dirs, found...)
		}
		return dirs
	}
	for _, pattern := range []string{
		WSLLibraries[1:], "usr/local/nvidia/lib*", "run/opengl-driver/lib", ApptainerLibraries[1:],
		"usr/lib/*-linux-gnu", "usr/lib64",
		"usr/lib/*-linux-gnu/nvidia", "usr/lib/*-linux-gnu/nvidia/current",
		"usr/lib/*-linux-gnu/tegra", "usr/lib*/nvidia*", "usr/local/lib",
	} {
		dirs = append(dirs, m.Glob("/", pattern)...)
	}
	return dirs
}
