package imports_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// writeSite makes a real virtual environment with the given files among its packages, and returns its Python.
func writeSite(t testing.TB, files map[string]string) (program string) {
	dir := t.TempDir()
	if output, err := exec.Command(testenv.Tool(t, "python3"), "-m", "venv", "--without-pip", dir).CombinedOutput(); err != nil {
		testenv.Lack(t, "python3 cannot make a venv: "+string(output))
	}
	sites, _ := filepath.Glob(dir + "/lib/python3*/site-packages")
	release := strings.TrimPrefix(filepath.Base(filepath.Dir(sites[0])), "python")
	suffix := ".cpython-" + strings.ReplaceAll(release, ".", "") + "-x86_64-linux-gnu.so"
	for name, text := range files {
		name = filepath.Join(sites[0], strings.ReplaceAll(name, "$SUFFIX", suffix))
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(strings.ReplaceAll(text, "$SITE", sites[0])), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir + "/bin/python"
}

// realImports returns the exception of each import, or "".
func realImports(t *testing.T, program string, modules []string) (exceptions []string) {
	const script = `
import json, sys
answers = []
for name in sys.stdin.read().split():
    try:
        __import__(name)
        answers.append("")
    except BaseException as error:
        answers.append(repr(error))
print(json.dumps(answers))`
	cmd := exec.Command(program, "-B", "-I", "-W", "ignore", "-c", script)
	cmd.Stdin = strings.NewReader(strings.Join(modules, " "))
	output, err := cmd.Output()
	if err != nil || json.Unmarshal(output, &exceptions) != nil {
		t.Fatalf("Python gave %q: %v", output, err)
	}
	return exceptions
}

type everythingLoads struct{}

func (everythingLoads) Loads([]imports.Step) bool { return true }

func follow(t testing.TB, program string, modules ...string) []*imports.Trace {
	m := machine.Live().WithOnlyEnv(nil)
	interpreter, err := python.Open(m, program)
	if err != nil {
		t.Fatal(err)
	}
	request := imports.Request{Arch: object.AMD64}
	for _, module := range modules {
		request.Subjects = append(request.Subjects, imports.Subject{Module: module})
	}
	return new(imports.Cache).Traces(m, interpreter, func() imports.Loader { return everythingLoads{} }, request)
}
