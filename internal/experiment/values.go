package experiment

import (
	"cmp"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/experiment/search"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/typo"
)

// This file finds values for the variables that have to be changed or set, since taking them away does not help.

func assignment(name, value string) change {
	return change{kind: setValue, name: name, edit: &finding.VariableEdit{Name: name, Value: &value}}
}

// betterValue tries, for a variable that is set, the values that the failure offers and the paths that are like its own.
func (r *repeater) betterValue(name string) (c change, found bool) {
	const mostValues = 6
	m := r.d.Machine
	old := m.Getenv(name)
	r.secrets.hide(name)
	var values []string
	for _, value := range slices.Concat(offeredValues(r.secrets.remove(wordsOf(r.failure.now)), name, old), pathsLike(m, old)) {
		if value != old && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	for _, value := range values[:min(len(values), mostValues)] {
		if c := assignment(name, value); r.try([]change{c}) == search.Works {
			return c, true
		}
	}
	return change{}, false
}

// corrected keeps what the user meant by a value that the failure complains of, if another spelling of it works.
func (r *repeater) corrected(name string, others []change) (c change, found bool) {
	old := r.d.Machine.Getenv(name)
	words := wordsOf(r.failure.now)
	if !mentionsVariable(words, name, old) {
		return change{}, false
	}
	values := respellings(old)
	// An offered value that has little in common with the old one would be an arbitrary choice.
	for _, offered := range offeredValues(r.secrets.remove(words), name, old) {
		inOffered, inOld := typo.Difference(strings.ToLower(offered), strings.ToLower(old))
		if offered != old && max(len(inOffered), len(inOld)) <= len(old)/3 {
			values = append(values, offered)
			break
		}
	}
	for _, value := range values {
		if c := assignment(name, value); r.try(append(slices.Clone(others), c)) == search.Works {
			return c, true
		}
	}
	return change{}, false
}

// respellings writes a switch, a share, a size or a list in the form that most programs read.
func respellings(value string) []string {
	quantity := regexp.MustCompile(`^(?i)(\d{1,6}(?:\.\d+)?) ?(%|[KMGT])(?:i?B)?$`).FindStringSubmatch(value)
	switch {
	case isAmong("true yes on", strings.ToLower(value)):
		return []string{"1"}
	case isAmong("false no off", strings.ToLower(value)):
		return []string{"0"}
	case quantity != nil:
		number, _ := strconv.ParseFloat(quantity[1], 64) // The pattern admits only numbers.
		if quantity[2] == "%" {
			return []string{strconv.FormatFloat(number/100, 'f', -1, 32)}
		}
		unit := math.Pow(1024, float64(strings.Index(" KMGT", strings.ToUpper(quantity[2]))))
		return []string{strconv.FormatFloat(number*unit, 'f', 0, 64)}
	case strings.ContainsAny(value, "; ") && !strings.HasPrefix(value, "-"):
		return []string{regexp.MustCompile(`[;, ]+`).ReplaceAllString(strings.TrimSpace(value), ",")}
	}
	return nil
}

// offeredValues returns what a message assigns to a variable, and then the choices that it lists, the nearest first.
func offeredValues(words, name, old string) (values []string) {
	const value = `[\w/.+-]*\w`
	assigned := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + "['\"`]?(?:=| to )['\"`]?(" + value + ")")
	for _, match := range assigned.FindAllStringSubmatch(words, -1) {
		values = append(values, match[1])
	}
	var choices []string
	list := regexp.MustCompile(`(?i)(?:one of|must be|expected|choose from|(?:choices|options|values) are|supported:)(.*)`)
	for _, match := range list.FindAllStringSubmatch(words, -1) {
		for _, word := range regexp.MustCompile(`\$?`+value).FindAllString(match[1], -1) {
			if !isAmong("a an and be but either got not of one or the", word) && word != name && word[0] != '$' {
				choices = append(choices, word)
			}
		}
	}
	return append(values, nearestFirst(choices, old)...)
}

// pathsLike returns the paths that differ from one only by a release, as /usr/local/cuda-12.4 does from /usr/local/cuda-11.8.
func pathsLike(m *machine.Machine, name string) []string {
	if !path.IsAbs(name) {
		return nil
	}
	release := regexp.MustCompile(`[-_]?\d+(\.\d+)*`)
	stem := func(name string) string { return release.ReplaceAllString(path.Clean(name), "") }
	found := m.Glob("/", release.ReplaceAllString(path.Clean(name)[1:], "*"))
	return nearestFirst(slices.DeleteFunc(found, func(other string) bool { return stem(other) != stem(name) }), name)
}

func nearestFirst(values []string, old string) []string {
	distance := func(value string) int {
		inValue, inOld := typo.Difference(strings.ToLower(value), strings.ToLower(old))
		// Where nothing is shared, the message's own order stands.
		return len(inValue) + len(inOld) - len(value) - len(old)
	}
	slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return values
}

// workaround returns the least of the work's own workarounds that make it pass, or nil.
func (r *repeater) workaround() []change {
	f := r.failure
	if f.work == nil || f.now.Imported < len(f.trial.Imports) {
		return nil
	}
	var all []change
	for _, setting := range f.work.Workarounds {
		if name, value, _ := strings.Cut(setting, "="); r.d.Machine.Getenv(name) != value {
			c := assignment(name, value)
			c.Weight = possible
			all = append(all, c)
		}
	}
	if s := r.searchAmong(all); all != nil && s.Try(s.All()) == search.Works {
		return pick(all, s.Narrow(s.All()))
	}
	return nil
}
