package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestFormat1 opens snapshots and undoes journals that the first release wrote. Those files are never written anew.
func TestFormat1(t *testing.T) {
	kept, err := filepath.Abs("testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: kept,
		Setup: func(env *testscript.Env) error {
			env.Values[testingKey{}] = env.T()
			env.Setenv("KEPT", kept)
			own, rest, _ := strings.Cut(env.Getenv("PATH"), ":")
			env.Setenv("PATH", own+":"+pythonFolder()+rest)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "causes": causes, "need": need},
	})
}
