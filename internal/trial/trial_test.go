//go:build linux

package trial

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// inPython returns a trial in an empty folder, which is also its home.
func inPython(t *testing.T, work string) Trial {
	testenv.Tool(t, "python3")
	program, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	m := machine.Live().WithOnlyEnv(map[string]string{"HOME": dir})
	m.Cwd = dir
	return Trial{Machine: m, Program: string(program), Folder: dir, Work: work}
}

func run(t *testing.T, trial Trial) *Outcome {
	t.Helper()
	outcome, err := Run(context.Background(), trial)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func write(t *testing.T, name, text string) {
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestResults(t *testing.T) {
	for work, want := range map[string]Result{
		"print('\\x1e{\"Result\": \"raised\"}' * 100000)": Passed,
		"raise ValueError('\\udcff \\0 \"')":              Raised,
		"raise SystemExit(0)":                             Raised,
		"import os; os._exit(0)":                          Exited,
		"import os; os.abort()":                           Crashed,
		"expect_gpu(False, 'so')":                         OnCPU,
		"expect_right(False, 'so')":                       WrongResult,
		"untried('so')":                                   Untried,
	} {
		if got := run(t, inPython(t, work)); got.Result != want {
			t.Errorf("%s: %s, want %s", work, got.Result, want)
		}
	}
}

func TestHangIsToldFromSlowImport(t *testing.T) {
	t.Parallel()
	trial := inPython(t, "")
	trial.Patience = time.Second
	for i := range 8 {
		write(t, fmt.Sprintf("%s/slow%d.py", trial.Folder, i), "import time; time.sleep(0.2)")
		trial.Imports = append(trial.Imports, fmt.Sprint("slow", i))
	}
	write(t, trial.Folder+"/stuck.py", "import time\ntime.sleep(600)")
	trial.Imports = append(trial.Imports, "stuck")
	got := run(t, trial)
	if frames := got.Frames(); got.Result != Hung || got.Imported != 8 || len(frames) == 0 || frames[len(frames)-1].Line != 2 {
		t.Errorf("%+v, want a hang on line 2 of the ninth import", got)
	}
}

func TestOnlyWorkingCachesAreMoved(t *testing.T) {
	trial := inPython(t, "import os; cache = os.environ['TRITON_CACHE_DIR']; untried(cache + ' ' + str(os.listdir(cache + '/A')))")
	own := trial.Folder + "/.triton/cache"
	if err := os.MkdirAll(own+"/A", 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, own+"/A/cuda_utils.so", "damaged")
	write(t, own+"/A/kernel.cubin", "the user's")
	if words := run(t, trial).LastWords(); strings.Contains(words, own) || !strings.HasSuffix(words, " ['cuda_utils.so']") {
		t.Errorf("the cache is %s, want a copy of what every program loads", words)
	}
	trial.Work = "import os; untried(os.environ['TRITON_CACHE_DIR'])"
	for _, broken := range []string{"/proc/cache", own + "/A/kernel.cubin/cache", ""} {
		trial.Machine = trial.Machine.WithEnv(map[string]*string{"TRITON_CACHE_DIR": &broken})
		if words := run(t, trial).LastWords(); words != broken {
			t.Errorf("the unusable cache %q was replaced by %s", broken, words)
		}
	}
}

func TestBytecodeIsUsedAndNotWritten(t *testing.T) {
	trial := inPython(t, "")
	trial.Imports = []string{"compiled", "fresh"}
	write(t, trial.Folder+"/fresh.py", "")
	write(t, trial.Folder+"/compiled.py", "")
	compile := exec.Command(trial.Program, "-m", "compileall", "--invalidation-mode", "unchecked-hash", trial.Folder+"/compiled.py")
	if err := compile.Run(); err != nil {
		t.Fatal(err)
	}
	write(t, trial.Folder+"/compiled.py", "raise Exception('the source was compiled again')")
	got := run(t, trial)
	if cached, _ := os.ReadDir(trial.Folder + "/__pycache__"); got.Failed() || len(cached) != 1 {
		t.Errorf("%s, with the bytecode %v", got.LastWords(), cached)
	}
}

func TestJuliaCrashNamesItsLibraries(t *testing.T) {
	l := newListener()
	_, _ = fmt.Fprint(l.output(), `
[41] signal (11.1): Segmentation fault
in expression starting at none:1
read_nowhere at /depot/lib/libcrash.so (unknown line)
__init__ at /project/src/Picky.jl:4
_start at /julia/bin/julia (unknown line)
`)
	if crash := l.outcome().Crash; crash == nil || fmt.Sprint(crash.Files) != "[/depot/lib/libcrash.so]" {
		t.Errorf("the crash is in %v", crash)
	}
}

func FuzzListener(f *testing.F) {
	f.Add("\x1e{\"Started\":true}\nTimeout (most recent call first):\n  File \"a.py\", line 2 in f\n", "words")
	f.Add("\x1e{\"Result\":\"raised\",\"Exceptions\":[{\"Type\":\"E\",\"Frames\":[{\"File\":\"a\"}]}]}\n\x1e{\"Result\":\"passed\"}", "")
	f.Fuzz(func(t *testing.T, reports, output string) {
		l := newListener()
		_, _ = fmt.Fprint(l.reports(), reports)
		_, _ = fmt.Fprint(l.output(), output)
		l.end(Hung, "")
		o := l.outcome()
		o.LastWords()
		if (o.Fault() != nil) != (o.Result == Raised) || o.Imported < 0 {
			t.Errorf("%+v", o)
		}
	})
}
