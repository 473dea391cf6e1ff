package packaging

import (
	"slices"
	"strings"

	"deps.dev/util/pypi"
)

// occasion is a case in which a requirement holds: with an extra, or with none if that is "".
type occasion struct {
	extra     string
	uncertain bool
}

// occasions lists the cases in which a marker holds, or may hold.
func (r *Reader) occasions(text string) (occasions []occasion) {
	if text == "" {
		return []occasion{{}}
	}
	parsed, err := parseMarker(text)
	if err != nil {
		return []occasion{{uncertain: true}}
	}
	without := r.evaluate(parsed, "")
	if without != no {
		occasions = append(occasions, occasion{uncertain: without == maybe})
	}
	for _, extra := range parsed.extras(nil) {
		if with := r.evaluate(parsed, extra); with > without {
			occasions = append(occasions, occasion{extra: extra, uncertain: with == maybe})
		}
	}
	return occasions
}

// truth is ordered so that "and" takes the least of two, and "or" the greatest.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (r *Reader) evaluate(m *marker, extra string) truth {
	switch m.operator {
	case "and":
		return min(r.evaluate(m.left, extra), r.evaluate(m.right, extra))
	case "or":
		return max(r.evaluate(m.left, extra), r.evaluate(m.right, extra))
	}
	if m.variable == "extra" {
		return r.compare(m, pypi.CanonPackageName(extra), pypi.CanonPackageName(m.literal))
	}
	var answers []truth
	for _, value := range r.Environment.values(m.variable, m.literal) {
		answers = append(answers, r.compare(m, value, m.literal))
	}
	if answers = slices.Compact(answers); len(answers) != 1 {
		return maybe
	}
	return answers[0]
}

// extras adds those that the marker names to a list.
func (m *marker) extras(names []string) []string {
	if m.left != nil {
		return m.right.extras(m.left.extras(names))
	}
	if name := strings.ToLower(m.literal); m.variable == "extra" && !slices.Contains(names, name) {
		return append(names, name)
	}
	return names
}

func (r *Reader) compare(m *marker, value, literal string) truth {
	left := value
	right := literal
	if m.literalFirst {
		left, right = right, left
	}
	switch m.operator {
	case "in":
		return truthOf(strings.Contains(right, left))
	case "not in":
		return truthOf(!strings.Contains(right, left))
	}
	if strings.HasSuffix(m.variable, "_version") {
		return r.compareVersions(left, m.operator+right)
	}
	switch m.operator {
	case "==":
		return truthOf(left == right)
	case "!=":
		return truthOf(left != right)
	}
	// Installers disagree on how to order what is no version.
	return maybe
}

func (r *Reader) compareVersions(number, specifier string) truth {
	return r.comparisons.Get([2]string{number, specifier}, func() truth {
		met, valid := meets(number, specifier)
		if !valid {
			return maybe
		}
		return truthOf(met)
	})
}
