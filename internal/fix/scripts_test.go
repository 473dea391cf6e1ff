package fix

import (
	"cmp"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestScriptsDoWhatWasSimulated runs random edits with hostile text through the
// real shells, and compares the result with the edit's own Apply.
func TestScriptsDoWhatWasSimulated(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	entries := []string{"/a", "/a b", "/it's", `/q"\`, "/$(touch pwned)", "/`id`", "/line\nbreak",
		"/é", "/*", "esac", "/x)", "-n", "~", "!", "/caf\xe9"}
	some := func(most int) (chosen []string) {
		for _, i := range random.Perm(len(entries))[:random.IntN(most+1)] {
			chosen = append(chosen, entries[i])
		}
		return chosen
	}
	for name, command := range map[string][]string{"sh": {"-eu"}, "bash": {"-eu"}, "zsh": {"-f"}, "fish": {"--no-config"}} {
		t.Run(name, func(t *testing.T) {
			program := testenv.Tool(t, name)
			d := posix
			if name == "fish" {
				d = fish
			}
			for range 40 {
				edit := finding.VariableEdit{Name: "LD_LIBRARY_PATH", Drop: some(4), Prepend: some(2)}
				old := strings.Join(some(5), ":")
				if !edit.EditsList() && old != "" {
					edit.Value = &entries[random.IntN(len(entries))]
				}
				activate, deactivate := d.scripts("/env", []finding.VariableEdit{edit})
				const show = "printenv LD_LIBRARY_PATH || echo unset\n"
				// The user's own later changes outlive deactivation.
				const extend, replace = `export LD_LIBRARY_PATH="/mine:$LD_LIBRARY_PATH"` + "\n", "export LD_LIBRARY_PATH=/new\n"
				script := activate + activate + show + deactivate + show
				made := *cmp.Or(edit.Apply(old), new(""))
				want := cmp.Or(made, "unset") + "\n" + cmp.Or(old, "unset") + "\n"
				if made != "" {
					script = script + activate + extend + deactivate + show
					want = want + strings.TrimSuffix("/mine:"+old, ":") + "\n"
				}
				script = script + activate + replace + activate + deactivate + show
				want = want + "/new\n"
				cmd := exec.Command(program, append(command, "-c", script)...)
				cmd.Dir = t.TempDir()
				cmd.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8"}
				if old != "" {
					cmd.Env = append(cmd.Env, edit.Name+"="+old)
				}
				if got, err := cmd.Output(); string(got) != want || err != nil {
					t.Fatalf("%+v on %q: got %q, want %q (%v)", edit, old, got, want, err)
				}
			}
		})
	}
}

func TestPrintedWordsStayText(t *testing.T) {
	const word = "a 'b' \"c\" $(d) `e` \\ ! é \n \x1b \xff"
	for name, quoted := range map[string]string{"bash": shell.Quote(word), "zsh": shell.Quote(word),
		"fish": shell.QuoteFish(word), "tcsh": shell.QuoteCsh(word)} {
		cmd := exec.Command(testenv.Tool(t, name), "-c", "printf %s "+quoted)
		cmd.Env = []string{"LANG=C.UTF-8", "HOME=" + t.TempDir()}
		if got, _ := cmd.Output(); string(got) != word || strings.ContainsAny(quoted, "\n\x1b") {
			t.Errorf("%s: %s gives %q", name, quoted, got)
		}
	}
}
