package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
)

var gpuWorkFailed = Rule{
	Cause: "gpu-work-failed",
	Title: "real work failed on the GPU, for a reason that no file shows",
	Help: `A stage of ` + "`culprit probe`" + ` returned an error, gave other numbers than the CPU, crashed or never finished, and none of the other causes accounts for it. The finding names the stage, the file and what the library said.

If the driver's own stages fail, suspect the machine: a full or exclusive GPU, or a hardware fault, which the kernel logs as an Xid. If one library's stage fails alone, suspect that library's files.`,
	Avoid: "reinstalling everything: the stages that passed are sound",
}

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

// startCauses can keep a driver from being opened at all.
var startCauses = []finding.Cause{"driver-not-injected", "driver-missing", "library-not-on-path", "no-device"}

// Account returns the index of the finding that explains a symptom, or -1.
func Account(findings []finding.Finding, s Symptom) int {
	find := func(fits func(finding.Finding) bool) int {
		return slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Note && fits(f) })
	}
	if status := nvidia.DriverStatusOf(s.Code); status != nil {
		for _, cause := range status.Causes {
			// Of shadowed libraries, only the driver gives the driver's errors.
			if i := find(func(f finding.Finding) bool {
				return string(f.Cause) == cause && (f.Cause != libraryShadowed.Cause || knowledge.IsDriverLibrary(f.Culprit))
			}); i >= 0 {
				return i
			}
		}
		return -1
	}
	// An unexplained failure of one library explains nothing about those that use it.
	faulty := func(f finding.Finding) bool {
		return f.Cause != gpuWorkFailed.Cause && slices.Contains(s.Files, f.Culprit)
	}
	if i := find(faulty); i >= 0 || s.Code != 0 {
		return i
	}
	if s.File == nvidia.DriverSoname {
		return find(func(f finding.Finding) bool { return slices.Contains(startCauses, f.Cause) })
	}
	return find(func(f finding.Finding) bool { return f.Cause == addressSpaceLimit.Cause })
}

// Unaccounted makes the finding for a symptom that no other finding explains.
func (f *Facts) Unaccounted(s Symptom) finding.Finding {
	const outOfMemory, unknown = 2, 999
	starting := s.Call == "cuInit"
	limit := f.Machine.Limits.AddressSpace
	if s.Code == unknown && starting {
		return f.wedged()
	}
	rule := &gpuWorkFailed
	found := finding.Finding{Summary: s.What, Culprit: cmp.Or(s.File, "gpu")}
	switch status, owner := nvidia.DriverStatusOf(s.Code), f.Owner(s.File); {
	case s.Code == outOfMemory && starting && limit > 0:
		rule = &addressSpaceLimit
		found = *f.overLimit("-v", limit)
		found.Summary = fmt.Sprintf("%s (error 2, \"out of memory\"): the limit on address space is %s", s.What, finding.Size(limit))
	case status != nil:
		rule = cmp.Or(Named(finding.Cause(status.Assume)), rule)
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
	rule.stamp(&found)
	return found
}
