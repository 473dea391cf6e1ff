package rules

import (
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
)

var hostToolchainMissing = Rule{
	Cause: "host-toolchain-missing",
	Title: "run-time compilation lacks a C compiler or Python's headers",
	Help: `Before its first kernel, Triton compiles a small C module, so torch.compile and vLLM need a C compiler and Python.h on the machine that runs them. Slim images and some clusters' nodes have neither. The message is a long gcc command line, or "Failed to find C compiler".

It is a warning unless --import or --require names Triton, since most installations never call it.`,
	Avoid: "installing the CUDA toolkit: Triton brings its own tools",
	check: checkHostToolchain,
}

func checkHostToolchain(f *Facts) (findings []finding.Finding) {
	m := f.Machine
	for _, subject := range f.cudaSubjects() {
		if subject.Compiler == nil {
			continue
		}
		lacks := func(culprit, reason string) *finding.Finding {
			findings = append(findings, finding.Finding{Severity: severityFor(subject, finding.Error), Culprit: culprit, Summary: subject.Compiler.Action + " will fail: " + reason})
			found := &findings[len(findings)-1]
			restsOnPlan(found, subject.Plan, subject.Version)
			return found
		}
		finds := func(name string) bool {
			return m.LookPath(name) != "" || m.IsExecutable(f.Prefix+"/bin/"+name) || (strings.Contains(name, "/") && m.IsExecutable(name))
		}
		if chosen := m.Getenv("CC"); chosen != "" && !finds(chosen) {
			lacks("CC", "CC names "+chosen+", which is not a program here").Propose(edit(finding.VariableEdit{Name: "CC"}))
		} else if chosen == "" && !finds("gcc") && !finds("clang") {
			found := lacks("gcc", "there is no C compiler")
			if remedy.UsesConda(f.Inventory, nil) {
				found.Propose(finding.Remedy{Packages: &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{{Name: "gcc"}}}})
			}
			found.Advise("as root, install one", system.InstallCommand(m, "gcc", "gcc"))
		}
		if _, err := m.Stat(f.Python.Headers()); machine.IsAbsent(err) {
			name := "python" + string(f.Python.Version)
			found := lacks(name+"-dev", "Python's headers are not installed")
			found.Add(labelNeeds, f.Python.Headers())
			found.Advise("as root, install them", system.InstallCommand(m, name+"-dev", name+"-devel"))
		}
	}
	return findings
}
