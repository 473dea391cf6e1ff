package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// brokenVenv is a venv whose library is shadowed, and a way to run culprit on it.
type brokenVenv struct {
	t           *testing.T
	binary, dir string
	before      map[string]string
}

func newBrokenVenv(t *testing.T) *brokenVenv {
	testenv.Glibc(t)
	v := &brokenVenv{t: t, binary: build(t), dir: t.TempDir()}
	err := errors.Join(
		elftest.File{
			Needed: []string{"libcublasLt.so.12"}, RunPath: "$ORIGIN", Imports: []elftest.Import{{Name: "new"}},
		}.Write(v.dir+"/env/lib/libcublas.so.12"),
		elftest.File{Defines: []elftest.Define{{Name: "new"}}}.Write(v.dir+"/env/lib/libcublasLt.so.12"),
		elftest.File{}.Write(v.dir+"/old/libcublasLt.so.12"),
		os.CopyFS(v.dir+"/env", fstest.MapFS{
			"pyvenv.cfg":        {},
			"bin/activate":      {Data: []byte("deactivate () {\n:\n}\n")},
			"bin/activate.fish": {Data: []byte("function deactivate\nend\n")},
		}),
	)
	if err != nil {
		t.Fatal(err)
	}
	v.before = v.files()
	return v
}

func (v *brokenVenv) files() map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(v.dir+"/env", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(name)
		files[name] = string(data)
		return nil
	})
	return files
}

func (v *brokenVenv) fix(wrapper []string, flags ...string) (string, error) {
	command := slices.Concat(wrapper, []string{v.binary, "fix", "--yes", v.dir + "/env"}, flags)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{"LD_LIBRARY_PATH=" + v.dir + "/old"}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (v *brokenVenv) undoIsExact(after string) {
	v.t.Helper()
	out, err := v.fix(nil, "--undo")
	if now := v.files(); err != nil || !maps.Equal(v.before, now) {
		v.t.Fatalf("after %s: %v\n%s\n%v", after, err, out, slices.Sorted(maps.Keys(now)))
	}
}

// TestFixSurvivesFaultsAtEveryStep has strace kill the process, or report a full
// disk, at the first, second and every later call that changes a file: in a fix,
// and in its undo.
func TestFixSurvivesFaultsAtEveryStep(t *testing.T) {
	strace := testenv.Tool(t, "strace")
	v := newBrokenVenv(t)
	struck := 0
	for _, fault := range []string{"signal=KILL", "error=ENOSPC"} {
		for _, call := range []string{"mkdirat", "fchmod", "fsync", "renameat", "unlinkat"} {
			for _, undoing := range []bool{false, true} {
				more := true
				for n := 1; more; n++ {
					var flags []string
					if undoing {
						if out, err := v.fix(nil); err != nil {
							t.Fatalf("%v\n%s", err, out)
						}
						flags = []string{"--undo"}
					}
					injection := fmt.Sprintf("inject=%s:%s:when=%d+", call, fault, n)
					out, _ := v.fix([]string{strace, "-f", "-e", "trace=" + call, "-e", injection}, flags...)
					if more = strings.Contains(out, "(INJECTED)") || strings.Contains(out, "killed by SIGKILL"); more {
						struck++
					}
					v.undoIsExact(injection)
				}
			}
		}
	}
	t.Log("faults injected:", struck)
	if struck < 30 {
		testenv.Lack(t, "strace could not inject faults here")
	}
}

func TestFixRunTwiceAtOnce(t *testing.T) {
	v := newBrokenVenv(t)
	for range 20 {
		var group sync.WaitGroup
		var fixed atomic.Int32
		for range 3 {
			group.Go(func() {
				if out, _ := v.fix(nil); strings.Contains(out, "Fixed") {
					fixed.Add(1)
				}
			})
		}
		group.Wait()
		if fixed.Load() != 1 {
			t.Fatalf("%d runs applied the fix", fixed.Load())
		}
		v.undoIsExact("three runs at once")
	}
}

func TestFixOnReadOnlyAndFullDisks(t *testing.T) {
	unshare := testenv.Tool(t, "unshare")
	v := newBrokenVenv(t)
	within := func(script string) []string {
		return []string{unshare, "-rm", "sh", "-c", `env=$0; export PATH=/usr/bin:/bin; ` + script, v.dir + "/env"}
	}
	if out, _ := v.fix(within(`mount -t tmpfs x "$env" && echo works`)); !strings.Contains(out, "works") {
		testenv.Lack(t, "this test needs mount namespaces: "+out)
	}
	readOnly := within(`mount --bind -o ro "$env" "$env" && "$@"`)
	if out, _ := v.fix(readOnly); !strings.Contains(out, "cannot be written to (read-only file system)") {
		t.Error(out)
	}
	// Each size runs out at a later write.
	for pages := range 2 {
		out, _ := v.fix(within(fmt.Sprintf(`cp -a "$env" "$env.copy" && mount -t tmpfs -o size=1m x "$env" && cp -a "$env.copy/." "$env" &&
			head -c %d /dev/zero >"$env/room"; cat /dev/zero >"$env/filler" 2>/dev/null; rm "$env/room"
			"$@"; rm "$env/filler"; "$@" --undo; diff -r "$env.copy" "$env" && echo intact; rm -r "$env.copy"`, pages*4096)))
		if !strings.Contains(out, "no space left") || !strings.HasSuffix(out, "intact\n") {
			t.Errorf("with %d pages free:\n%s", pages, out)
		}
	}
}
