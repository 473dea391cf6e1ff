package fix

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/testing/testenv"
	"github.com/culprit/culprit/internal/testing/winetest"
)

// windowsTrials writes the scripts of random edits into dir. It returns a script that activates and
// deactivates each, and the values that this should show. The script's formats come from the caller.
func windowsTrials(t *testing.T, d windowsDialect, scripts windowsScripts, dir, call, show string,
	set func(value string, keep bool) string) (script string, want []string) {
	random := rand.New(rand.NewPCG(1, 2))
	entries := []string{`C:\a`, `C:\A`, `C:\a\`, `D:\Program Files (x86)\b & c`, `\\server\it's $(here)`,
		"C:\\`n [x] @#", scripts.prefix + `\lib`}
	some := func(most int) (chosen []string) {
		for range random.IntN(most + 1) {
			chosen = append(chosen, entries[random.IntN(len(entries))])
		}
		return chosen
	}
	for i := range 16 {
		edit := finding.VariableEdit{Name: "X", Drop: some(2), Prepend: some(1), Windows: true}
		old := strings.Join(some(6), ";")
		if i%4 == 0 {
			edit.Drop = nil
			edit.Prepend = nil
			if i%8 == 0 {
				edit.Value = &entries[len(entries)-1-i/4]
			}
		}
		if !scripts.canWrite(edit) {
			t.Fatalf("%+v cannot be written", edit)
		}
		activate, deactivate := d.blocks(scripts, []finding.VariableEdit{edit})
		run := func(name, text string) string {
			if err := os.WriteFile(fmt.Sprint(dir, "/", name, i, d.extension), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			return fmt.Sprintf(call, fmt.Sprint(name, i)) + "\r\n"
		}
		in := run("in", activate)
		out := run("out", deactivate)
		script += set(old, false) + out + in + show + out + show
		made := *cmp.Or(edit.Apply(old), new(""))
		want = append(want, made, old)
		if edit.EditsList() && made != "" && old != "" {
			// What is added meanwhile stays.
			script = script + in + set(`C:\mine;`, true) + out + show
			want = append(want, `C:\mine;`+old)
		}
	}
	return script, want
}

// compareLists overlooks the entries that activation has switched off, and the case that cmd takes from the script.
func compareLists(t *testing.T, out string, want []string) {
	got := winetest.Shown(out)
	if len(got) != len(want) {
		t.Fatalf("got %d values, want %d:\n%s", len(got), len(want), out)
	}
	for i, value := range got {
		on := slices.DeleteFunc(strings.Split(value, ";"), func(entry string) bool { return strings.Contains(entry, ".off_culprit") })
		if !strings.EqualFold(strings.Join(on, ";"), want[i]) {
			t.Errorf("value %d is %q, want %q", i, value, want[i])
		}
	}
}

func TestBatchDoesWhatWasSimulated(t *testing.T) {
	w := winetest.Start(t)
	scripts := windowsScripts{`C:\my env (1) & 2`, "VIRTUAL_ENV"}
	w.Build(winetest.Puppet, w.C+"/puppet.exe")
	w.Env = []string{"VIRTUAL_ENV=" + scripts.prefix}
	script, want := windowsTrials(t, batch, scripts, w.C, `call C:\%s.bat`, "C:\\puppet env X\r\n", func(value string, keep bool) string {
		return shell.SetWindows("X", value, keep).Cmd + "\r\n"
	})
	compareLists(t, w.Prompt(script).Out, want)
}

func TestPowerShellDoesWhatWasSimulated(t *testing.T) {
	dir := t.TempDir()
	scripts := windowsScripts{`C:\Users\Zoë 王\env`, "VIRTUAL_ENV"}
	script, want := windowsTrials(t, powerShell, scripts, dir, ". ./%s.ps1", "\"\x02$env:X\x03\"\n", func(value string, keep bool) string {
		return shell.SetWindows("X", value, keep).PowerShell + "\n"
	})
	cmd := exec.Command(testenv.Tool(t, "pwsh"), "-NoProfile", "-Command",
		"Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'\n"+script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "POWERSHELL_TELEMETRY_OPTOUT=1", "VIRTUAL_ENV="+scripts.prefix)
	out, _ := cmd.CombinedOutput()
	compareLists(t, string(out), want)
}
