package snapshot_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// stored returns a file that a release wrote. It is never written anew.
func stored(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func unpacked(t testing.TB, name string) []byte {
	t.Helper()
	in, err := gzip.NewReader(bytes.NewReader(stored(t, name)))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(in)
	return text
}

func TestFormat1StillOpens(t *testing.T) {
	s, err := snapshot.Read(bytes.NewReader(stored(t, "format1.json.gz")))
	if err != nil {
		t.Fatal(err)
	}
	d, err := s.Diagnose(diagnose.Options{All: true})
	if err != nil {
		t.Fatal(err)
	}
	fix.Choose(d, finding.Error)
	// A later release may ask more than was recorded, so open questions are no failure.
	if len(d.Findings) == 0 {
		t.Fatalf("no finding; questions %v", d.Questions)
	}
	first := d.Findings[0]
	if first.Cause != "library-shadowed" || first.Fixes[0].Proof != finding.Simulated ||
		!strings.Contains(first.Evidence[1].Text, ".bashrc:4") {
		t.Errorf("got %+v", first)
	}
}

func TestFormat1OfWindowsStillOpens(t *testing.T) {
	// Only a running Windows lists adapters, and the file was taken from outside.
	text := strings.Replace(string(unpacked(t, "format1-windows.json.gz")), `"seen_from":"drive"`,
		`"seen_from":"drive","adapters":[{"id":"VEN_10DE&DEV_2684","name":"NVIDIA GeForce RTX 4090"}]`, 1)
	s, err := snapshot.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	d, err := s.Diagnose(diagnose.Options{All: true})
	if err != nil {
		t.Fatal(err)
	}
	fix.Choose(d, finding.Error)
	if len(d.Findings) == 0 || d.Findings[0].Cause != "library-shadowed" || d.Findings[0].Fixes[0].Proof != finding.Simulated {
		t.Errorf("got %+v; questions %v", d.Findings, d.Questions)
	}
	if gpus := d.VisibleGPUs(); d.DriverVersion() != "560.94" || len(gpus) != 1 || gpus[0].Capability != 89 {
		t.Errorf("got driver %s and GPUs %v", d.DriverVersion(), gpus)
	}
}

// FuzzSnapshot diagnoses whatever is accepted, since snapshots come from strangers.
func FuzzSnapshot(f *testing.F) {
	f.Add(unpacked(f, "format1.json.gz"))
	f.Add(unpacked(f, "format1-windows.json.gz"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		s, err := snapshot.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		if d, err := s.Diagnose(diagnose.Options{All: true, Notes: true}); err == nil {
			fix.Choose(d, finding.Note)
			inspect.List(d)
			inspect.Why(d, "nvJitLink")
		}
	})
}
