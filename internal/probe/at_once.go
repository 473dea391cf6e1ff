package probe

import (
	"slices"
	"sync"
	"time"

	"github.com/culprit/culprit/internal/probe/wire"
)

// runAtOnce runs all sets, and all stages of each, side by side. It returns the reports of the sets in which everything
// passed, by their index. A failure there proves little, since the work may have got in its own way.
func (c *children) runAtOnce(sets []fileSet, timeout time.Duration) map[int][]report {
	// A stage that hangs would otherwise be waited for in full twice.
	const patience = 10 * time.Second
	passed := map[int][]report{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for i, set := range sets {
		group.Go(func() {
			reports, err := c.run(wire.Request{Stages: set.stages, AtOnce: true}, min(timeout, patience))
			if err == nil && !slices.ContainsFunc(reports, func(r report) bool { return r.outcome != Passed }) {
				mu.Lock()
				defer mu.Unlock()
				passed[i] = reports
			}
		})
	}
	group.Wait()
	return passed
}
