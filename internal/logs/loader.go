package logs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// splitLibrary takes a Linux or Windows path apart into NVIDIA's library, if it is one, and its major.
func splitLibrary(file string) (*nvidia.Library, version.Version) {
	_, suffix := nvidia.SplitName(base(file))
	return nvidia.LibraryOf(base(file)), suffix
}

func versionAbsent(q *inquiry) {
	q.what = fmt.Sprintf("%s needs %s", cmp.Or(base(q.by), "a library"), q.name)
	q.lacks = q.name
	switch family, _, _ := strings.Cut(q.name, "_"); family {
	case "GLIBC":
		q.favour(cause.GlibcOld, 1, "the system's glibc is older than "+strings.TrimPrefix(q.name, "GLIBC_"))
	case "GLIBCXX", "CXXABI", "GCC", "GOMP", "OMP":
		s := q.favour(cause.CxxRuntimeOld, 1, cmp.Or(q.path, "the C++ runtime")+" is too old to have it")
		if prefix := q.prefix(); containsAny(prefix, "conda", "/envs/", "forge") && !private(q.path) {
			s.Advise("let the conda environment's newer copy load first", prependCommand(prefix+"/lib"))
		}
	default:
		if !strings.Contains(q.path, ".so") {
			return
		}
		q.library = nvidia.LibraryOf(q.path)
		q.suppose(odds{cause.LibraryShadowed, 50}, odds{cause.MixedLibraryVersions, 20})
		if q.library != nil {
			q.favour(cause.SonameMajorMismatch, 60, "another major's file may have been linked to this name")
		}
	}
}

func unmapped(q *inquiry) {
	switch {
	case containsAny(q.have, "alloc") || containsAny(q.quote, "zero-fill"):
		q.suppose(odds{cause.AddressSpaceLimit, certain})
	case q.have != "":
		q.suppose(odds{cause.NoExecMount, certain})
	case containsAny(q.path, "/tmp/", "/dev/shm/", "/.cache/"):
		q.favour(cause.NoExecMount, 200, "it lies in a folder for temporary files, and those are often mounted noexec")
	case containsAny(q.path, "global_deps"):
		q.favour(cause.NoExecMount, 60, "this file is small and is loaded first, so it is not room that is short")
	case nvidia.LibraryOf(q.path) != nil || rule.IsTorchLibrary(base(q.path)):
		q.favour(cause.AddressSpaceLimit, 80, "a limit such as `ulimit -v` leaves no room for so large a library")
	default:
		q.suppose(odds{cause.NoExecMount, 30})
	}
}
