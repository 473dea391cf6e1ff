package play

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestActivationAgreesWithRealShells has each shell source a venv's script, and the player read it.
func TestActivationAgreesWithRealShells(t *testing.T) {
	scripts := map[string][]string{
		"bash": {
			`export A_PATH="/a b${A_PATH:+:$A_PATH}"`,
			`f() { eval export "'$1=$2'"; }; f A_PATH /a`,
			`if [ -n "$ZSH_NAME" ]; then A_PATH=${(%):-%x}; else unset A_PATH; fi`,
			`case $(uname) in Linux) A_PATH=$A_PATH:/linux ;; *) A_PATH= ;; esac`,
			"# caf\xe9\nA_PATH=/caf\xe9",
		},
		"tcsh": {
			`setenv A_PATH "/a b:${A_PATH}" # a comment`,
			"if ($?NONE) then\n setenv A_PATH /a\nelse if ($?A_PATH == 0) then\n setenv A_PATH /b\nelse\n setenv A_PATH /c\nendif",
			"set top=/a\nif (! $?NONE) setenv A_PATH \\\n $top/lib",
			"if(-d /) unsetenv A_PATH",
			`if ("$A_PATH" != "/old") setenv A_PATH /a`,
		},
		"fish": {
			`set -gx A_PATH "/a b" $A_PATH $NONE`,
			"function f\n set -gx A_PATH /a\nend\nset --export --append A_PATH /b",
			"function use-it; set -gx A_PATH /a; end; use-it",
			"function f\n if test -d /\n set -gx A_PATH $argv[2] $A_PATH\n return\n end\n set -e A_PATH\nend\nf /a /b",
			"function f -a dir; set -x A_PATH $dir; end; function g; f $argv; end; g /a",
			"set -e A_PATH; function f; set -x A_PATH /a; end; f",
			"set -lx A_PATH /a",
			"set --local --export A_PATH /a; set -gx A_PATH $A_PATH /b",
			"set -l top /a; function f; set -l top /b; end; f; set -gx A_PATH $top",
			"if not set -q NONE; set -gx A_PATH $NONE /a; else; set -e A_PATH; end",
			"if test -d /none\n set -gx A_PATH /a\nelse if test -d /\n set -e A_PATH\nend",
		},
	}
	env := []string{"PATH=/usr/bin:/bin", "A_PATH=/old", "HOME=" + t.TempDir()}
	for name, all := range scripts {
		family := shell.FamilyOf(name)
		for _, script := range all {
			prefix := t.TempDir()
			file := filepath.Join(prefix, "bin", family.VenvScript())
			if os.Mkdir(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(script+"\n"), 0o644) != nil {
				t.Fatal("cannot write", file)
			}
			run := exec.Command(testenv.Tool(t, name), "-c", "source "+file+"\nprintenv A_PATH")
			run.Env = env
			want, _ := run.CombinedOutput() // printenv fails for a variable that is unset.
			player := &Player{Base: machine.Live().WithOnlyEnv(machine.ParseEnviron(env))}
			if got := player.Activate(family, prefix).Machine().Getenv("A_PATH"); got != strings.TrimSuffix(string(want), "\n") {
				t.Errorf("%s gives %q, and the player %q, for:\n%s", name, want, got, script)
			}
		}
	}
}

func FuzzSurvey(f *testing.F) {
	f.Add("for f (a b) print $f\nexport A=$(cd $(dirname $0) && pwd) B+=${C:-\xe9}\nf() { . \"$(x)\"; }")
	m := machine.Live().WithOnlyEnv(map[string]string{})
	f.Fuzz(func(t *testing.T, code string) {
		for _, name := range []string{"/a.sh", "/a.csh", "/a.fish"} {
			NewSurvey(m, "a").Read(name, code, func(s Statement) {
				if s.Line > strings.Count(code, "\n")+1 {
					t.Errorf("%s has no line %d", name, s.Line)
				}
			})
		}
	})
}
