package watch

import (
	"testing"

	"github.com/culprit/culprit/internal/machine"
)

func FuzzLaunches(f *testing.F) {
	for _, script := range []string{
		"A=1 timeout 5 python3 -I x.py", "export A=${A:=b} B=; cd; env -u",
		`exec sh -c "$(x) <(y) $((1/0))"`, "cat <(true) ${!A}",
	} {
		f.Add(script)
	}
	m := machine.Live()
	f.Fuzz(func(t *testing.T, script string) {
		for _, launch := range Launches(m, []string{"/bin/sh", "-c", script}) {
			launch.skipsHook("")
			if !m.IsExecutable(launch.Program) {
				t.Errorf("%q is no program", launch.Program)
			}
		}
	})
}
