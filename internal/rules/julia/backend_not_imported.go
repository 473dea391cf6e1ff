package julia

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// BackendNotImported finds that the package that switches the GPU on is not in the project, or not imported.
var BackendNotImported = rule.Rule{
	Cause:   cause.BackendNotImported,
	Applies: rule.InJulia,
	Check:   checkBackends,
}

func checkBackends(f *rule.Facts) (findings []finding.Finding) {
	loaded := juliaPackages(f)
	// Without --import, whatever a program could import counts.
	lacks := func(name string) bool {
		return julia.Find(loaded, name) == nil && (f.JuliaImports != nil || f.Julia.Direct(name) == nil)
	}
	otherMaker := slices.ContainsFunc([]string{"AMDGPU", "Metal", "oneAPI", "Reactant"}, func(name string) bool {
		return f.Julia.Direct(name) != nil
	})
	for _, backend := range knowledge.Julia().Backends {
		pkg := julia.Find(loaded, backend.Package)
		missing := slices.DeleteFunc(slices.Clone(backend.Needs), func(name string) bool { return !lacks(name) })
		if pkg == nil || !backend.Versions.Allows(pkg.Version) || len(missing) == 0 ||
			(backend.Or != nil && !slices.ContainsFunc(backend.Or, lacks)) {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: missing[0]}
		switch wanted := slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool { return s.Wanted && s.Name == pkg.Name }); {
		case wanted && (f.JuliaImports == nil || !lacks("CUDA")):
			found.Severity = finding.Error
		case lacks("CUDA") && (!f.HasGPU() || otherMaker):
			continue
		}
		if backend.Seen.Before(pkg.Version) {
			found.Severity = finding.Warning
			found.Add("unproved", fmt.Sprintf("culprit knows this of %s up to %s; later releases may differ", pkg.Name, backend.Seen))
		}
		absent := slices.DeleteFunc(slices.Clone(missing), func(name string) bool { return f.Julia.Direct(name) != nil })
		using := "`using " + strings.Join(missing, ", ") + "`"
		found.Summary = fmt.Sprintf("%s will not use the GPU fully: nothing imports %s", pkg, rule.List(missing))
		if len(absent) == 0 {
			found.Advise("put " + using + " in the program")
		} else {
			found.Summary = fmt.Sprintf("%s will not use the GPU fully: the project lacks %s", pkg, rule.List(absent))
			propose.JuliaSet(f, &found, "put "+using+" in the program, after adding",
				"add "+rule.List(absent)+" with Pkg, and put "+using+" in the program", absent...)
		}
		findings = append(findings, found)
	}
	return findings
}
