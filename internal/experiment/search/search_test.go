package search

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// world is a trial that works once all its faults are mended, unless a change has taken away something needed.
type world struct {
	faults, needed []int
	// masked says that a second fault looks like the first.
	masked bool
	trials int
}

func (w *world) try(changes []int) Verdict {
	w.trials++
	made := func(change int) bool { return slices.Contains(changes, change) }
	left := slices.IndexFunc(w.faults, func(fault int) bool { return !made(fault) })
	switch {
	case slices.ContainsFunc(w.needed, made):
		return Other
	case left < 0:
		return Works
	case left == 0 || w.masked:
		return Same
	}
	return Other
}

func randomCandidates(random *rand.Rand, n int) []Candidate {
	candidates := make([]Candidate, n)
	for i := range candidates {
		candidates[i].Weight = []float64{0.1, 1, 1, 1, 10, 500}[random.IntN(6)]
	}
	return candidates
}

func TestOneAmong200(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for fault := range 200 {
		w := &world{faults: []int{fault}}
		changes, _ := New(randomCandidates(random, 200), w.try).Least()
		if !slices.Equal(changes, w.faults) || w.trials > 10 {
			t.Errorf("change %d: found %v in %d trials", fault, changes, w.trials)
		}
	}
}

func TestLikelyChangeIsTriedEarly(t *testing.T) {
	candidates := slices.Repeat([]Candidate{{Weight: 1}}, 60)
	candidates[0].Weight = 500
	w := &world{faults: []int{0}}
	if changes, _ := New(candidates, w.try).Least(); !slices.Equal(changes, w.faults) || w.trials > 3 {
		t.Errorf("found %v in %d trials", changes, w.trials)
	}
}

func TestFaultsBesideNeededSettings(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		candidates := randomCandidates(random, 8+random.IntN(200))
		for i := range candidates {
			candidates[i].Risky = random.IntN(8) == 0
		}
		order := random.Perm(len(candidates))
		w := &world{faults: order[:1+random.IntN(2)], needed: order[2 : 2+random.IntN(4)], masked: random.IntN(2) == 0}
		changes, found := New(candidates, w.try).Least()
		if !found || !slices.Equal(changes, slices.Sorted(slices.Values(w.faults))) {
			t.Fatalf("%+v among %d: found %v", w, len(candidates), changes)
		}
	}
}

func TestNothingToFind(t *testing.T) {
	candidates := []Candidate{{Weight: 1}, {Weight: 1}, {Weight: 1, Risky: true}}
	w := &world{faults: []int{-1}}
	if changes, found := New(candidates, w.try).Least(); found || w.trials != 2 {
		t.Errorf("no change helps: found %v in %d trials", changes, w.trials)
	}
	if changes, found := New(candidates, new(world).try).Least(); !found || changes != nil {
		t.Errorf("a failure that does not repeat: blamed %v", changes)
	}
}
