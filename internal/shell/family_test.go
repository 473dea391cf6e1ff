package shell

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestCommandsDoTheSameInEveryShell has each shell run its spelling of a command.
func TestCommandsDoTheSameInEveryShell(t *testing.T) {
	const dir = "/a  'b' \"c\" $d `e` \\ !f * é"
	const raw = "-/caf\xe9 %s\t'\"\\!"
	prepend := Prepend("A_PATH", dir)
	cases := []struct {
		command   Command
		old, want string
	}{
		{Export("A_PATH", new(dir)), "/old", dir},
		{Export("A_PATH", new(raw)), "/old", raw},
		{Run("printf", "%s", raw), "", raw},
		{Export("A_PATH", nil), "/old", ""},
		{prepend, "/old  er:/x", dir + ":/old  er:/x"},
		{prepend, "", dir},
		{Run("A_PATH=/once", "true"), "/old", "/old"},
		{Run("echo", "a b").WithCode("| tr b c"), "", "a c"},
		{Run("ulimit", "-v", "unlimited"), "/old", "/old"},
	}
	for _, name := range []string{"bash", "dash", "fish", "tcsh"} {
		for _, c := range cases {
			command := FamilyOf(name).Write(c.command)
			run := exec.Command(testenv.Tool(t, name), "-c", command+"\nprintenv A_PATH")
			run.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + t.TempDir()}
			if c.old != "" {
				run.Env = append(run.Env, "A_PATH="+c.old)
			}
			got, _ := run.CombinedOutput() // printenv fails for a variable that is unset.
			if strings.TrimSuffix(string(got), "\n") != c.want {
				t.Errorf("%s: %s gives %q, want %q", name, command, got, c.want)
			}
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("if (! $?A) then\n setenv A \"$b:q\"\nelse if($?B == 0) set path = (a \\\n b)\nendif")
	f.Add("if not set -q A; set -gxp A (b) $c; and source d\nelse if test a; end")
	f.Fuzz(func(t *testing.T, code string) {
		code += "\n:\n"
		for _, family := range []Family{Csh, Fish} {
			want := strings.Count(code, "\n")
			if got := strings.Count(family.Translate(code), "\n"); got != want {
				t.Errorf("%d lines became %d", want, got)
			}
		}
	})
}
