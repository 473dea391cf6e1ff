// Command try times `culprit --try` on a healthy environment, beside the same trials one after another.
//
//	go run ./lab/try -culprit ./culprit [-rounds N] ENV
//
// It needs a GPU, and a core for each trial. faults.sh, beside it, breaks such an environment in many ways.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"time"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/experiment"
	"github.com/culprit/culprit/internal/trial"
)

func main() {
	log.SetFlags(0)
	culprit := flag.String("culprit", "culprit", "the binary to time")
	rounds := flag.Int("rounds", 3, "how often to time it, after one run to fill the caches")
	flag.Parse()
	if flag.NArg() != 1 || *rounds < 1 {
		log.Fatal("usage: try [-culprit FILE] [-rounds N] ENV")
	}
	env := flag.Arg(0)
	var times []float64
	for range *rounds + 1 {
		started := time.Now()
		if output, err := exec.Command(*culprit, "--try", env).CombinedOutput(); err != nil {
			log.Fatalf("%s is not healthy: %v\n%s", env, err, output)
		}
		times = append(times, time.Since(started).Seconds())
	}
	times = slices.Sorted(slices.Values(times[1:]))
	together := times[len(times)/2]
	var slowest, sum float64
	for _, alone := range oneAtATime(env) {
		fmt.Printf("%6.2f s  %s, %s\n", alone.Seconds, alone.Action, alone.Result)
		slowest = max(slowest, alone.Seconds)
		sum += alone.Seconds
	}
	fmt.Printf("--try takes %.2f s, the median of %.2f\n", together, times)
	fmt.Printf("that is %.2fx its slowest trial alone, of %.2f s\n", together/slowest, slowest)
	fmt.Printf("and %.2fx faster than its trials one after another, in %.2f s\n", sum/together, sum)
}

func oneAtATime(env string) []diagnose.Trial {
	question := check.Question{Try: &experiment.Options{
		Begin:    func() (context.Context, context.CancelFunc) { return context.WithCancel(context.Background()) },
		Patience: trial.DefaultPatience,
		AtOnce:   1,
		Progress: func(string) {},
	}}
	d, _, err := check.Diagnose(question.About(env))
	if err != nil {
		log.Fatal(err)
	}
	return d.Options.Tried.Trials
}
