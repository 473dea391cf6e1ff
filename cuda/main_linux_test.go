package cuda_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/culprit/culprit/cuda"
	"github.com/culprit/culprit/internal/testing/standin"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// standIns is the folder of the stand-in libraries. A test's own process inherits it.
var standIns = os.Getenv("STAND_INS")

var inOwnProcess = standIns != ""

var buildStandIns = sync.OnceValue(func() error { return standin.Build(standIns) })

func TestMain(m *testing.M) {
	if !inOwnProcess {
		standIns = must(os.MkdirTemp("", "stand-ins"))
		defer os.RemoveAll(standIns) //nolint:errcheck // The tests have their result.
	}
	m.Run()
}

func needStandIns(t *testing.T) {
	t.Helper()
	testenv.Glibc(t)
	testenv.Tool(t, "gcc")
	check(t, buildStandIns())
}

// alone runs a test in a process of its own, since libraries are never unloaded.
// It has the stand-in driver and the given variables, in which @ is standIns.
func alone(t *testing.T, name string, variables []string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		if inOwnProcess {
			test(t)
			return
		}
		needStandIns(t)
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$")
		for _, variable := range append([]string{"STAND_INS=@", "LD_LIBRARY_PATH=@/driver", "GORACE=atexit_sleep_ms=0"}, variables...) {
			child.Env = append(child.Env, strings.ReplaceAll(variable, "@", standIns))
		}
		if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Fatalf("%v\n%s", err, output)
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func holds[T cuda.Number](t *testing.T, buffer *cuda.Buffer[T], want ...T) {
	t.Helper()
	equal(t, fmt.Sprint(must(buffer.Download())), fmt.Sprint(want))
}

// fails requires an error of a kind whose text has some words.
func fails(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		t.Errorf("got error %v; want %q with %q", err, kind, words)
	}
}

func stackIn(dir string) *cuda.Stack { return must(cuda.Find(cuda.Options{Dir: dir})) }

func open(stack *cuda.Stack) *cuda.Context { return must(must(stack.Devices())[0].Open()) }

// install copies a folder of stand-ins to a new place.
func install(t *testing.T, from string, to ...string) string {
	t.Helper()
	dir := filepath.Join(to...)
	check(t, os.CopyFS(dir, os.DirFS(standIns+"/"+from)))
	return dir
}

// mappedFrom lists the folders from which files with a word in their names are loaded.
func mappedFrom(word string) string {
	var dirs []string
	for field := range strings.FieldsSeq(string(must(os.ReadFile("/proc/self/maps")))) {
		if strings.Contains(filepath.Base(field), word) {
			dirs = append(dirs, filepath.Dir(field))
		}
	}
	slices.Sort(dirs)
	return strings.Join(slices.Compact(dirs), " ")
}
