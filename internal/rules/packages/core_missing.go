package packages

import (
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
		found.Summary = fmt.Sprintf("%s: %s %s is only Python code, and its compiled part is not installed",
			effect, wheel.Name, wheel.Version)
		found.Needs(strings.Join(cores, " or "))
		if i := slices.IndexFunc(f.Subjects, func(s *plan.Framework) bool { return isPackageOf(s, wheel) }); i >= 0 {
			found.Break(f.Subjects[i].ImportID(), effect)
		}
		// The two must be of one release, and the newest may have been published without its other part. So the installer chooses.
		both := finding.Requirement{Name: wheel.Name + "[" + extraFor(wheel, core) + "]"}
		found.Propose(finding.Remedy{Packages: &finding.PackageChange{Install: []finding.Requirement{both}}})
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

// coreToInstall takes the one for the CUDA of the frameworks, or else of NVIDIA's wheels, or else the first that is offered.
func coreToInstall(f *rule.Facts, cores []string) string {
	var majors []string
	for _, subject := range f.CUDASubjects() {
		majors = append(majors, strconv.Itoa(subject.CUDAVersion.Major()))
	}
	for _, wheel := range f.Python.Distributions {
		if strings.HasPrefix(wheel.Name, "nvidia-") {
			majors = append(majors, majorIn(wheel.Name))
		}
	}
	for _, major := range majors {
		if i := slices.IndexFunc(cores, func(core string) bool { return majorIn(core) == major }); i >= 0 {
			return cores[i]
		}
	}
	return cores[0]
}

// majorIn returns what follows the last "-cu" in a wheel's name, which is a number if the wheel is for one CUDA.
func majorIn(name string) string {
	parts := strings.Split(name, "-cu")
	return parts[len(parts)-1]
}

// extraFor returns the extra that asks for a core. Of two, the longer says which CUDA it is for, and so means the same in every release.
func extraFor(wheel *python.Distribution, core string) (extra string) {
	for _, r := range wheel.Requirements() {
		if r.Name == core && len(r.Extra) > len(extra) {
			extra = r.Extra
		}
	}
	return extra
}
