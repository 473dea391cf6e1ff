package version

import (
	"slices"
	"strings"
)

// Intersect returns a requirement that allows only what all of pip's given ones do. It keeps only the tightest bound on each side.
func Intersect(specs ...Spec) Spec {
	var lower, upper string
	var others []string
	bound := func(clause string) Version { return Version(strings.TrimLeft(clause, "<>=")) }
	for _, spec := range specs {
		for clause := range strings.FieldsFuncSeq(strings.ReplaceAll(string(spec), " ", ""), func(c rune) bool { return c == ',' }) {
			switch {
			case clause[0] == '>' && (lower == "" || !Spec(clause).Allows(bound(lower))):
				lower = clause
			case clause[0] == '<' && (upper == "" || !Spec(clause).Allows(bound(upper))):
				upper = clause
			case clause[0] != '>' && clause[0] != '<' && !slices.Contains(others, clause):
				others = append(others, clause)
			}
		}
	}
	clauses := slices.DeleteFunc(append([]string{lower, upper}, others...), func(clause string) bool { return clause == "" })
	return Spec(strings.Join(clauses, ","))
}

// Overlap reports whether some version would meet both requirements, if it had been released.
func Overlap(one, other Spec) bool {
	return slices.ContainsFunc(samples(one, other), func(v Version) bool { return one.Allows(v) && other.Allows(v) })
}

// Narrows reports whether a bound rules out some version that a requirement allows.
func Narrows(bound, wanted Spec) bool {
	return slices.ContainsFunc(samples(bound, wanted), func(v Version) bool { return wanted.Allows(v) && !bound.Allows(v) })
}

// samples returns a version from each stretch that the requirements' bounds mark off.
func samples(specs ...Spec) []Version {
	found := []Version{"0"}
	for _, spec := range specs {
		for clause := range strings.FieldsFuncSeq(string(spec), func(c rune) bool { return c == ',' || c == '|' }) {
			bound := Version(strings.Trim(clause, "<>=!~.* ()"))
			numbers := bound.Cut(bound.Fields())
			found = append(found, bound, numbers+".0.0.0.1")
			// These are where "==1.2.*" and "~=1.2.3" end.
			for fields := 1; fields <= bound.Fields(); fields++ {
				var next []int
				for i := range fields {
					next = append(next, bound.Field(i))
				}
				next[fields-1]++
				found = append(found, Of(next...))
			}
		}
	}
	return found
}
