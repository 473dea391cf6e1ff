package rules

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
)

var cpuOnlyBuild = Rule{
	Cause: "cpu-only-build",
	Title: "the installed build of a framework holds no CUDA code",
	Help: `Many frameworks come in a CPU build and a CUDA build under one name, and a solver that saw no GPU, or a plain "pip install jax", picks the first. It works, slowly, and reports that no GPU is available.

This is an error when there is a GPU or a CUDA companion and nothing else in the environment uses them, or when --require or --import names the framework. Beside another framework that does use the GPU, it is a warning or a note.

The fix replaces the build.`,
	Avoid:   "installing a CUDA toolkit, which this build cannot use, or installing over the top, which pip takes as done already",
	explain: explainCPUOnly,
	check:   checkCPUOnly,
}

func explainCPUOnly(f *Facts, x *failure) *finding.Finding {
	base := x.Framework.Base
	if x.Kind != loader.MissingLibrary || base == nil || base.HasCUDA || (!IsTorchLibrary(x.wanted) && x.library() == nil) {
		return nil
	}
	found := f.cpuOnly(base)
	found.Add(labelNeeds, f.needs(x))
	return found
}

func (f *Facts) cpuOnly(subject *plan.Framework) *finding.Finding {
	found := &finding.Finding{Culprit: subject.Name, Summary: subject.String() + " is a build without CUDA"}
	if pkg := subject.Package; pkg != nil {
		found.Culprit = pkg.Name
		found.Add("has", strings.TrimSpace(pkg.String()+" "+pkg.Build))
		if f.Conda.Package(subject.Conda...) != nil && pkg.Manager == inventory.Wheel {
			found.Add("over", "it was installed with pip, in place of conda's package")
		}
	}
	if subject.Extends != "" {
		f.proposeMatching(found, subject.Package, subject.Base)
	} else {
		f.proposeBuilds(found, subject, 0)
	}
	if found.Remedies == nil {
		found.Advise("replace it with a CUDA build")
	}
	return found
}

func checkCPUOnly(f *Facts) (findings []finding.Finding) {
	othersUseCUDA := slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool {
		return s.HasCUDA && s.Marker != "" && s.Extends == "" && !s.Incidental
	})
	companion := f.nvidiaPackage()
	for _, subject := range f.Subjects {
		if subject.HasCUDA || subject.Marker == "" || (subject.Extends != "" && (subject.Base == nil || !subject.Base.HasCUDA || subject.CUDAChecks == nil)) {
			continue
		}
		severity := finding.Error
		switch {
		case subject.Wanted:
		case !f.hasGPU() && companion == "":
			continue
		case subject.Extends != "":
			severity = finding.Warning
		case othersUseCUDA && (subject.CPUIsCommon || !f.hasGPU()):
			severity = finding.Note
		case othersUseCUDA:
			severity = finding.Warning
		}
		found := f.cpuOnly(subject)
		found.Severity = severity
		found.Summary = subject.Title + " will not use the GPU: " + found.Summary
		if f.hasGPU() {
			found.Add("gpu", f.GPU().Devices[0].String())
		} else if companion != "" {
			found.Add("beside", companion+", which only a CUDA build would use")
		}
		if !subject.States(f.Inventory, subject.CPUBuild...) {
			restsOnPlan(found, subject.Plan, subject.Version)
		}
		findings = append(findings, *found)
	}
	return findings
}
