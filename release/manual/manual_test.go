package manual_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/culprit/culprit/internal/testing/testenv"
	"github.com/culprit/culprit/release/manual"
)

var update = flag.Bool("update", false, "rewrite the generated files under docs")

func TestDocsAreCurrent(t *testing.T) {
	schema, err := manual.Schema("../..")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]byte{"docs/causes.md": manual.Causes(), "docs/schema.json": schema} {
		if *update {
			if err := os.WriteFile("../../"+name, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile("../../" + name); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run `go test ./release/manual -update`", name)
		}
	}
}

func TestManPagesRender(t *testing.T) {
	mandoc := testenv.Tool(t, "mandoc")
	typed := map[string]string{
		"man1/culprit-tree.1":   `culprit tree --root /mnt/c 'C:\env\Lib\site-packages\torch\lib\fbgemm.dll'`,
		"man1/culprit-check.1":  "culprit ~/envs/",
		"man7/culprit-causes.7": "Two files answer to one name.",
	}
	for name, page := range manual.ManPages(time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)) {
		cmd := exec.Command(mandoc, "-W", "warning", "-T", "ascii")
		cmd.Stdin = bytes.NewReader(page)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), typed[name]) {
			t.Errorf("%s: %v; it should show %q:\n%s", name, err, typed[name], out)
		}
		delete(typed, name)
	}
	if len(typed) > 0 {
		t.Errorf("pages are missing: %v", typed)
	}
}
