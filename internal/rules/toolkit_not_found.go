package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
)

var toolkitNotFound = Rule{
	Cause: "toolkit-not-found",
	Title: "a piece of the CUDA toolkit is not where a framework looks",
	Help: `Frameworks that compile at run time need more than libraries: XLA and Numba read libdevice, and CuPy reads CUDA's headers. Each has its own list of places. CUDA_HOME and CUDA_PATH often outlive the toolkit that they name, or name two different ones.

The fix installs the piece, or points the framework at a toolkit that has it.`,
	Avoid: "copying the file into the working folder",
	check: func(f *Facts) []finding.Finding { return append(checkTools(f), checkToolkitVariables(f)...) },
}

func checkTools(f *Facts) (findings []finding.Finding) {
	for _, subject := range f.cudaSubjects() {
		// A stage that fails is the earlier fault, and its fix tends to bring the tool along.
		if slices.ContainsFunc(f.Outcomes, func(o *plan.Outcome) bool {
			return o.Framework == subject && o.Failed != nil && (o.Stage.When == plan.Use || o.Stage.When == plan.Fallback)
		}) {
			continue
		}
		for _, tool := range subject.Tools {
			if tool.Versions.Allows(subject.Version) && !slices.ContainsFunc(subject.Places(f.Inventory, tool.Roots), f.holdsTool(tool)) {
				findings = append(findings, f.toolMissing(subject, tool))
			}
		}
	}
	return findings
}

func (f *Facts) holdsTool(tool plan.Tool) func(root string) bool {
	return func(root string) bool {
		return slices.ContainsFunc(tool.Files, func(pattern string) bool { return f.Machine.Glob(root, pattern) != nil })
	}
}

func (f *Facts) toolMissing(subject *plan.Framework, tool plan.Tool) finding.Finding {
	found := finding.Finding{Severity: finding.Warning, Culprit: tool.Name, Summary: fmt.Sprintf("%s will fail: %s cannot find %s", tool.Action, subject.Title, tool.Name)}
	if tool.Vital {
		found.Severity = finding.Error
	}
	found.Add(labelNeeds, tool.Files[0])
	found.Add("looked", "in "+list(subject.Places(f.Inventory, tool.Roots)))
	restsOnPlan(&found, subject.Plan, subject.Version)
	for _, toolkit := range f.Toolkits() {
		if value := toolkit.Dir; f.holdsTool(tool)(value) {
			if tool.Variable == "XLA_FLAGS" {
				value = strings.TrimSpace(f.Machine.Getenv("XLA_FLAGS") + " " + plan.XLADataFlag + value)
			}
			found.Propose(setVariable(tool.Variable, value))
		}
	}
	if library := nvidia.LibraryNamed(tool.Library); library != nil {
		if change := remedy.InstallLibrary(f.Inventory, subject, subject.Package, library, "lib"+library.Name+".so", ""); change != nil {
			if change.Conda && change.Install[0].Name == library.Conda {
				change.Install[0].Name = cmp.Or(tool.Conda, library.Conda)
			}
			found.Propose(finding.Remedy{Packages: change})
		}
	}
	if found.Remedies == nil {
		found.Advise("install a CUDA toolkit, and set " + tool.Variable + " to it")
	}
	return found
}

// checkToolkitVariables warns only where something installed reads the variables.
func checkToolkitVariables(f *Facts) (findings []finding.Finding) {
	m := f.Machine
	severity := finding.Note
	var readers []string
	for _, subject := range f.cudaSubjects() {
		if subject.Name == "torch" || slices.ContainsFunc(subject.Tools, func(t plan.Tool) bool { return slices.Contains(t.Roots, "$CUDA_HOME") }) {
			severity = finding.Warning
			readers = append(readers, subject.Title)
		}
	}
	var toolkits []nvidia.Toolkit
	for _, name := range nvidia.ToolkitVariables[:2] {
		value := m.Getenv(name)
		if toolkit, ok := nvidia.OpenToolkit(m, value); ok {
			toolkits = append(toolkits, toolkit)
			continue
		} else if value == "" || readers == nil || f.Holds(value) {
			continue
		}
		found := finding.Finding{Severity: severity, Culprit: name, Avoid: "listing several folders in it: it names one toolkit"}
		found.Summary = fmt.Sprintf("compiling CUDA code for %s will fail: %s names no CUDA toolkit", list(readers), name)
		found.Add("value", value+f.setAt(name, value))
		for _, toolkit := range f.Toolkits() {
			found.Propose(setVariable(name, toolkit.Dir))
		}
		found.Propose(edit(finding.VariableEdit{Name: name}))
		findings = append(findings, found)
	}
	if len(toolkits) == 2 && toolkits[0].Version != "" && toolkits[1].Version != "" && toolkits[0].Version != toolkits[1].Version {
		found := finding.Finding{Severity: severity, Culprit: "CUDA_PATH", Summary: "code that is compiled here can mix two toolkits: CUDA_HOME and CUDA_PATH disagree"}
		found.Add("CUDA_HOME", fmt.Sprintf("%s (%s)", toolkits[0].Dir, toolkits[0].Version))
		found.Add("CUDA_PATH", fmt.Sprintf("%s (%s)", toolkits[1].Dir, toolkits[1].Version))
		found.Propose(setVariable("CUDA_PATH", toolkits[0].Dir))
		findings = append(findings, found)
	}
	return findings
}
