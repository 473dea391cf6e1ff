package probe

import (
	"slices"
	"sync"
	"time"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/probe/wire"
	"github.com/culprit/culprit/internal/rules/device"
)

// States is what the running driver says of each GPU. It is empty if the driver's NVML gives no answer.
type States []nvidia.State

// AskDriver has culprit-probe ask for the states, and returns at once with a function that waits for them.
// Asking puts no load on a GPU. Ask before other work starts there, or that counts as another program's.
func AskDriver(child string, environ []string) (wait func() States) {
	const timeout = 10 * time.Second
	wait = sync.OnceValue(func() States {
		c := &children{program: child, environ: environ}
		reports, err := c.run(wire.Request{Stages: []wire.Stage{{Name: wire.States}}}, timeout)
		if err != nil {
			return nil
		}
		return reports[0].States
	})
	go wait()
	return wait
}

// Judge adds a warning for each state that can make work fail. Call it before a failure is given to
// the diagnosis's Observe or Reproduce, which make an error of the warning that accounts for it.
func (s States) Judge(d *diagnose.Diagnosis) {
	d.Findings = append(d.Findings, device.JudgeStates(d.Facts, s)...)
}

// Exclusive reports whether some GPU admits only one process at a time.
func (s States) Exclusive() bool {
	return slices.ContainsFunc(s, func(state nvidia.State) bool { return state.Mode == nvidia.Exclusive })
}
