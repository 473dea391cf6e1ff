package windows

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
)

// CommitLimit weighs writable sections, for which Windows sets memory aside in
// every process. Before CUDA 11.7 these held the GPU code.
var CommitLimit = rule.Rule{Cause: cause.AddressSpaceLimit, Applies: rule.OnWindows, Check: checkCommit}

func checkCommit(f *rule.Facts) []finding.Finding {
	const large = 1 << 30
	const workers = 4
	var most *plan.Outcome
	for _, outcome := range f.Outcomes {
		if outcome.Process != nil && (most == nil || outcome.Process.Writable > most.Process.Writable) {
			most = outcome
		}
	}
	if most == nil {
		return nil
	}
	need := most.Process.Writable
	limit := f.Machine.Limits.Data
	if f.LimitSupposed {
		limit = f.Machine.Limits.AddressSpace
	}
	found := finding.Finding{Culprit: "commit limit", Root: "limit"}
	reason := fmt.Sprintf("its DLLs commit %s in each process", finding.Size(need))
	if limit > 0 {
		reason += fmt.Sprintf(", and %s can be committed", finding.Size(limit))
	}
	const effect = ` with error 1455, "the paging file is too small": `
	switch {
	case limit > 0 && need > limit:
		found.Severity = finding.Error
		found.Summary = most.Framework.Title + " will fail" + effect + reason
	case need < large:
		return nil
	case limit > 0 && need*(workers+1) > limit:
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("with %s, %s will fail%s%s",
			finding.Count(int(limit/need), "worker"), most.Framework.Title, effect, reason)
	default:
		found.Severity = finding.Note
		found.Summary = "with many workers, " + most.Framework.Title + " can fail" + effect + reason
	}
	largest := slices.MaxFunc(slices.Collect(most.Process.Modules()), func(a, b *loader.Module) int {
		return cmp.Compare(a.File.Writable, b.File.Writable)
	})
	found.Add("largest", path.Base(largest.Path)+", "+finding.Size(largest.File.Writable))
	found.Advise(cause.AddressSpaceLimit.Entry().OnWindows.Fix)
	found.Advise("use a build for CUDA 11.7 or later, whose GPU code is read-only and commits nothing")
	return []finding.Finding{found}
}
