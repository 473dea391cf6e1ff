package image

import (
	"os"
	"os/exec"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestScriptsThatEndEarly has bash run each script. The model must have a verdict on just those that reach their last line.
func TestScriptsThatEndEarly(t *testing.T) {
	scripts := []string{
		"set -e; exec >/nowhere/log", "set -e; echo x >/nowhere/log", "set -e; read x </nowhere", "set -e; { :; } >/nowhere/log",
		"set -e; >/bin", "set -e; echo >&7", "set -e; D=$(cd /nowhere && pwd)", "set -e; (cd /nowhere; :)", "set -e; shift",
		"set -e; n=0; ((n++))", "set -e; let n=0", "set -e; f() { return 1; }; f", "set -e; f() { [ -d /nowhere ] && :; }; f",
		"set -eo pipefail; nosuch | :", "set -e; unalias nosuch", "set -e; . /nowhere", "set -e; cd -", "set -e; eval false",
		"trap 'exit 1' ERR; cd /nowhere", "set -u; echo $NOPE", "set -u; echo $1", "set -u; echo ${A:-$NOPE}", "set -u; [[ -n $NOPE ]]",
		"set -u; : <<E\n$NOPE\nE", "set -eu; A=$(echo $NOPE)",

		"set -e; cd /bin; cd /; cd -", "set -e; echo x >/dev/null 2>&1", "set -e; D=$(cd /bin && pwd)", "set -e; D=$(false; echo)",
		"set -e; export D=$(false)", "set -e; set -- a; shift", "set -e; nosuch | :", "set -e; f() { while false; do :; done; }; f",
		"set -e; false || true; f() { :; }", "set -e; echo x >/nowhere/log || true", "set -e; set +e; false", "cd /nowhere; shift",
		"trap 'exit 1' ERR; trap - ERR; false", `set -u; echo ${NOPE:-} ${NOPE+$NOPE} "$@" $#`, "set -u; [[ -n ${A:-} && $A == a ]]",
	}
	bash := testenv.Tool(t, "bash")
	for _, script := range scripts {
		run := exec.Command(bash, "--norc", "-c", script+"\nexit 42")
		run.Env = []string{"PATH=" + os.DevNull}
		_ = run.Run() // The status tells.
		reached := run.ProcessState.ExitCode() == 42
		layer := pack("bin/bash", "", "bin/python", "", "entry", script+"\npython")
		c, err := start(t, save(oci.ImageConfig{Cmd: []string{"bash", "/entry"}}, layer, layer))
		if err != nil {
			t.Fatal(err)
		}
		if passes := len(c.Questions) == 0 && c.Fault == nil; passes != reached {
			t.Errorf("bash reaches the end: %v; the model asks %v, for:\n%s", reached, c.Questions, script)
		}
	}
}

// TestMambaEntryKeepsItsVerdict plays a script in the manner of micromamba's images, which try each manager in turn.
func TestMambaEntryKeepsItsVerdict(t *testing.T) {
	const script = `set -ef -o pipefail
if [[ -f /owner && $OWNER != "$(cat /owner)" ]]; then echo "built for $(cat /owner)" >&2; exit 1; fi
if [[ ! -v USER && $(id -u) -gt 0 ]]; then export USER=$OWNER; fi
source prepare.sh
exec "$@"`
	const prepare = `eval "$(/bin/micromamba shell hook --shell=bash)"
hook="$(conda shell.bash hook 2>/dev/null)" || true
if [ -n "$hook" ]; then eval "$hook"; fi
unset hook
conda activate base 2>/dev/null || micromamba activate base`
	layer := pack("bin/bash", "", "bin/micromamba", "", "bin/prepare.sh", prepare, "owner", "ada", "entry", script,
		"opt/conda/conda-meta/history", "", "opt/conda/bin/python", "",
		"opt/conda/etc/conda/activate.d/cc.sh", "FLAGS=$(cc -print-sysroot)\ngrep -q x /nowhere")
	c, err := start(t, save(oci.ImageConfig{Cmd: []string{"bash", "/entry", "python"}}, layer, layer))
	if err != nil {
		t.Fatal(err)
	}
	if c.program != "/opt/conda/bin/python" || len(c.Questions) > 0 {
		t.Errorf("it starts %q, and asks %v", c.program, c.Questions)
	}
}
