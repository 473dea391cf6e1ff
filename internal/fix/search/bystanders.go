package search

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
)

// bystanders are the packages that a change reaches, and that no subject's import goes through.
type bystanders struct {
	// modules are those that are worth really importing.
	modules []string
	// broken has the faults that looking finds in them, and did not find before.
	broken []fault
}

func (s *search) bystanders(c *candidate) (found bystanders, err error) {
	// Looking is cheap, and importing is not.
	const mostSeen, mostTried = 64, 8
	modules := s.reachedModules(c)
	if modules == nil {
		return found, nil
	}
	modules = modules[:min(len(modules), mostSeen)]
	after, err := about(c.d, modules)
	if err != nil {
		return found, err
	}
	if after.Has(finding.Error) {
		before, err := about(s.root.d, modules)
		if err != nil {
			return found, err
		}
		if fix.Harms(before, after) {
			old := s.faultsIn(before)
			found.broken = slices.DeleteFunc(s.faultsIn(after), func(f fault) bool { return f.among(old) })
		}
	}
	found.modules = slices.DeleteFunc(slices.Clone(modules), func(module string) bool { return !fix.ShouldImport(after, module) })
	found.modules = found.modules[:min(len(found.modules), mostTried)]
	return found, nil
}

// about repeats a diagnosis for other modules.
func about(d *diagnose.Diagnosis, modules []string) (*diagnose.Diagnosis, error) {
	options := d.Options
	options.Imports = modules
	options.Require = nil
	return d.Again(d.Machine, options)
}

// reachedModules names the main module of each installed wheel that a change replaces, or that requires one
// that it does, however indirectly. What the user asked for comes first, and then the nearest.
func (s *search) reachedModules(c *candidate) (modules []string) {
	if c.d.Python == nil || c.d.Target.Kind != diagnose.Environment {
		return nil
	}
	var reached []string
	for _, pkg := range c.change.Remove {
		reached = append(reached, pkg.Name)
	}
	dependents := c.dependents()
	for i := 0; i < len(reached); i++ {
		for _, dependent := range dependents[reached[i]] {
			if !slices.Contains(reached, dependent.by.Name) {
				reached = append(reached, dependent.by.Name)
			}
		}
	}
	slices.SortStableFunc(reached, func(a, b string) int { return s.wants.rank(b) - s.wants.rank(a) })
	entered := enteredModules(c.d)
	for _, name := range reached {
		wheel := c.d.Python.Distribution(python.Normalize(name))
		if wheel == nil || wheel.Site != c.d.Python.Site {
			continue
		}
		if module := wheel.MainModule(); module != "" && !entered[module] && !slices.Contains(modules, module) {
			modules = append(modules, module)
		}
	}
	return modules
}

// enteredModules has the top-level modules that the subjects' imports cannot do without.
func enteredModules(d *diagnose.Diagnosis) map[string]bool {
	entered := map[string]bool{}
	for _, followed := range d.Followed {
		top, _, _ := strings.Cut(followed.Subject.Module, ".")
		entered[top] = true
		if followed.Trace == nil || followed.Subject.Module == "" {
			continue
		}
		for _, step := range followed.Trace.Steps {
			entered[step.Module] = entered[step.Module] || (step.Kind == imports.EnterPackage && step.Required)
		}
	}
	return entered
}
