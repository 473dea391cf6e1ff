package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/trial"
)

// runAll runs trials side by side, with the mends so far. If one cannot be made, it sets e.stopped.
func (e *experiment) runAll(attempts []*attempt) []*trial.Outcome {
	outcomes := make([]*trial.Outcome, len(attempts))
	queue := slices.Clone(attempts)
	slices.SortStableFunc(queue, func(a, b *attempt) int { return b.urgency() - a.urgency() })
	slots := make(chan struct{}, cmp.Or(e.AtOnce, room()))
	var mu, gpu sync.Mutex
	var wg sync.WaitGroup
	var running []*attempt
	done := 0
	show := func() {
		if len(running) > 0 {
			e.Progress(fmt.Sprintf("%d of %d trials done; trying %s", done, len(attempts), running[0].action))
		}
	}
	for _, a := range queue {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			if a.work != nil && e.gpuAlone {
				gpu.Lock()
				defer gpu.Unlock()
			}
			mu.Lock()
			running = append(running, a)
			show()
			mu.Unlock()
			outcome, err := e.runner.Run(e.ctx, e.trialOf(a))
			mu.Lock()
			defer mu.Unlock()
			outcomes[slices.Index(attempts, a)] = cmp.Or(outcome, unmade())
			e.stopped = cmp.Or(e.stopped, err)
			running = slices.DeleteFunc(running, func(other *attempt) bool { return other == a })
			done++
			show()
		})
	}
	wg.Wait()
	return outcomes
}

// run repeats one trial. If it cannot be made, it sets e.stopped.
func (e *experiment) run(t trial.Trial) *trial.Outcome {
	outcome, err := e.runner.Run(e.ctx, t)
	e.stopped = cmp.Or(e.stopped, err)
	return cmp.Or(outcome, unmade())
}

func unmade() *trial.Outcome { return &trial.Outcome{Result: trial.Untried} }

// trialOf returns an attempt's trial with the mends so far, and some more changes.
func (e *experiment) trialOf(a *attempt, more ...change) trial.Trial {
	// Julia says nothing while it compiles a package, which takes minutes for CUDA.jl.
	const slowerInJulia = 15
	t := a.trial
	t.Patience = e.Patience
	if t.Project != "" {
		t.Patience *= slowerInJulia
	}
	for _, c := range slices.Concat(e.mends, more) {
		c.apply(&t)
	}
	return t
}

// urgency puts the longest trials first, so that none is left to run alone at the end.
func (a *attempt) urgency() int {
	switch {
	case a.work != nil && a.work.Slow:
		return 2
	case a.subject.Marker == "":
		// What stands on a framework takes longer to import than the framework.
		return 1
	}
	return 0
}
