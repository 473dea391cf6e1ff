package loading

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// AddressSpaceLimit finds that a memory limit is below what must be mapped.
var AddressSpaceLimit = rule.Rule{
	Cause:   cause.AddressSpaceLimit,
	Explain: explainAddressSpace,
	Check:   checkHeadroom,
}

func explainAddressSpace(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if x.Kind != loader.AddressSpace {
		return nil
	}
	mapped := x.Process.Mapped
	writable := x.Process.Writable
	if x.Failed.Root != x.Process.Program {
		for _, module := range x.Failed.Added {
			mapped += module.File.Span
			writable += module.File.Writable
		}
	}
	flag := "-v"
	limit := f.Machine.Limits.AddressSpace
	need := mapped
	if limit == 0 || mapped <= limit {
		flag = "-d"
		limit = f.Machine.Limits.Data
		need = writable
	}
	found := OverLimit(f, flag, limit)
	found.Summary = fmt.Sprintf("its libraries need %s of address space, and the limit is %s", finding.Size(need), finding.Size(limit))
	largest := slices.MaxFunc(x.Failed.Added, func(a, b *loader.Module) int { return cmp.Compare(a.File.Span, b.File.Span) })
	found.Add("largest", fmt.Sprintf("%s, %s", path.Base(largest.Path), finding.Size(largest.File.Span)))
	found.Add("stops at", "about "+path.Base(x.Path)+`, with "failed to map segment from shared object"`)
	return found
}

// OverLimit begins the finding about a limit of so many bytes, which `ulimit` sets with the flag.
func OverLimit(f *rule.Facts, flag string, limit int64) *finding.Finding {
	found := &finding.Finding{Culprit: "ulimit " + flag, Root: "limit"}
	found.Add("limit", fmt.Sprintf("ulimit %s %d", flag, limit>>10))
	found.Propose(finding.Remedy{
		Summary:    "lift the limit, if you are allowed to",
		Commands:   []shell.Command{shell.Run("ulimit", flag, "unlimited")},
		LiftLimits: true,
	})
	if f.LimitSupposed {
		found.Advise("where a job or a container sets the limit, ask it for more virtual memory")
	} else {
		found.Advise("run on a compute node; where the job sets the limit, ask it for more virtual memory")
	}
	return found
}

// checkHeadroom looks past the libraries, which fit, to what else needs room.
func checkHeadroom(f *rule.Facts) []finding.Finding {
	if f.OnWindows() {
		return nil
	}
	// Python, its threads and the allocators take about this much more.
	const slack = 1 << 30
	limit := f.Machine.Limits.AddressSpace
	subjects := f.CUDASubjects()
	if limit == 0 || len(subjects) == 0 {
		return nil
	}
	var mapped int64
	for _, outcome := range f.Outcomes {
		if outcome.Process != nil && (outcome.Driver != nil || outcome.Stage.When == plan.Import) {
			mapped = max(mapped, outcome.Process.Mapped)
		}
	}
	need := mapped + nvidia.DriverReservation
	found := OverLimit(f, "-v", limit)
	found.Needs(fmt.Sprintf("%s for libraries, and about %s that the driver reserves",
		finding.Size(mapped), finding.Size(nvidia.DriverReservation)))
	reason := fmt.Sprintf("it needs %s of address space, and the limit is %s", finding.Size(need), finding.Size(limit))
	switch {
	case f.HasGPU() && limit < need:
		found.Severity = finding.Error
		found.Summary = `CUDA will not start (error 2, "out of memory"): ` + reason
	case f.HasGPU() && limit < need+2*slack && f.Python != nil:
		found.Severity = finding.Warning
		found.Summary = "GPU work will fail once the program takes a little more memory: " + reason
	case limit < mapped+slack && (f.Python != nil || f.Julia != nil):
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("the import may run out of memory: its libraries take %s of the %s allowed",
			finding.Size(mapped), finding.Size(limit))
	case limit < need:
		// A login node's own limit says nothing about the compute nodes.
		found.Severity = finding.Note
		found.Summary = "on a GPU, CUDA would not start under this limit: " + reason
		if f.LimitSupposed {
			found.Severity = finding.Warning
		}
	default:
		return nil
	}
	return []finding.Finding{*found}
}
