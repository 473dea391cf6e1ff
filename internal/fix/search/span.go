package search

import (
	"github.com/culprit/culprit/internal/version"
)

// span is a range of one package's releases that has not been searched.
//
// Installers do not list releases, but they do find the newest one in a range. So a
// span is cut by its numbers, and the newest release below the cut is the one that is tried.
type span struct {
	name string
	// low and high are "" where it is open. Neither belongs to it, unless fromLow says that low does.
	low, high version.Version
	fromLow   bool
	// lowFault and highFault identify what the nearest releases on each side left.
	lowFault, highFault string
	// stride is how many series a span that is open below goes down at once.
	stride int
}

// strideGrowth is large, since a search that has gone too far closes in again by looking alone.
const strideGrowth = 4

// cut returns the bound below which to look, or "" for none.
func (s span) cut() version.Version {
	switch {
	case s.high == "":
		return ""
	case s.low == "":
		return stepDown(s.high, s.stride)
	}
	var fields []int
	for i := range max(s.low.Fields(), s.high.Fields()) {
		low := s.low.Field(i)
		high := s.high.Field(i)
		if low != high {
			return version.Of(append(fields, (low+high+1)/2)...)
		}
		fields = append(fields, low)
	}
	return s.high
}

// stepDown returns the start of the series that lies stride - 1 before that of a release.
func stepDown(release version.Version, stride int) version.Version {
	// Projects that have come this far start a major series about as often as others do a minor one.
	const manyMajors = 10
	// A stride never passes more than half of what there is, unless a major series lies beyond.
	back := func(field int) int { return max(release.Field(field)-stride+1, (release.Field(field)+1)/2) }
	switch {
	case release.Major() >= manyMajors:
		return version.Of(back(0))
	case release.Major() > 0:
		return version.Of(release.Major(), max(release.Field(1)-stride+1, 0))
	case release.Field(1) == 0:
		return version.Of(0, 0, back(2))
	}
	return version.Of(0, back(1))
}

// seriesBack counts roughly how many series of releases lie between one and an older one. It is 0 for a newer one.
func seriesBack(from, to version.Version) int {
	const seriesInMajor = 3
	if from.Major() != to.Major() {
		return max(seriesInMajor*(from.Major()-to.Major()), 0)
	}
	return max(from.Field(1)-to.Field(1), 0)
}

// spec allows the releases of the span that lie below its cut.
func (s span) spec() version.Spec {
	var lower, upper version.Spec
	switch {
	case s.low == "":
	case s.fromLow:
		lower = version.Spec(">=" + s.low)
	default:
		lower = version.Spec(">" + s.low)
	}
	if cut := s.cut(); cut != "" {
		upper = version.Spec("<" + cut)
	}
	return version.Intersect(lower, upper)
}

// split returns what is left of a span once the newest release below its cut has been tried. Found is "" if there is none.
func (s span) split(found version.Version, fault string) (rest []span) {
	if found == "" {
		fault = s.lowFault
	}
	for _, part := range []*span{s.above(fault), s.below(found, fault)} {
		if part != nil {
			rest = append(rest, *part)
		}
	}
	return rest
}

// above returns the part from the cut upwards, or nil if there is none.
func (s span) above(fault string) *span {
	cut := s.cut()
	if cut == "" || !cut.Before(s.high) {
		return nil
	}
	return &span{name: s.name, low: cut, fromLow: true, high: s.high, lowFault: fault, highFault: s.highFault}
}

// below returns the part under a release, or nil if there is none.
func (s span) below(release version.Version, fault string) *span {
	if release == "" || (s.low != "" && !s.low.Before(release)) {
		return nil
	}
	s.high = release
	s.highFault = fault
	s.stride = max(strideGrowth*s.stride, 1)
	return &s
}

// promise rates a span. It is lowest if a release that mends the fault is most likely to be in it.
func (s span) promise(fault string) int {
	onlyPatches := s.low != "" && s.high != "" && s.low.Cut(2) == s.high.Cut(2) && s.low.Major() > 0
	switch {
	case s.low == "" && s.highFault == fault:
		return costOfStep
	case s.low == "" || s.lowFault == s.highFault:
		return costOfGuess
	case onlyPatches || (s.lowFault != fault && s.highFault != fault):
		return costOfGuess / 2
	}
	// The fault ends somewhere in between.
	return costOfStep
}
