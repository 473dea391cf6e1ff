package device

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/rule"
)

// askWhetherDriverIsReached keeps a supposed driver from passing under a loader
// with its own cache, as Nix's is. An installer or the container toolkit lists
// the driver only in the system's cache.
func askWhetherDriverIsReached(f *rule.Facts) []finding.Question {
	for _, used := range assumedDrivers(f) {
		runtime := used.Process.Runtime
		if used.Process.Foreign != nil || runtime.CachePath == loader.SystemCachePath || !needsDriver(f, used) {
			continue
		}
		if !searchesDriverFolder(f, used) {
			return []finding.Question{{
				What: "whether " + used.Module.Name + " will be found there, since " + runtime.Path +
					" ignores the system's ld.so.cache and folders",
				Settle: "run culprit there; unless that is NixOS, " +
					"link the driver's libraries into a folder of their own and put it on LD_LIBRARY_PATH",
			}}
		}
	}
	return nil
}

// needsDriver is false for a target without CUDA, whose driver check is played all the same.
func needsDriver(f *rule.Facts, used rule.Use) bool {
	return used.Framework.UsesGPU() || slices.Contains(f.Subjects, used.Framework) || len(f.CUDASubjects()) > 0
}

// searchesDriverFolder reports whether a search path names a folder in which a driver is put.
func searchesDriverFolder(f *rule.Facts, used rule.Use) bool {
	patterns := []string{
		"/usr/lib64", "/lib64", "/usr/lib/*-linux-gnu", "/lib/*-linux-gnu", nvidia.MountedDriverDir + "/lib*",
		nvidia.WSLLibraries, nvidia.ApptainerLibraries,
	}
	if !f.InImage() && f.Machine.Exists("/etc/NIXOS") {
		patterns = append(patterns, "/run/opengl-driver/lib")
	}
	for candidate := range used.Process.Search(used.Module.Name, used.Module.NeededBy) {
		for _, pattern := range patterns {
			if matched, _ := path.Match(pattern, path.Dir(candidate.Path)); matched { // The patterns are well formed.
				return true
			}
		}
	}
	return false
}
