package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
)

// CoreMissing finds a wheel of plain Python whose compiled part comes in a wheel for each CUDA, of which none is installed.
// Only an extra asks for one, so installers see nothing amiss.
var CoreMissing = rule.Rule{Cause: cause.LibraryMissing, Check: checkCores}

// refusesAlone is the wheel that was seen to raise on import without that part, in release 2.22.
const refusesAlone = "transformer-engine"

func checkCores(f *rule.Facts) (findings []finding.Finding) {
	for _, wheel := range wheelsInQuestion(f) {
		cores := absentCores(f, wheel)
		if cores == nil {
			continue
		}
		core := coreToInstall(f, cores)
		found := finding.Finding{Severity: finding.Warning, Culprit: core, Involves: []string{wheel.Name}}
		effect := wheel.Name + " will not use the GPU"
		if wheel.Name == refusesAlone {
			found.Severity = finding.Error
			effect = "`import " + strings.ReplaceAll(wheel.Name, "-", "_") + "` will fail"
		}
		found.Summary = fmt.Sprintf("%s: %s %s is only Python code, and its compiled part is not installed", effect, wheel.Name, wheel.Version)
		found.Needs(strings.Join(cores, " or "))
		if i := slices.IndexFunc(f.Subjects, func(s *plan.Framework) bool { return isPackageOf(s, wheel) }); i >= 0 {
			found.Break(f.Subjects[i].ImportID(), effect)
		}
		found.Propose(finding.Remedy{Packages: &finding.PackageChange{Install: []finding.Requirement{finding.Pin(core, wheel.Version)}}})
		findings = append(findings, found)
	}
	return findings
}

// wheelsInQuestion lists all wheels if the question is about the whole environment, and otherwise those of the subjects.
func wheelsInQuestion(f *rule.Facts) []*python.Distribution {
	if f.Python == nil {
		return nil
	}
	isNarrow := f.Script != "" || slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool { return s.Wanted })
	if !isNarrow && (f.Followed != nil || len(f.CUDASubjects()) == 0) {
		return f.Python.Distributions
	}
	return slices.DeleteFunc(slices.Clone(f.Python.Distributions), func(wheel *python.Distribution) bool {
		return !slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool { return isPackageOf(s, wheel) })
	})
}

func isPackageOf(subject *plan.Framework, wheel *python.Distribution) bool {
	return subject.Package != nil && subject.Package.Wheel == wheel
}

// absentCores lists the wheels that a wheel's extras offer under its own name and a CUDA major, if it has none of them.
func absentCores(f *rule.Facts, wheel *python.Distribution) (cores []string) {
	for _, r := range wheel.Requirements() {
		major, isOwn := strings.CutPrefix(r.Name, wheel.Name+"-cu")
		if _, err := strconv.Atoi(major); !isOwn || err != nil {
			continue
		}
		// A plain requirement that is not met is another rule's.
		if r.Extra == "" || f.Python.Distribution(r.Name) != nil {
			return nil
		}
		if !slices.Contains(cores, r.Name) {
			cores = append(cores, r.Name)
		}
	}
	// A build from source has the compiled part in itself or, if it is editable, where its source is.
	if cores == nil || wheel.NativeFiles() != nil || f.Python.FindIn(wheel.Site, wheel.MainModule()+"/__init__.py") == nil {
		return nil
	}
	return cores
}

// coreToInstall takes the one for the frameworks' CUDA, or else the first that is offered.
func coreToInstall(f *rule.Facts, cores []string) string {
	chosen := ""
	for _, subject := range f.CUDASubjects() {
		for _, core := range cores {
			if strings.HasSuffix(core, "-cu"+strconv.Itoa(subject.CUDAVersion.Major())) {
				chosen = cmp.Or(chosen, core)
			}
		}
	}
	return cmp.Or(chosen, cores[0])
}
