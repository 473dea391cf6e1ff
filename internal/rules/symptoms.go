package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/rules/device"
	"github.com/culprit/culprit/internal/rules/loading"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// Symptom is a failure that was seen to happen, where the other rules predict one.
type Symptom struct {
	// What is a clause, such as "the cuBLAS stage crashed".
	What string
	// File is the library that failed, and Files all that were opened for it.
	File  string
	Files []string
	// Call is the driver's function that returned Code. Both are unset for any other failure.
	Call string
	Code int
}

// Account returns the index of the finding that explains a symptom, or -1.
func Account(findings []finding.Finding, s Symptom) int {
	find := func(fits func(finding.Finding) bool) int {
		return slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Note && fits(f) })
	}
	if status := nvidia.DriverStatusOf(s.Code); status != nil {
		for _, name := range status.Causes {
			// Of shadowed libraries, only the driver gives the driver's errors.
			if i := find(func(f finding.Finding) bool {
				return string(f.Cause) == name && (f.Cause != cause.LibraryShadowed || knowledge.IsDriverLibrary(f.Culprit))
			}); i >= 0 {
				return i
			}
		}
		return -1
	}
	// An unexplained failure of one library explains nothing about those that use it.
	faulty := func(f finding.Finding) bool {
		return f.Cause != cause.GPUWorkFailed && slices.Contains(s.Files, f.Culprit)
	}
	if i := find(faulty); i >= 0 || s.Code != 0 {
		return i
	}
	if s.File == nvidia.DriverSoname {
		return find(func(f finding.Finding) bool { return f.Cause.Is(cause.BlocksDriver) })
	}
	return find(func(f finding.Finding) bool { return f.Cause == cause.AddressSpaceLimit })
}

// Unaccounted makes the finding for a symptom that no other finding explains.
func Unaccounted(f *rule.Facts, s Symptom) finding.Finding {
	const outOfMemory = 2
	const unknown = 999
	starting := s.Call == "cuInit"
	limit := f.Machine.Limits.AddressSpace
	if s.Code == unknown && starting {
		return device.Wedged(f)
	}
	id := cause.GPUWorkFailed
	found := finding.Finding{Summary: s.What, Culprit: cmp.Or(s.File, "gpu")}
	status := nvidia.DriverStatusOf(s.Code)
	owner := f.Owner(s.File)
	switch {
	case s.Code == outOfMemory && starting && limit > 0:
		id = cause.AddressSpaceLimit
		found = *loading.OverLimit(f, "-v", limit)
		found.Summary = fmt.Sprintf("%s (error 2, \"out of memory\"): the limit on address space is %s", s.What, finding.Size(limit))
	case status != nil:
		id = cmp.Or(cause.ID(status.Assume), id)
		found.Summary = fmt.Sprintf("%s (error %d): %s", s.What, s.Code, status.Meaning)
		found.Advise(status.Advice)
	case owner != nil && !knowledge.IsDriverLibrary(s.File):
		// This is a guess, so it is not offered to `culprit fix`.
		found.Advise("if this stage fails alone, rule out damaged files by reinstalling " + owner.Name)
		fallthrough
	default:
		if f.OnWindows() {
			found.Advise("look for a fault of the GPU in Event Viewer, under the source nvlddmkm in the System log")
		} else {
			found.Advise("look for a fault of the GPU in the kernel's log", shell.Run("sudo", "dmesg").WithCode("| grep -E 'NVRM|Xid'"))
		}
	}
	found.Severity = finding.Error
	found.Attribute(id)
	return found
}
