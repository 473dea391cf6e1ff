package packages

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Overwriting takes out the remedies that would break another package. NVIDIA's wheels
// of cuDNN and NCCL have one folder for every CUDA major, which no installer notices.
var Overwriting = rule.Rule{ReviseRemedies: withholdOverwrites}

func withholdOverwrites(f *rule.Facts, found *finding.Finding) {
	var advice string
	found.Remedies = slices.DeleteFunc(found.Remedies, func(remedy finding.Remedy) bool {
		victim, user := overwrittenBy(f, remedy.Packages)
		if victim == nil {
			return false
		}
		advice = fmt.Sprintf("use a separate environment: the wheels that mend this would overwrite %s, which %s needs",
			victim.Name, user.Name)
		return true
	})
	if advice != "" {
		found.Advise(advice)
	}
}

// overwrittenBy returns a wheel whose files a change would replace, and a package that stays and needs it.
func overwrittenBy(f *rule.Facts, change *finding.PackageChange) (victim, user *python.Distribution) {
	if change == nil || change.Conda || change.Julia || f.Python == nil {
		return nil, nil
	}
	var brought []string
	for _, requirement := range withExtras(f, *change) {
		brought = append(brought, requirement.Name)
	}
	for _, installed := range f.Python.Distributions {
		if slices.Contains(change.Remove, installed.Name) {
			continue
		}
		if !slices.ContainsFunc(brought, func(name string) bool { return shareFolder(name, installed.Name) }) {
			continue
		}
		for _, d := range f.Python.Distributions {
			needsIt := func(r python.Requirement) bool { return r.Name == installed.Name }
			if !slices.Contains(change.Remove, d.Name) && !slices.Contains(brought, d.Name) &&
				slices.ContainsFunc(d.Requirements(), needsIt) {
				return installed, d
			}
		}
	}
	return nil, nil
}

// shareFolder reports whether two wheels are cuDNN, or NCCL, for two CUDA majors.
func shareFolder(a, b string) bool {
	stemA, majorA := nvidia.SplitCUDASuffix(a)
	stemB, majorB := nvidia.SplitCUDASuffix(b)
	sameFiles := stemA == stemB && (stemA == nvidia.LibraryNamed("cudnn").Wheel || stemA == nvidia.LibraryNamed("nccl").Wheel)
	return sameFiles && majorA != 0 && majorB != 0 && majorA != majorB
}
