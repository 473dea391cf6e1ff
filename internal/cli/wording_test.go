package cli_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/cli"
)

// TestWording runs the transcripts about width and mistyped commands. In them, every run of culprit is held to $COLUMNS.
func TestWording(t *testing.T) {
	fitting := func(run func(*testscript.TestScript, bool, []string)) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, negated bool, args []string) {
			run(ts, negated, args)
			requireFit(ts)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/wording", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", "/home/user")
			env.Setenv("SITE", "/env/lib/python3.11/site-packages")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": fitting(exits), "inside": fitting(inside), "helps": helps,
			"elf": writeELF, "put": put, "system": makeSystem, "venv": makeVenv, "wheel": makeWheel, "gpu": makeGPU, "torch": makeTorch,
		},
	})
}

// helps requires that the help of every command fits.
func helps(ts *testscript.TestScript, _ bool, _ []string) {
	root := cli.Commands()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for commands := append(root.Commands(), root); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		if cmd != root {
			commands = append(commands, cmd.Commands()...)
		}
		ts.Check(ts.Exec("culprit", append(strings.Fields(cmd.CommandPath())[1:], "--help")...))
		if !strings.Contains(ts.ReadFile("stdout"), "Usage:\n  "+cmd.CommandPath()) {
			ts.Fatalf("%s has no help", cmd.CommandPath())
		}
		requireFit(ts)
	}
}

// requireFit fails on a line past $COLUMNS, unless it is a command to copy, or one path after a label or a tree's lines.
func requireFit(ts *testscript.TestScript) {
	width, err := strconv.Atoi(ts.Getenv("COLUMNS"))
	if err != nil {
		return
	}
	exempt := regexp.MustCompile(`^ +(culprit|export|(\S+ -m )?pip|conda) |^(  .{10}|[ │]*)\S*/\S*$`)
	for line := range strings.SplitSeq(ts.ReadFile("stdout")+ts.ReadFile("stderr"), "\n") {
		if utf8.RuneCountInString(line) > width && !exempt.MatchString(line) {
			ts.Fatalf("this line is over %d columns:\n%s", width, line)
		}
	}
}
