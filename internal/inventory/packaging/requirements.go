// Package packaging reads what wheels require, by Python's packaging standards:
// PEP 508 for requirements and markers, and PEP 440 for versions.
//
// It stands apart from package python so that the users of package cuda link none of its libraries.
package packaging

import (
	"strings"

	"deps.dev/util/pypi"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/version"
)

// Reader reads requirements for one environment. Any number of goroutines may use it.
type Reader struct {
	Environment Environment
	// Thousands of requirements share a few hundred markers, and those a few dozen comparisons of versions.
	markers     parallel.Memo[string, []occasion]
	comparisons parallel.Memo[[2]string, truth]
}

// Requirements returns those in a METADATA file that can hold in the environment.
// One that belongs to several extras is given once for each, and one that cannot be read is left out.
func (r *Reader) Requirements(metadata string) []python.Requirement {
	lines := python.RequirementLines(metadata)
	requirements := make([]python.Requirement, 0, len(lines))
	for _, text := range lines {
		dependency, err := pypi.ParseDependency(python.WithoutAddress(text))
		if err != nil || dependency.Name == "" {
			continue
		}
		marker := dependency.Environment
		for _, when := range r.markers.Get(marker, func() []occasion { return r.occasions(marker) }) {
			requirements = append(requirements, python.Requirement{
				Name:        dependency.Name,
				Spec:        version.Spec(strings.TrimSpace(dependency.Constraint)),
				Extras:      python.Extras(dependency.Extras),
				Extra:       when.extra,
				Conditional: when.uncertain,
			})
		}
	}
	return requirements
}
