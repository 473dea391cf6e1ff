package main

import (
	"time"

	"github.com/culprit/culprit/internal/probe/wire"
)

// runAtOnce loads the libraries while the driver starts, and runs their stages side by side.
// It ends at the first failure, since the parent then starts afresh with one stage at a time.
func (p *prober) runAtOnce(stages []wire.Stage) error {
	type ending struct {
		result  wire.Result
		failure error
	}
	later := stages[wire.Basics:]
	endings := make([]chan ending, len(later))
	for i := range endings {
		endings[i] = make(chan ending, 1)
	}
	gpuWorks := make(chan struct{})
	go func() {
		// The files are opened in the same order as by one stage at a time, so that the same ones answer to each name.
		for i, stage := range later {
			started := time.Now()
			work := p.prepare(stage)
			loading := time.Since(started)
			go func() {
				<-gpuWorks
				working := time.Now()
				result := wire.Result{Stage: stage.Name}
				failure := work(&result)
				result.Took = loading + time.Since(working)
				endings[i] <- ending{result, failure}
			}()
		}
	}()
	if err := p.runInTurn(stages[:wire.Basics]); err != nil || p.failed {
		return err
	}
	close(gpuWorks)
	for _, next := range endings {
		ended := <-next
		if err := p.send(&ended.result, ended.failure); err != nil || p.failed {
			return err
		}
	}
	return nil
}
