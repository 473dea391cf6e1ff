package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/plan"
)

var backendNotImported = Rule{
	Cause: "backend-not-imported",
	Title: "the package that switches the GPU on is not in the project, or not imported",
	Help: `Flux from 0.14 and Lux from 0.5 reach the GPU through extensions, which load only once CUDA and cuDNN (or LuxCUDA) are imported. Without them a model stays on the CPU, although CUDA.functional() may be true.

The fix is to add those packages and import them. --import Flux,CUDA,cuDNN checks the imports of a script.`,
	Avoid: "installing cuDNN on the system: it is the Julia package that is missing",
	check: checkBackends,
}

func checkBackends(f *Facts) (findings []finding.Finding) {
	if f.Julia == nil {
		return nil
	}
	loaded := f.juliaPackages()
	// Without --import, whatever a program could import counts.
	lacks := func(name string) bool {
		return julia.Find(loaded, name) == nil && (f.JuliaImports != nil || f.Julia.Direct(name) == nil)
	}
	otherMaker := slices.ContainsFunc([]string{"AMDGPU", "Metal", "oneAPI", "Reactant"}, func(name string) bool { return f.Julia.Direct(name) != nil })
	for _, backend := range knowledge.Julia().Backends {
		pkg := julia.Find(loaded, backend.Package)
		missing := slices.DeleteFunc(slices.Clone(backend.Needs), func(name string) bool { return !lacks(name) })
		if pkg == nil || !backend.Versions.Allows(pkg.Version) || len(missing) == 0 || (backend.Or != nil && !slices.ContainsFunc(backend.Or, lacks)) {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: missing[0]}
		switch wanted := slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool { return s.Wanted && s.Name == pkg.Name }); {
		case wanted && (f.JuliaImports == nil || !lacks("CUDA")):
			found.Severity = finding.Error
		case lacks("CUDA") && (!f.hasGPU() || otherMaker):
			continue
		}
		if backend.Seen.Before(pkg.Version) {
			found.Severity = finding.Warning
			found.Add(labelUnproved, fmt.Sprintf("culprit knows this of %s up to %s; later releases may differ", pkg.Name, backend.Seen))
		}
		absent := slices.DeleteFunc(slices.Clone(missing), func(name string) bool { return f.Julia.Direct(name) != nil })
		using := "`using " + strings.Join(missing, ", ") + "`"
		found.Summary = fmt.Sprintf("%s will not use the GPU fully: nothing imports %s", pkg, list(missing))
		if len(absent) == 0 {
			found.Advise("put " + using + " in the program")
		} else {
			found.Summary = fmt.Sprintf("%s will not use the GPU fully: the project lacks %s", pkg, list(absent))
			f.proposeSet(&found, "put "+using+" in the program, after adding", "add "+list(absent)+" with Pkg, and put "+using+" in the program", absent...)
		}
		findings = append(findings, found)
	}
	return findings
}
