//go:build unix

package fix

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// pixiScripts returns the files that would keep an edit in a project with this manifest.
func pixiScripts(t *testing.T, manifest, text string, edit finding.VariableEdit) ([]journal.File, error) {
	t.Helper()
	project := t.TempDir()
	prefix := project + "/.pixi/envs/default"
	if err := os.MkdirAll(prefix+"/conda-meta", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(project+"/"+manifest, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	home := environmentHome{inventory.New(machine.Live(), nil, prefix, nil, gpu.WhatIf{})}
	return home.scriptsFor(posix, []finding.VariableEdit{edit})
}

func TestPixiManifestHasTheLastWord(t *testing.T) {
	edit := finding.VariableEdit{Name: "CUDA_HOME", Value: new("/opt/cuda")}
	for _, c := range []struct {
		manifest, text string
		refused        bool
	}{
		{"pixi.toml", "[activation.env]\nCUDA_HOME = '/x'", true},
		{"pixi.toml", "[feature.gpu.target.linux-64.activation]\nenv = { CUDA_HOME = '/x' }", true},
		{"pyproject.toml", "[tool.ruff]\nline-length = 100\n[tool.pixi.activation.env]\nCUDA_HOME = '/x'", true},
		{"pyproject.toml", "[tool.other]\ntarget = 'py312'\n[tool.pixi.activation.env]\nCUDA_HOME = '/x'", true},
		{"pyproject.toml", "[tool.other.activation.env]\nCUDA_HOME = '/x'", false},
		{"pixi.toml", "[activation.env]\nCUDA_PATH = '/x'", false},
		{"pixi.toml", "[tasks]\ntrain = { cmd = 'x', env = { CUDA_HOME = '/x' } }", false},
		{"pixi.toml", "[activation", false},
	} {
		_, err := pixiScripts(t, c.manifest, c.text, edit)
		if (err != nil) != c.refused || (c.refused && !strings.Contains(err.Error(), c.manifest+" sets CUDA_HOME")) {
			t.Errorf("got %v, for %s with\n%s", err, c.manifest, c.text)
		}
	}
}

func TestPixiCannotUnset(t *testing.T) {
	_, err := pixiScripts(t, "pixi.toml", "", finding.VariableEdit{Name: "CUDA_VISIBLE_DEVICES"})
	if err == nil || !strings.Contains(err.Error(), "cannot unset CUDA_VISIBLE_DEVICES") {
		t.Errorf("got %v", err)
	}
}

// pixi passes on the old value of a variable that a script has unset, so an emptied list must stay set.
func TestPixiGetsAnEmptiedListAsEmpty(t *testing.T) {
	files, err := pixiScripts(t, "pixi.toml", "", finding.VariableEdit{Name: "LD_LIBRARY_PATH", Drop: []string{"/bad"}})
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(files, func(f journal.File) bool { return strings.Contains(f.Path, "/activate.d/") })
	for old, want := range map[string]string{"/bad": "\n", "/bad:/good": "/good\n"} {
		cmd := exec.Command(testenv.Tool(t, "bash"), "-euc", string(files[i].Content)+"printenv LD_LIBRARY_PATH")
		cmd.Env = []string{"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=" + old}
		if got, err := cmd.Output(); string(got) != want || err != nil {
			t.Errorf("%s became %q (%v)", old, got, err)
		}
	}
}
