package main

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// cost is how long something took, and how much of the processors' time its programs used.
type cost struct{ Wall, CPU time.Duration }

func (c cost) String() string {
	return fmt.Sprintf("%.1f s (%.1f s of CPU)", c.Wall.Seconds(), c.CPU.Seconds())
}

// childrenCPU sums the nanoseconds that the programs which have been run have used.
var childrenCPU atomic.Int64

func measure(work func()) cost {
	start := time.Now()
	used := childrenCPU.Load()
	work()
	return cost{Wall: time.Since(start), CPU: time.Duration(childrenCPU.Load() - used)}
}

// time repeats a fix now that the installer's cache is warm, and then does the same by hand.
func (f *fixer) time(e *environment, a *attempt) (err error) {
	var answer fixAnswer
	fix := measure(func() { answer = f.fix(e, "timed") })
	f.undo(e)
	command := []string{"uv", "pip", "install", "--python", "env/bin/python", "--no-deps"}
	if f.installer == "pip" {
		command = []string{"env/bin/python", "-m", "pip", "install", "--no-deps"}
	}
	var failure error
	byHand := measure(func() {
		_, err = run(e.dir, nil, command[0], slices.Concat(command[1:], answer.pins())...)
		_, failure = run(workFolder(e.dir), e.Env, "../env/bin/python", "-c", "import "+e.Subject.Module)
	})
	// A damaged wheel counts as installed, and then this was not the same work.
	if failure == nil {
		a.Fix = fix
		a.ByHand = byHand
	}
	return err
}
