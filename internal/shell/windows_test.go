package shell_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/testing/testenv"
	"github.com/culprit/culprit/internal/testing/winetest"
)

var hostile = []string{
	`C:\Program Files (x86)\a`, `C:\a b\`, "numpy<2", "jax[cuda12]>=0.4,<0.5", "a&echo pwned", "a|b",
	"a^b", "%OS%", "%OS:W=x%", `50%\%`, "!OS!", "$env:OS", "$(echo pwned)", "`n",
	"it's", "@a", "a,b", "a;b", "#a", "-Dx.y", "{a}", "*", "~", "1.10",
	`using Pkg; Pkg.add([PackageSpec(name="A", version="1")])`, `a "&echo pwned&" b`, `a \"b"`,
}

// cases are single words, and then all together, where one word's quotes can upset the next.
func cases(words ...string) (all [][]string) {
	for _, word := range words {
		all = append(all, []string{word})
	}
	return append(all, words)
}

func TestCmdKeepsText(t *testing.T) {
	w := winetest.Start(t)
	const program = `C:\a b&c\puppet.exe`
	w.Build(winetest.Puppet, w.C+"/a b&c/puppet.exe")
	w.Env = []string{"OS=Windows_NT"}
	var lines, want []string
	for _, words := range cases(append(hostile, "")...) {
		lines = append(lines, shell.JoinWindows(append([]string{program, "args"}, words...)...).Cmd)
		want = append(want, words...)
	}
	for _, value := range hostile {
		if strings.HasPrefix(value, "%OS") {
			continue // Unlike Microsoft's cmd, Wine's expands a line again once its carets are gone.
		}
		lines = append(lines, shell.SetWindows("X", "old", false).Cmd, shell.SetWindows("X", value, true).Cmd,
			shell.JoinWindows(program, "env", "X").Cmd)
		want = append(want, value+"old")
	}
	lines = append(lines, shell.SetWindows("X", "", false).Cmd, shell.JoinWindows(program, "env", "X").Cmd)
	want = append(want, "")
	if result := w.Prompt(lines...); !slices.Equal(winetest.Shown(result.Out), want) {
		t.Errorf("%s\n%s", cmp.Diff(want, winetest.Shown(result.Out)), result.Err)
	}
}

func TestPowerShellKeepsText(t *testing.T) {
	pwsh := testenv.Tool(t, "pwsh")
	program := t.TempDir() + "/it's $here"
	if err := os.Symlink(testenv.Tool(t, "printf"), program); err != nil {
		t.Fatal(err)
	}
	var lines, want []string
	for _, words := range cases(append(hostile, "", "‘a’", "“a”", "–a")...) {
		// On Linux alone, PowerShell expands these two for a program.
		if words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "*" || word == "~" }); len(words) > 0 {
			lines = append(lines, shell.JoinWindows(append([]string{program, `\002%s\003`}, words...)...).PowerShell)
			want = append(want, words...)
		}
	}
	for _, value := range append(hostile, "‘a’") {
		lines = append(lines, shell.SetWindows("X", "old", false).PowerShell,
			shell.SetWindows("X", value, true).PowerShell, "\"\x02$env:X\x03\"")
		want = append(want, value+"old")
	}
	cmd := exec.Command(pwsh, "-NoProfile", "-Command", strings.Join(lines, "\n"))
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1")
	if out, err := cmd.CombinedOutput(); err != nil || !slices.Equal(winetest.Shown(string(out)), want) {
		t.Errorf("%v\n%s\n%s", err, cmp.Diff(want, winetest.Shown(string(out))), out)
	}
}

func FuzzJoinWindows(f *testing.F) {
	for _, word := range append(hostile, "", "a\nb\xff", "=a", "'") {
		f.Add("pip", word)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if pair := shell.JoinWindows(a, b); strings.ContainsAny(pair.Cmd+pair.PowerShell, "\r\n\x1b") {
			t.Errorf("%q holds a control character", pair)
		}
	})
}
