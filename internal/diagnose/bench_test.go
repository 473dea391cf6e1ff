package diagnose_test

import (
	"flag"
	"testing"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

var environment = flag.String("env", "", "the environment that the benchmarks diagnose")

// BenchmarkRun is for profiling. `go run ./lab bench` compares whole processes with their peers.
func BenchmarkRun(b *testing.B) {
	if *environment == "" {
		b.Skip("name an environment with -env")
	}
	for name, options := range map[string]diagnose.Options{"check": {}, "all": {All: true}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m := machine.Live()
				cache := new(loader.Cache)
				target, err := diagnose.Resolve(m, cache, *environment, "")
				if err == nil {
					_, err = diagnose.Run(m, cache, target, options)
				}
				if err != nil {
					b.Fatal(err)
				}
				m.Close()
			}
		})
	}
}
