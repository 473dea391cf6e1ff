package snapshot_test

import (
	"flag"
	"io"
	"testing"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
	"github.com/culprit/culprit/internal/view/snapshot"
)

var env = flag.String("env", "", "the environment to record")

func BenchmarkTake(b *testing.B) {
	if *env == "" {
		b.Skip("needs -env DIR")
	}
	b.ReportAllocs()
	for b.Loop() {
		m := machine.Live()
		target, err := diagnose.Resolve(m, new(loader.Cache), *env, "")
		if err != nil {
			b.Fatal(err)
		}
		s, err := snapshot.Take(m, target, diagnose.Options{}, redact.Identity{})
		if err == nil {
			err = s.Write(io.Discard)
		}
		m.Close()
		if err != nil {
			b.Fatal(err)
		}
	}
}
