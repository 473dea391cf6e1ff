package image

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestRealShells has this machine's shells run scripts, and the model play them with a copy of each as /bin/sh.
// They must agree on whether the last line is reached, and with which value and limit.
func TestRealShells(t *testing.T) {
	scripts := []string{
		"source ./vars", ". ./vars", ". ./vars b", "alias source=.\nsource ./vars", "source ./vars && A=b", "source ./vars || exit 1",
		"set -e; source ./vars", "set -e; source ./vars && A=b", "set -e; ! source ./vars", "set -e; set +e; source ./vars",
		"if ! source ./vars; then echo >&2; exit 1; fi",
		"[[ -f vars ]] && A=b", "if [[ -f vars ]]; then A=b; else A=c; fi", "[ a == a ] && A=b", "declare A=b", "A+=b",
		"pushd / >/dev/null && A=b", "A=${UID:+b}", "A=${BASH_SOURCE:+b}",

		"if false; then B=(1); fi", "function f() { A=b; }; f",
		"set -o pipefail",
		`set -- c; while getopts e:v o; do A=$A$o; done; shift $((OPTIND-1)); A=$A$1`,
		`if false; then A=${(%):-%x}${.sh.file}; fi`, "# caf\xe9\nA=caf\xe9",
		"ulimit -v 9000000", "ulimit -Hv 9000000", "ulimit -Sv 9000000; ulimit -v unlimited", "ulimit -v 9000000; ulimit -Sv unlimited",
		"ulimit -v 9000000; ulimit -S -v 8000000", "ulimit -v 9G", "ulimit -Sv 8000000; ulimit -Hv 9000000; ulimit -Sv $(ulimit -Hv)",
	}
	// Under dash, the model only asks about these.
	leftOpen := []string{
		". ./vars &>/dev/null", "false &>/dev/null && A=b", "export A+=b", "A=${A/a/b}",
		"A=${A:0:1}", "A=${A^^}", "A=${BASH_SOURCE[0]:+b}", "A=b$(echo ${A[1]})",
		"if false; then A=${A[0]}; fi", "if false; then cat <<<a; fi", "if false; then cat <(:); fi",
		"if false; then for ((;;)); do :; done; fi",
		": <<END\n${A/a/b}\nEND",
	}
	const vars = "A=sourced$1"
	for _, name := range []string{"dash", "bash"} {
		shell := testenv.Tool(t, name)
		code, err := os.ReadFile(shell)
		dir := t.TempDir()
		if err != nil || os.WriteFile(filepath.Join(dir, "vars"), []byte(vars), 0o644) != nil {
			t.Fatal(err)
		}
		for _, script := range slices.Concat(scripts, leftOpen) {
			isLeftOpen := slices.Contains(leftOpen, script)
			script = "A=a\n" + script + "\nexport SEEN=\"$A $(ulimit -v)\"\n"
			if err := os.WriteFile(filepath.Join(dir, "entry"), []byte(script+`printf %s "$SEEN"`), 0o644); err != nil {
				t.Fatal(err)
			}
			run := exec.Command(shell, "entry")
			run.Dir = dir
			run.Env = []string{}
			want, _ := run.Output() // A shell that fails prints nothing.
			layer := pack("bin/sh", string(code), "bin/python", "", "vars", vars, "entry", script+"python")
			c, err := start(t, save(oci.ImageConfig{Cmd: []string{"sh", "/entry"}}, layer, layer))
			if err != nil {
				t.Fatal(err)
			}
			got := c.Machine.Getenv("SEEN")
			if name == "dash" && isLeftOpen {
				if len(c.Questions) == 0 {
					t.Errorf("dash gives %q, and the model %q without a question, for:\n%s", want, got, script)
				}
			} else if got != string(want) || (got == "") != (c.Fault != nil) {
				t.Errorf("%s gives %q, and the model %q with the fault %v, for:\n%s", name, want, got, c.Fault, script)
			}
		}
	}
}
