// Package settings has the rule for variables whose values looking can judge.
//
// To add one, write a judge that reads the value as its framework does, list it
// in settings, and have snapshots keep the variable.
package settings

import (
	"cmp"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// Harmful finds that a variable's value makes a framework fail, or keeps it from the GPU.
var Harmful = rule.Rule{Cause: cause.HarmfulSetting, Check: checkSettings}

// setting is a variable, who reads it, and how.
type setting struct {
	variable string
	readBy   func(*rule.Facts, *plan.Framework) bool
	// judge is called only for a value that is not empty. It returns nil if that does no harm.
	judge func(reading) *fault
}

func settings() []setting {
	return []setting{
		{"JAX_PLATFORMS", named("jax"), judgePlatforms},
		{"JAX_PLATFORM_NAME", named("jax"), choosesCPU("cpu", prefersCPU)},
		{"JAX_DEFAULT_DEVICE", named("jax"), choosesCPU("cpu", prefersCPU)},
		{"NUMBA_ENABLE_CUDASIM", named("numba_cuda"), choosesCPU("1", prefersCPU)},
		{"NUMBA_DISABLE_CUDA", named("numba_cuda"), choosesCPU("1", hidesGPU)},
		{"XLA_FLAGS", named("jax"), jaxXLA.judge},
		{"XLA_FLAGS", named("tensorflow"), tensorFlowXLA.judge},
		{allocatorVariable, named("torch"), judgeAllocator},
		{"PYTORCH_ALLOC_CONF", named("torch"), judgeAllocator},
		{"NCCL_SOCKET_IFNAME", loadsNCCL, judgeNCCLInterfaces},
		{"GLOO_SOCKET_IFNAME", named("torch"), judgeGlooInterfaces},
		{pluginVariable, loadsNCCL, judgePlugins},
		{networkVariable, loadsNCCL, judgeNetwork},
	}
}

func named(name string) func(*rule.Facts, *plan.Framework) bool {
	return func(_ *rule.Facts, subject *plan.Framework) bool { return subject.Name == name }
}

// reading is one subject's reading of a variable.
type reading struct {
	*rule.Facts
	subject         *plan.Framework
	variable, value string
}

// fault is what is wrong with a value.
type fault struct {
	severity finding.Severity
	// effect is a clause, and reason completes one that begins with the variable's name.
	effect, reason string
	evidence       []finding.Evidence
	// shown, if it is set, stands for a value of which other parts may be secret.
	shown string
	// alias is another name of the variable, by which a log may know it.
	alias string
	// ofMachine marks a value that may be right on the machine that it was meant for.
	ofMachine bool
	// better lists values that keep what was meant. They come before unsetting the variable.
	better []string
	// others are remedies that come before all of those.
	others []finding.Remedy
}

func (x *fault) add(label, text string) {
	x.evidence = append(x.evidence, finding.Evidence{Label: label, Text: text})
}

func checkSettings(f *rule.Facts) (findings []finding.Finding) {
	report := func(r reading, x *fault) {
		// A what-if or an image is about a machine whose folders and network are not these.
		if x != nil && (!x.ofMachine || !f.GPU().Supposed.Any()) {
			findings = append(findings, r.describe(x))
		}
	}
	for _, subject := range f.Subjects {
		if f.ImportFails(subject) {
			continue
		}
		for _, s := range settings() {
			if s.readBy(f, subject) && f.Machine.Getenv(s.variable) != "" {
				r := reading{f, subject, s.variable, f.Machine.Getenv(s.variable)}
				report(r, s.judge(r))
			}
		}
		for _, cache := range subject.Caches {
			r := reading{f, subject, cache.Variable, f.Machine.Getenv(cache.Variable)}
			report(r, judgeCache(r, cache))
		}
	}
	return findings
}

func (r reading) describe(x *fault) finding.Finding {
	found := finding.Finding{
		Severity: rule.SeverityFor(r.subject, x.severity),
		Culprit:  r.variable,
		Summary:  x.effect + ": " + r.variable + " " + x.reason,
		Involves: []string{r.subject.Name, cmp.Or(x.alias, r.variable)},
	}
	// Without a GPU this may be a login node, and the work meant for another.
	if x.ofMachine && !r.HasGPU() {
		found.Severity = found.Severity.AtMost(finding.Warning)
		found.Summary = "on this machine, " + found.Summary
	}
	if r.value != "" {
		found.Add("value", cmp.Or(x.shown, shell.Quote(r.value))+r.SetAt(r.variable, r.value))
	}
	for _, line := range x.evidence {
		found.Add(line.Label, line.Text)
	}
	if !x.ofMachine {
		rule.RestsOnPlan(&found, r.subject.Plan, r.subject.Version)
	}
	if _, byProgram := r.SetByScript[r.variable]; byProgram {
		found.Advise("correct or remove the line that sets it")
		return found
	}
	found.Propose(x.others...)
	for _, value := range x.better {
		if value != "" {
			found.Propose(propose.SetVariable(r.variable, value))
		}
	}
	if r.value != "" {
		found.Propose(propose.Edit(finding.VariableEdit{Name: r.variable}))
	}
	return found
}
