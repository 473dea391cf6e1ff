package packages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// ForeignWheels finds wheels for another Python or platform, as PYTHONPATH and
// copied folders bring in. Python passes over their extension modules as if they
// were not there, so no load fails to show it.
var ForeignWheels = rule.Rule{Cause: cause.ABIMismatch, Check: checkForeignWheels, Place: rule.BeforeImports}

func checkForeignWheels(f *rule.Facts) (findings []finding.Finding) {
	if f.Python == nil || f.Simulator == nil {
		return nil
	}
	var judged []*python.Distribution
	for _, subject := range f.Subjects {
		for _, d := range wheelsOf(f, subject) {
			judged = append(judged, d)
			if other := f.Python.BuiltFor(d, f.Simulator.Host.Runtime.Arch); other != "" && passesOver(f, d, subject.Extends != "") {
				findings = append(findings, failedImport(f, subject, d, other))
				break
			}
		}
	}
	if f.Thorough {
		findings = append(findings, otherForeignWheels(f, judged)...)
	}
	return findings
}

// otherForeignWheels covers the wheels that no subject imports, so that only a warning is due.
func otherForeignWheels(f *rule.Facts, judged []*python.Distribution) (findings []finding.Finding) {
	for _, d := range f.Python.Distributions {
		// A later copy of a wheel is hidden by the first.
		if slices.Contains(judged, d) || f.Python.Distribution(d.Name) != d {
			continue
		}
		other := f.Python.BuiltFor(d, f.Simulator.Host.Runtime.Arch)
		onTorch := func(r python.Requirement) bool { return r.Name == "torch" }
		if other != "" && passesOver(f, d, slices.ContainsFunc(d.Requirements(), onTorch)) {
			found := foreignWheel(f, "whatever imports its extension modules will fail", d, other)
			found.Severity = finding.Warning
			findings = append(findings, found)
		}
	}
	return findings
}

// wheelsOf lists the wheels whose extension modules an import cannot do without.
func wheelsOf(f *rule.Facts, subject *plan.Framework) (wheels []*python.Distribution) {
	if subject.Marker == "" {
		top, _, _ := strings.Cut(subject.Name, ".")
		return slices.DeleteFunc(slices.Clone(f.Python.Distributions), func(d *python.Distribution) bool {
			return f.Python.SiteOf(append(f.Python.Find(top), "")[0]) != d.Site ||
				!slices.ContainsFunc(d.NativeFiles(), func(file string) bool { return strings.HasPrefix(file, top+"/") })
		})
	}
	if subject.Package != nil && subject.Package.Wheel != nil {
		wheels = append(wheels, subject.Package.Wheel)
	}
	needsNumPy := slices.ContainsFunc(subject.Stages[0].Steps, func(step plan.Step) bool {
		return step.Import == "numpy" && step.Failure == ""
	})
	if numpy := f.Python.Distribution("numpy"); numpy != nil && needsNumPy {
		wheels = append(wheels, numpy)
	}
	return wheels
}

// passesOver reports whether a wheel has extension modules with a tag, and none that this Python can import.
func passesOver(f *rule.Facts, d *python.Distribution, extendsTorch bool) bool {
	taggedWith := func(tags ...string) []string {
		return slices.DeleteFunc(slices.Clone(d.NativeFiles()), func(file string) bool {
			return !slices.ContainsFunc(tags, func(tag string) bool { return strings.Contains(file, tag) })
		})
	}
	tagged := taggedWith(".cpython-3", ".cp3")
	// PyTorch's extensions give the stable ABI's tag to plain libraries too, which they open by path.
	if len(tagged) == 0 && !extendsTorch {
		tagged = slices.DeleteFunc(taggedWith(".abi3"), func(name string) bool {
			file := f.Open(d.Site + "/" + name)
			return file == nil || file.Contents == nil || !python.IsExtension(name, file)
		})
	}
	importable := func(file string) bool { return f.Python.CanImport(file, f.Simulator.Host.Runtime.Arch) }
	return len(tagged) > 0 && !slices.ContainsFunc(tagged, importable)
}

func failedImport(f *rule.Facts, subject *plan.Framework, d *python.Distribution, other string) finding.Finding {
	effect := "`import " + subject.Name + "` will fail"
	found := foreignWheel(f, effect, d, other)
	found.Severity = rule.SeverityFor(subject, finding.Error)
	found.Break(subject.ImportID(), effect)
	return found
}

func foreignWheel(f *rule.Facts, effect string, d *python.Distribution, other string) finding.Finding {
	found := finding.Finding{Culprit: d.Name, Root: d.Site}
	found.Summary = fmt.Sprintf("%s: %s %s was built for %s, and this is Python %s on %s",
		effect, d.Name, d.Version, other, f.Python.Release(), f.Simulator.Host.Runtime.Arch)
	found.Add("lies in", d.Site)
	for _, entry := range f.Machine.PathList("PYTHONPATH") {
		if f.Machine.SameFile(entry, d.Site) {
			found.Add("via", "PYTHONPATH"+f.SetAt("PYTHONPATH", entry))
			found.Propose(propose.Edit(finding.VariableEdit{Name: "PYTHONPATH", Drop: []string{entry}}))
		}
	}
	if d.Site == f.Python.Site {
		found.Propose(propose.Reinstall(f, new(inventory.OfWheel(d))))
	} else {
		found.Advise("install " + d.Name + " for this Python, in place of that copy")
	}
	return found
}
