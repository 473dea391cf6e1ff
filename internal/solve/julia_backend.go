package solve

import (
	"slices"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/version"
)

// Lack is what a package needs beside it to use the GPU, and Pkg does not bring.
type Lack struct {
	Package string
	Missing []string
	// Begun is set if a part of the backend was asked for, and Added if the answer has the rest.
	Begun, Added bool
}

// SolveWithBackends is Solve, and completes each GPU backend of which a part is wanted.
// The package that uses the backend keeps its release: going back for it is the user's choice.
func (q Julia) SolveWithBackends() (*Answer, []Lack, error) {
	answer, err := q.Solve()
	if err != nil || answer.Conflict != nil || q.AllowKnownBad {
		return answer, nil, err
	}
	var lacks []Lack
	for _, backend := range knowledge.Julia().Backends {
		release := answer.Versions[backend.Package]
		lack := q.lackOf(backend, release)
		if lack == nil {
			continue
		}
		if lack.Begun {
			fuller, better := q.adding(lack.Missing)
			if better != nil && better.Versions[backend.Package] == release {
				q = fuller
				answer = better
				lack.Added = true
			}
		}
		lacks = append(lacks, *lack)
	}
	return answer, lacks, nil
}

// lackOf returns nil if the package is not wanted, or has a whole backend.
func (q Julia) lackOf(backend knowledge.Backend, release version.Version) *Lack {
	if !q.wants(backend.Package) || !backend.Versions.Allows(release) {
		return nil
	}
	lack := &Lack{Package: backend.Package, Missing: backend.Needs}
	for _, parts := range [][]string{backend.Needs, backend.Or} {
		missing := slices.DeleteFunc(slices.Clone(parts), q.wants)
		switch {
		case len(missing) == len(parts):
		case len(missing) == 0:
			return nil
		default:
			lack.Missing = missing
			lack.Begun = true
		}
	}
	return lack
}

func (q Julia) wants(name string) bool {
	return slices.ContainsFunc(q.Wants, func(w Want) bool { return w.Name == name && !w.IfPresent })
}

// adding asks for more packages. The answer is nil if no set was found with them, for whatever reason.
func (q Julia) adding(names []string) (Julia, *Answer) {
	q.Wants = slices.Clone(q.Wants)
	for _, name := range names {
		if q.Ask(name) != nil {
			return q, nil
		}
	}
	answer, err := q.Solve()
	if err != nil || answer.Conflict != nil {
		return q, nil
	}
	return q, answer
}
