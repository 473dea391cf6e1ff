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
