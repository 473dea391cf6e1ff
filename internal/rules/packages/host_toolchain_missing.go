package packages

import (
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// HostToolchainMissing finds that run-time compilation lacks a C compiler or Python's headers.
var HostToolchainMissing = rule.Rule{
	Cause: cause.HostToolchainMissing,
	Check: checkHostToolchain,
}

func checkHostToolchain(f *rule.Facts) (findings []finding.Finding) {
	m := f.Machine
	for _, subject := range f.CUDASubjects() {
		if subject.Compiler == nil {
			continue
		}
		lacks := func(culprit, reason string) *finding.Finding {
			findings = append(findings, finding.Finding{
				Severity: rule.SeverityFor(subject, finding.Error),
				Culprit:  culprit,
				Summary:  subject.Compiler.Action + " will fail: " + reason,
			})
			found := &findings[len(findings)-1]
			rule.RestsOnPlan(found, subject.Plan, subject.Version)
			return found
		}
		finds := func(name string) bool {
			return m.LookPath(name) != "" || m.IsExecutable(f.Prefix+"/bin/"+name) || (strings.Contains(name, "/") && m.IsExecutable(name))
		}
		if chosen := m.Getenv("CC"); chosen != "" && !finds(chosen) {
			lacks("CC", "CC names "+chosen+", which is not a program here").Propose(propose.Edit(finding.VariableEdit{Name: "CC"}))
		} else if chosen == "" && !finds("gcc") && !finds("clang") {
			found := lacks("gcc", "there is no C compiler")
			if remedy.UsesConda(f.Inventory, nil) {
				found.Propose(finding.Remedy{
					Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{{Name: "gcc"}}},
				})
			}
			found.Advise("as root, install one", system.InstallCommand(m, "gcc", "gcc"))
		}
		if _, err := m.Stat(f.Python.Headers()); machine.IsAbsent(err) {
			name := "python" + string(f.Python.Version)
			found := lacks(name+"-dev", "Python's headers are not installed")
			found.Needs(f.Python.Headers())
			found.Advise("as root, install them", system.InstallCommand(m, name+"-dev", name+"-devel"))
		}
	}
	return findings
}
