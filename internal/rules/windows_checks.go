package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

// oldVisualCxx describes a copy of Microsoft's runtime that is too old for a module.
func (f *Facts) oldVisualCxx(runtime *loader.Module, consumer *loader.Module) *finding.Finding {
	found := &finding.Finding{Summary: "the " + path.Base(runtime.Path) + " that is loaded is too old", Culprit: f.Machine.Tidy(runtime.Path), Avoid: downloadSites}
	found.Add(labelLoads, f.loads(runtime.Path, runtime.Source))
	switch owner, dir := f.Owner(runtime.Path), path.Dir(runtime.Path); {
	case owner != nil && owner.Wheel != nil:
		found.Advise("update " + owner.Name + ", which brings that copy")
	case owner != nil, strings.HasPrefix(dir, windows.Dir(f.Machine)+"/"):
		found.Propose(f.installRuntime(loader.PEOf(consumer.File).Linker))
	default:
		found.Advise(fmt.Sprintf("move %s out of %s, and have the current redistributable installed", path.Base(runtime.Path), dir), f.installRuntime("").Commands...)
	}
	return found
}

// oldMutexes finds code that loads and then crashes. From Visual C++ 14.40 a
// std::mutex is zeroed at compile time, and an older runtime locks it through a
// pointer that only its own _Mtx_init_in_situ would have set.
func (f *Facts) oldMutexes(outcomes []*plan.Outcome) (findings []finding.Finding) {
	const zeroedFrom, toleratedFrom version.Version = "14.40", "14.37"
	for _, outcome := range outcomes {
		for _, load := range outcome.Loads {
			for _, module := range load.Added {
				i := slices.IndexFunc(module.Needs, func(need loader.Need) bool { return strings.EqualFold(need.Name, "msvcp140.dll") })
				if i < 0 || module.Needs[i].Module.Assumed() || loader.PEOf(module.File).Linker.Before(zeroedFrom) {
					continue
				}
				runtime := module.Needs[i].Module
				if !f.Release(runtime.Path).Before(toleratedFrom) || !importsSymbol(module, "_Mtx_lock") || importsSymbol(module, "_Mtx_init_in_situ") {
					continue
				}
				found := f.oldVisualCxx(runtime, module)
				found.Severity = severityFor(outcome.Framework, finding.Error)
				found.Breaks = []string{outcome.Consequence()}
				found.Summary = fmt.Sprintf("%s will crash at its first lock: %s", outcome.Framework.Title, found.Summary)
				found.Evidence = slices.Insert(found.Evidence, 0, finding.Evidence{Label: labelNeeds, Text: fmt.Sprintf("the runtime of Visual C++ %s or later, for %s", zeroedFrom, f.consumer(module))})
				found.Add("shows as", "error 1114, a DLL initialization routine failed; or an access violation")
				findings = append(findings, *found)
			}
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

// passedOver warns of a DLL for another processor ahead of the one that is taken to load.
func passedOver(f *Facts) (findings []finding.Finding) {
	if !f.OnWindows() {
		return nil
	}
	for _, used := range f.uses(func(m *loader.Module) bool { return !m.Assumed() }) {
		first := windows.Of(used.Process).PassedOver(used.module)
		if first == nil {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: first.Path, Root: path.Dir(first.Path)}
		found.Summary = fmt.Sprintf("%s can fail with error 193: a %d-bit %s for %s is found first", used.Framework.Title, first.File.Bits, path.Base(first.Path), first.File.Arch)
		found.Add(labelFound, f.loads(first.Path, first.Source))
		found.Add(labelHides, f.loads(used.module.Path, used.module.Source))
		found.Add("if", "the loader stops at it; Wine's goes on to the next, and code that searches PATH itself does not")
		f.preferDLL(&found, used.Process, first.Path, first.Source, used.module.Path)
		findings = append(findings, found)
	}
	return findings
}

// checkCommit weighs writable sections, for which Windows sets memory aside in
// every process. Before CUDA 11.7 these held the GPU code.
func checkCommit(f *Facts) []finding.Finding {
	const large, workers = 1 << 30, 4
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
		found.Summary = fmt.Sprintf("with %s, %s will fail%s%s", finding.Count(int(limit/need), "worker"), most.Framework.Title, effect, reason)
	default:
		found.Severity = finding.Note
		found.Summary = "with many workers, " + most.Framework.Title + " can fail" + effect + reason
	}
	largest := slices.MaxFunc(slices.Collect(most.Process.Modules()), func(a, b *loader.Module) int { return cmp.Compare(a.File.Writable, b.File.Writable) })
	found.Add("largest", path.Base(largest.Path)+", "+finding.Size(largest.File.Writable))
	found.Advise("enlarge the paging file, or start fewer worker processes")
	found.Advise("or use a build for CUDA 11.7 or later, whose GPU code is read-only and commits nothing")
	return []finding.Finding{found}
}

// twoOpenMPs finds Intel's runtime loaded from two files that packages of both kinds installed.
func (f *Facts) twoOpenMPs() (findings []finding.Finding) {
	const name = "libiomp5md.dll"
	if !f.OnWindows() || f.Conda.Package("mkl") == nil {
		return nil
	}
	condas := f.Conda.Dir + "/Library/bin/" + name
	for _, used := range f.uses(func(m *loader.Module) bool { return strings.EqualFold(m.Name, name) && !m.Assumed() }) {
		owner := f.Owner(used.module.Path)
		if owner == nil || owner.Wheel == nil || !f.Machine.Exists(condas) || f.Conda.Package("numpy", "numpy-base") == nil {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: condas, Avoid: "KMP_DUPLICATE_LIB_OK, which silences the check and can give wrong results"}
		found.Summary = fmt.Sprintf(`a program that computes with both NumPy and %s can stop with "OMP: Error #15": each brings its own %s`, owner.Name, name)
		found.Add("has", f.describe(used.module.Path))
		found.Add("and", f.describe(condas))
		found.Advise("take both from pip or both from conda, so that one runtime serves them")
		findings = append(findings, found)
	}
	return findings
}

// readableMSVC turns the plain forms of Microsoft's mangling, such as "?warn@c10@@YAXXZ", into "c10::warn".
func readableMSVC(symbol string) string {
	qualified, _, mangled := strings.Cut(strings.TrimPrefix(symbol, "?"), "@@")
	if !mangled || !strings.HasPrefix(symbol, "?") || strings.ContainsAny(qualified, "?$") {
		return symbol
	}
	names := strings.Split(qualified, "@")
	slices.Reverse(names)
	return strings.Join(names, "::")
}
