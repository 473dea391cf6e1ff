package registry

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/version"
)

// Number is a version without its suffixes, which ranges ignore.
type Number [3]int

// NumberOf drops a version's suffixes.
func NumberOf(v version.Version) Number {
	text, _, _ := strings.Cut(string(v.Public()), "-")
	n, _, _ := parseBound(text, 0)
	return n
}

// Compare orders two numbers.
func (n Number) Compare(other Number) int { return slices.Compare(n[:], other[:]) }

// Series keeps the fields up to the first that is not zero. By Julia's
// convention, releases of one series are compatible.
func (n Number) Series() Number {
	if n[0] != 0 {
		n[1] = 0
	}
	if n[0] != 0 || n[1] != 0 {
		n[2] = 0
	}
	return n
}

const unbounded = 1 << 30

// Ranges is a union of closed intervals.
type Ranges []struct{ low, high Number }

// Has reports whether a number lies in any interval.
func (r Ranges) Has(n Number) bool {
	for _, interval := range r {
		if interval.low.Compare(n) <= 0 && n.Compare(interval.high) <= 0 {
			return true
		}
	}
	return false
}

// parseBound reads up to three fields, and fills the rest.
func parseBound(text string, fill int) (n Number, fields int, ok bool) {
	n = Number{fill, fill, fill}
	if text = strings.TrimPrefix(strings.TrimSpace(text), "v"); text == "*" {
		return n, 0, true
	}
	for field := range strings.SplitSeq(text, ".") {
		value, err := strconv.ParseUint(field, 10, 30)
		if err != nil || fields == len(n) {
			return n, fields, false
		}
		n[fields] = int(value)
		fields++
	}
	return n, fields, true
}

// ParseRanges reads a registry's notation, in which "1.2" means 1.2.x and
// "1.2-1.4" ends with 1.4.x.
func ParseRanges(texts ...string) (ranges Ranges, err error) {
	for _, text := range texts {
		from, to, isPair := strings.Cut(text, "-")
		if !isPair {
			to = from
		}
		low, _, lowOK := parseBound(from, 0)
		high, _, highOK := parseBound(to, unbounded)
		if !lowOK || !highOK {
			return nil, fmt.Errorf("%q is not a version such as 1.2 or a range such as 1.2-1.4", text)
		}
		ranges = append(ranges, Ranges{{low, high}}...)
	}
	return ranges, nil
}

// ParseCompat reads the notation of a project's [compat], in which "1.2" means
// from 1.2.0 to the end of 1.x.
func ParseCompat(text string) (ranges Ranges, err error) {
	for clause := range strings.SplitSeq(text, ",") {
		if clause = strings.TrimSpace(clause); strings.Contains(clause, " - ") {
			pair, err := ParseRanges(clause)
			if err != nil {
				return nil, err
			}
			ranges = append(ranges, pair...)
			continue
		}
		number := strings.TrimLeft(clause, "^~=<>≥ ")
		low, fields, ok := parseBound(number, 0)
		// The upper bound shares this many fields with the lower.
		shared := min(fields, slices.IndexFunc([]int{low[0], low[1], 1}, func(field int) bool { return field != 0 })+1)
		high := Number{unbounded, unbounded, unbounded}
		switch strings.TrimSpace(strings.TrimSuffix(clause, number)) {
		case "", "^":
		case "~":
			shared = max(shared, min(fields, 2))
		case "=":
			shared = len(low)
		case ">=", "≥":
			shared = 0
		case "<":
			high = Number{low[0], low[1], low[2] - 1}
			low = Number{}
			shared = 0
		default:
			ok = false
		}
		if !ok || fields == 0 {
			return nil, fmt.Errorf("%q is not a [compat] entry such as \"1.2\", \"~1.2\" or \"1, 2\"", text)
		}
		copy(high[:shared], low[:shared])
		ranges = append(ranges, Ranges{{low, high}}...)
	}
	return ranges, nil
}
