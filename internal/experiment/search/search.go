// Package search finds the least set of changes that makes a failing trial work, in few trials.
//
// It halves, as git bisect does, but over the beginnings of a list. That finds one necessary change after
// another, so it also serves where several are needed together. It knows changes only by their numbers.
package search

import (
	"fmt"
	"math/bits"
	"slices"
)

// Verdict says how a trial with some changes ended.
type Verdict int

// The verdicts.
const (
	// Same is the failure that there is without any change.
	Same Verdict = iota
	// Other is another failure: one of the changes has taken away something needed, or has uncovered a second fault.
	Other
	Works
)

// Candidate is a change that might help.
type Candidate struct {
	// Weight is its likelihood, beside the others'. It must be positive.
	Weight float64
	// Risky changes may well do harm, so they are made only if the others do not suffice.
	Risky bool
}

// Search is the state of one search. It tries no set of changes twice.
type Search struct {
	// Telling has the changes that Least has seen to alter the failure by themselves.
	Telling []int

	candidates []Candidate
	try        func(changes []int) Verdict
	verdicts   map[string]Verdict
}

// New prepares a search. Try gets the numbers of some candidates, in ascending order.
func New(candidates []Candidate, try func(changes []int) Verdict) *Search {
	return &Search{candidates: candidates, try: try, verdicts: map[string]Verdict{}}
}

// All returns the numbers of all the candidates.
func (s *Search) All() (changes []int) {
	for i := range s.candidates {
		changes = append(changes, i)
	}
	return changes
}

// Try gives the verdict for all of some sets of changes together.
func (s *Search) Try(sets ...[]int) Verdict {
	changes := slices.Concat(sets...)
	slices.Sort(changes)
	key := fmt.Sprint(changes)
	verdict, known := s.verdicts[key]
	if !known {
		verdict = s.try(changes)
		s.verdicts[key] = verdict
	}
	return verdict
}

// Least returns changes that were seen to make the trial work, and that are all needed for that. It
// reports false if it finds none. An empty set says that the trial has worked when it was merely repeated.
func (s *Search) Least() (changes []int, found bool) {
	var safe, risky []int
	for i, candidate := range s.candidates {
		if candidate.Risky {
			risky = append(risky, i)
		} else {
			safe = append(safe, i)
		}
	}
	all := slices.Concat(safe, risky)
	for _, set := range [][]int{safe, all} {
		if s.Try(set) == Works {
			return s.Narrow(set), true
		}
	}
	if s.Try(safe) == Same && s.Try(all) == Same {
		return nil, false
	}
	if set := s.avoidHarm(safe, risky); set != nil {
		return s.Narrow(set), true
	}
	return nil, false
}

// avoidHarm returns a set that works although all the changes together do not, or nil.
func (s *Search) avoidHarm(safe, risky []int) (working []int) {
	// Where everything matters, nothing is learnt by going on.
	const mostTelling = 6
	var explore func(set []int)
	explore = func(set []int) {
		if len(set) == 0 || working != nil || len(s.Telling) == mostTelling {
			return
		}
		switch verdict := s.Try(set); {
		case verdict == Works:
			working = set
		case verdict == Other && len(set) == 1:
			s.Telling = append(s.Telling, set[0])
		case verdict == Other:
			explore(set[:len(set)/2])
			explore(set[len(set)/2:])
		}
	}
	explore(safe)
	explore(risky)
	if working != nil {
		return working
	}
	rest := slices.DeleteFunc(slices.Concat(safe, risky), func(change int) bool { return slices.Contains(s.Telling, change) })
	if s.Try(rest) == Works {
		return rest
	}
	// One of them may mend a first fault, with the second among the rest.
	for _, change := range s.Telling {
		if set := append([]int{change}, rest...); s.Try(set) == Works {
			return set
		}
	}
	return nil
}

// Narrow takes a set that works, and returns those of its changes that are needed. It prefers the earlier ones.
func (s *Search) Narrow(set []int) (needed []int) {
	for len(set) > 0 {
		// The trial works with the first `high` changes, and not with fewer than `low`.
		low := 0
		high := len(set)
		if needed != nil {
			if s.Try(needed) == Works {
				break
			}
			low = 1
		}
		for left := max(mostHalvings, bits.Len(uint(len(set)))); low < high; left-- {
			if middle := s.split(set, low, high, left); s.Try(needed, set[:middle]) == Works {
				high = middle
			} else {
				low = middle + 1
			}
		}
		if high == 0 {
			break
		}
		needed = append(needed, set[high-1])
		set = set[:high-1]
	}
	slices.Sort(needed)
	return needed
}

// mostHalvings is what 255 changes take. With fewer, the spare ones let the likely changes be tried early.
const mostHalvings = 8

// split divides the likelihood evenly, as far as either side can still be settled in the trials that are left.
func (s *Search) split(set []int, low, high, left int) int {
	weight := func(length int) float64 {
		if length == 0 {
			return 0
		}
		return s.candidates[set[length-1]].Weight
	}
	total := 0.0
	for length := low; length <= high; length++ {
		total += weight(length)
	}
	middle := low
	for sum := weight(low); middle < high-1 && sum+weight(middle+1)/2 < total/2; sum += weight(middle) {
		middle++
	}
	side := 1 << (left - 1)
	return min(max(middle, high-side), low+side-1)
}
