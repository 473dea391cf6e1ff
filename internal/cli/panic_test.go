package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/report"
)

func crashOnItem(i int) {
	if i == 7 {
		panic("out of order")
	}
}

// capture redirects a standard stream, and returns a function that reads what was written.
func capture(t *testing.T, stream **os.File) func() string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
	if err != nil {
		t.Fatal(err)
	}
	original := *stream
	*stream = file
	t.Cleanup(func() {
		*stream = original
		file.Close()
	})
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func TestAPanicIsReportedAsAFailure(t *testing.T) {
	for name, work := range map[string]func(){
		"direct":    func() { crashOnItem(7) },
		"in worker": func() { parallel.Each(20, crashOnItem) },
		"nested":    func() { parallel.Each(4, func(int) { parallel.Each(20, crashOnItem) }) },
	} {
		t.Run(name, func(t *testing.T) {
			stdout := capture(t, &os.Stdout)
			stderr := capture(t, &os.Stderr)
			a := new(app)
			root := a.command("")
			root.Run = func(*cobra.Command, []string) { work() }
			root.RunE = nil

			status := a.execute(root, []string{"--json"})
			document := report.Failure{Envelope: report.Envelope{OK: true}}
			err := json.Unmarshal([]byte(stdout()), &document)
			if status != 2 || err != nil || document.OK || document.Error != "internal error: out of order" {
				t.Errorf("status %d, and %s", status, stdout())
			}
			if !strings.Contains(stderr(), "crashOnItem") {
				t.Errorf("standard error does not say where:\n%s", stderr())
			}
		})
	}
}
