package julia

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ChangedCalls compares the calls that are known to matter with the cuDNN that is
// loaded. Generated wrappers cover whole interfaces, so a missing export alone proves nothing.
var ChangedCalls = rule.Rule{Applies: rule.InJulia, Check: changedCalls}

func changedCalls(f *rule.Facts) (findings []finding.Finding) {
	for _, used := range f.Uses(func(m *loader.Module) bool { return rule.IsLibrary(m.File.Soname, "cudnn") }) {
		subject := f.JuliaPlan.Packages[used.Framework]
		for _, change := range knowledge.Julia().Calls {
			if pkg := julia.Find(subject.Closure(), change.Package); pkg != nil && cudnnMajor(used.Module) >= change.CuDNN {
				findings = append(findings, changedCall(f, pkg, change, used.Module)...)
			}
		}
	}
	return findings
}

func changedCall(f *rule.Facts, pkg *julia.Package, change knowledge.ChangedCall, cudnn *loader.Module) []finding.Finding {
	calls := pkg.Calls(f.Machine, change.Function)
	found := finding.Finding{
		Severity: finding.Error,
		Culprit:  pkg.Name,
		Avoid:    "changing the CUDA toolkit or the library path: the library is found, and loads",
	}
	if change.Arguments > 0 {
		calls = slices.DeleteFunc(calls, func(call julia.Call) bool { return call.Arguments == 0 || call.Arguments == change.Arguments })
		if len(calls) == 0 {
			return nil
		}
		found.Cause = cause.ABIMismatch
		found.Summary = fmt.Sprintf("%s passes %d arguments to %s, which takes %d from cuDNN %d on",
			pkg.Name, calls[0].Arguments, change.Function, change.Arguments, change.CuDNN)
	} else {
		if len(calls) == 0 || cudnn.File.Defines(change.Function) || (change.Instead != "" && pkg.Calls(f.Machine, change.Instead) != nil) {
			return nil
		}
		found.Cause = cause.SymbolRemoved
		found.Summary = fmt.Sprintf("cuDNN %d removed %s", change.CuDNN, change.Function)
	}
	found.Summary = change.Action + " will fail: " + found.Summary
	found.Add("call", fmt.Sprintf("%s:%d (%s)", calls[0].File, calls[0].Line, pkg))
	found.Add("loads", f.DescribeLoad(cudnn.Path, cudnn.Source))
	found.Add("shows as", change.Message)
	propose.JuliaUpdate(f, &found, pkg, string(change.Mended))
	found.Advise(fmt.Sprintf("use cuDNN %d", change.CuDNN-1))
	return []finding.Finding{found}
}

// cudnnMajor allows for cuDNN 2 and 3, whose files are named after the toolkits 6.5 and 7.0.
func cudnnMajor(module *loader.Module) int {
	_, suffix := knowledge.SplitName(module.File.Soname)
	return cmp.Or(map[string]int{"6.5": 2, "7.0": 3}[string(suffix)], suffix.Major())
}
