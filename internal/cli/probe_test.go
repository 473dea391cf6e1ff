//go:build linux

package cli_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/culprit/culprit/internal/testing/standin"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestProbe runs the real culprit-probe on the live system, against the
// stand-in libraries under $LIBS.
func TestProbe(t *testing.T) {
	testenv.Glibc(t)
	testenv.Tool(t, "gcc")
	dir := t.TempDir()
	if err := standin.Build(dir); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-o", dir+"/bin/", "../../cmd/...", "../../cuda/examples/saxpy")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	program, err := elf.Open(dir + "/bin/culprit")
	if err != nil || program.Section(".interp") != nil {
		t.Errorf("culprit is not static: only its helper may import package cuda (%v)", err)
	}
	t.Run("a hung child dies with culprit", func(t *testing.T) { killDuringHang(t, dir) })
	tools := pythonFolder() + os.Getenv("PATH")
	testscript.Run(t, testscript.Params{
		Dir: "testdata/probe", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Values[testingKey{}] = env.T()
			env.Setenv("LIBS", dir)
			env.Setenv("TOOLS", tools)
			env.Setenv("PATH", dir+"/bin")
			env.Setenv("LD_LIBRARY_PATH", dir+"/driver")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "causes": causes, "elf": writeELF, "put": put, "need": need,
		},
	})
}

func killDuringHang(t *testing.T, dir string) {
	parent := exec.Command(dir+"/bin/culprit", "probe", dir+"/cuda13")
	parent.Env = []string{"LD_LIBRARY_PATH=" + dir + "/driver", "FAULT_cuInit=hang"}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	// child returns the process that has the stand-in driver loaded, or 0.
	child := func() (pid int) {
		all, _ := filepath.Glob("/proc/[0-9]*/maps") // The pattern is sound.
		for _, name := range all {
			maps, _ := os.ReadFile(name) // Processes come and go.
			if strings.Contains(string(maps), dir+"/bin/culprit-probe") && strings.Contains(string(maps), dir+"/driver/") {
				_, _ = fmt.Sscanf(name, "/proc/%d", &pid)
			}
		}
		return pid
	}
	await := func(running bool) bool {
		for end := time.Now().Add(20 * time.Second); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			if (child() != 0) == running {
				return true
			}
		}
		return false
	}
	started := await(true)
	_ = parent.Process.Kill()
	_ = parent.Wait() // It ends by that signal.
	if !started {
		t.Fatal("the child never loaded the driver")
	}
	if !await(false) {
		t.Error("the child outlives culprit")
		if pid := child(); pid != 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
