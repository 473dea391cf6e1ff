package packages

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	brought := wheelsBrought(f, change)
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

// wheelsBrought lists what a change names, and what the extras that it names would add.
func wheelsBrought(f *rule.Facts, change *finding.PackageChange) (names []string) {
	for _, requirement := range change.Install {
		name, extra, _ := strings.Cut(strings.TrimSuffix(requirement.Name, "]"), "[")
		names = append(names, name)
		if extra == "" {
			continue
		}
		// JAX's extras reach cuDNN through a plug-in, which is not there to be asked.
		if major, err := strconv.Atoi(strings.TrimPrefix(extra, "cuda")); err == nil {
			names = append(names, nvidia.LibraryNamed("cudnn").Distribution(major))
		}
		if d := f.Python.Distribution(name); d != nil {
			for _, r := range d.Requirements() {
				if r.Extra == extra {
					names = append(names, r.Name)
				}
			}
		}
	}
	return names
}

// shareFolder reports whether two wheels are cuDNN, or NCCL, for two CUDA majors.
func shareFolder(a, b string) bool {
	stemA, majorA := nvidia.SplitCUDASuffix(a)
	stemB, majorB := nvidia.SplitCUDASuffix(b)
	sameFiles := stemA == stemB && (stemA == nvidia.LibraryNamed("cudnn").Wheel || stemA == nvidia.LibraryNamed("nccl").Wheel)
	return sameFiles && majorA != 0 && majorB != 0 && majorA != majorB
}
