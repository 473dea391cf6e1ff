package windows

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// OldRuntime finds that the Visual C++ runtime that is loaded is too old.
var OldRuntime = rule.Rule{Cause: cause.CxxRuntimeOld, Applies: rule.OnWindows, Explain: explainOldRuntime, CheckLoaded: oldMutexes}

func explainOldRuntime(f *rule.Facts, x *rule.Failure) *finding.Finding {
	if !x.LacksSymbols() || windows.Provider(x.Wanted) != windows.FromRuntime {
		return nil
	}
	found := oldVisualCxx(f, x.Provider, x.Module)
	found.NeedsFirst(f.DescribeNeed(x))
	return found
}

// oldMutexes finds code that loads and then crashes. From Visual C++ 14.40 a
// std::mutex is zeroed at compile time, and an older runtime locks it through a
// pointer that only its own _Mtx_init_in_situ would have set.
func oldMutexes(f *rule.Facts, outcome *plan.Outcome) (findings []finding.Finding) {
	const zeroedFrom version.Version = "14.40"
	const toleratedFrom version.Version = "14.37"
	for _, load := range outcome.Loads {
		for _, module := range load.Added {
			i := slices.IndexFunc(module.Needs, func(need loader.Need) bool { return strings.EqualFold(need.Name, "msvcp140.dll") })
			if i < 0 || module.Needs[i].Module.Assumed() || loader.PEOf(module.File).Linker.Before(zeroedFrom) {
				continue
			}
			runtime := module.Needs[i].Module
			if !f.Release(runtime.Path).Before(toleratedFrom) || !importsSymbol(module, "_Mtx_lock") ||
				importsSymbol(module, "_Mtx_init_in_situ") {
				continue
			}
			found := oldVisualCxx(f, runtime, module)
			found.Severity = rule.SeverityFor(outcome.Framework, finding.Error)
			found.Break(outcome.ID(), outcome.Consequence())
			found.Involves = []string{module.Path}
			found.Summary = fmt.Sprintf("%s will crash at its first lock: %s", outcome.Framework.Title, found.Summary)
			found.NeedsFirst(fmt.Sprintf("the runtime of Visual C++ %s or later, for %s", zeroedFrom, f.DescribeConsumer(module)))
			found.Add("shows as", "error 1114, a DLL initialization routine failed; or an access violation")
			findings = append(findings, *found)
		}
	}
	return findings
}

func importsSymbol(module *loader.Module, name string) bool {
	for symbol := range module.File.Imports() {
		if symbol.Name == name {
			return true
		}
	}
	return false
}

// oldVisualCxx describes a copy of Microsoft's runtime that is too old for a module.
func oldVisualCxx(f *rule.Facts, runtime *loader.Module, consumer *loader.Module) *finding.Finding {
	found := &finding.Finding{
		Summary: "the " + path.Base(runtime.Path) + " that is loaded is too old",
		Culprit: f.Machine.Tidy(runtime.Path),
		Avoid:   downloadSites,
	}
	found.Add("loads", f.DescribeLoad(runtime.Path, runtime.Source))
	dir := path.Dir(runtime.Path)
	switch owner := f.Owner(runtime.Path); {
	case owner != nil && owner.Wheel != nil:
		found.Advise("update " + owner.Name + ", which brings that copy")
	case owner != nil, strings.HasPrefix(dir, windows.Dir(f.Machine)+"/"):
		found.Propose(installRuntime(f, loader.PEOf(consumer.File).Linker))
	default:
		found.Advise(fmt.Sprintf("move %s out of %s, and have the current redistributable installed",
			path.Base(runtime.Path), dir), installRuntime(f, "").Commands...)
	}
	return found
}

// installRuntime proposes the Visual C++ runtime, at some version or later.
func installRuntime(f *rule.Facts, atLeast version.Version) finding.Remedy {
	// conda's copy lies beside python.exe, where it wins.
	if f.Conda.Package("vc14_runtime", "vs2015_runtime") != nil {
		requirement := finding.Requirement{Name: "vc14_runtime", Spec: version.Spec(">=" + cmp.Or(atLeast, "14.40"))}
		if f.Conda.Dir != f.Prefix {
			return finding.Remedy{Summary: "update vc14_runtime in the conda environment that this one was made from, " + f.Conda.Dir}
		}
		return finding.Remedy{
			Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{requirement}},
		}
	}
	return finding.Remedy{
		Summary:  cause.CxxRuntimeOld.Entry().OnWindows.Fix,
		Commands: []shell.Command{shell.Run("winget", "install", "Microsoft.VCRedist.2015+.x64")},
	}
}
