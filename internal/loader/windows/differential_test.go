package windows_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/winetest"
)

var (
	layoutCount = flag.Uint64("layouts", 100, "how many random layouts to compare with Wine's loader")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first layout")
)

// wine is a scratch Windows, with the driver in C:\app.
type wine struct{ *winetest.Wine }

func startWine(t *testing.T) *wine {
	w := &wine{winetest.Start(t)}
	w.Env = []string{"WINEDEBUG=-all,err+module"}
	w.Build("internal/loader/windows/testdata/driver", w.C+"/app/driver.exe")
	return w
}

func (w *wine) drives(t *testing.T, args ...string) (out, log string) {
	t.Helper()
	result := w.Run(append([]string{`C:\app\driver.exe`}, args...)...)
	if result.Status != 0 {
		t.Fatalf("driver %q: %+v", args, result)
	}
	return result.Out, strings.ToLower(result.Err)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgreesWithWine(t *testing.T) {
	w := startWine(t)
	unsafe := false
	tally := map[windows.Code]int{}
	for seed := *firstSeed; seed < *firstSeed+*layoutCount; seed++ {
		l := randomLayout(seed)
		if l.unsafe != unsafe {
			unsafe = l.unsafe
			safe := "1"
			if unsafe {
				safe = "0"
			}
			w.drives(t, "safe", safe)
		}
		for _, dir := range []string{"a", "b", "c d", "e"} {
			check(t, os.MkdirAll(filepath.Join(w.C, dir), 0o755))
		}
		for path, data := range l.files {
			check(t, os.WriteFile(w.onDisk(path), data, 0o644))
		}
		out, log := w.drives(t, l.calls...)
		compare(t, seed, w.replay(l), strings.Split(out, "next\n"), log, tally)
		for path := range l.files {
			check(t, os.Remove(w.onDisk(path)))
		}
	}
	t.Logf("loads by error number: %v", tally)
}

func (w *wine) onDisk(path string) string {
	return w.C + strings.ReplaceAll(path[len("C:"):], `\`, "/")
}

func (w *wine) inWine(path string) string {
	return strings.ToLower("c:" + strings.ReplaceAll(strings.TrimPrefix(path, w.C), "/", `\`))
}

// prediction is one load of the model, and the lines that the driver should print for it.
type prediction struct {
	*windows.Load
	lines []string
}

// replay makes the layout's calls on the model, up to the first that fails.
func (w *wine) replay(l layout) (predictions []prediction) {
	m := machine.Live()
	defer m.Close()
	system := &windows.System{Machine: m, Store: new(object.Store), Dir: w.C + "/windows", UnsafeSearch: l.unsafe}
	p, _, err := windows.Start(system, w.C+"/app/driver.exe")
	if err != nil {
		panic(err)
	}
	var flags windows.Flags
	var loaded []string
	for call := range slices.Chunk(l.calls, 2) {
		operand := call[1]
		number, _ := strconv.Atoi(operand)
		switch call[0] {
		case "cd":
			system.Current = w.onDisk(operand)
		case "path":
			for dir := range strings.SplitSeq(operand, ";") {
				system.Path = append(system.Path, w.onDisk(dir))
			}
		case "add":
			p.AddDLLDirectory(w.onDisk(operand))
		case "set":
			p.DLLDirectory = w.onDisk(operand)
		case "default":
			p.DefaultFlags = windows.Flags(number)
		case "flags":
			flags = windows.Flags(number)
		case "load":
			if strings.HasPrefix(operand, "C:") {
				operand = w.onDisk(operand)
			}
			load := p.LoadLibrary(operand, flags)
			for _, module := range load.Added {
				if path := w.inWine(module.Path); strings.Contains(path, `\gen`) {
					loaded = append(loaded, "module "+path)
				}
			}
			predictions = append(predictions, prediction{load, w.asWineWould(load, loaded)})
			if load.Code != 0 {
				return predictions
			}
		}
	}
	return predictions
}

// asWineWould applies the differences that docs/windows.md lists. It returns
// nil where Wine half-loads a forwarder's target, so that only failure is certain.
func (w *wine) asWineWould(load *windows.Load, loaded []string) []string {
	if load.Root == nil {
		return []string{fmt.Sprint("error ", load.Code)}
	}
	unbound := map[string]int{}
	for _, problem := range load.Problems {
		switch {
		case problem.Kind == loader.UndefinedSymbol:
			unbound[w.inWine(problem.Module.Path)]++
		case problem.Forwarded:
			return nil
		default:
			return []string{"error 126"}
		}
	}
	lines := slices.Clone(loaded)
	for path, count := range unbound {
		lines = append(lines, fmt.Sprint("unbound ", path, " ", count))
	}
	return slices.Sorted(slices.Values(lines))
}

func compare(t *testing.T, seed uint64, predictions []prediction, outputs []string, log string, tally map[windows.Code]int) {
	t.Helper()
	for i, want := range predictions {
		tally[want.Code]++
		got := slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(outputs[i]), "\n")))
		if want.lines == nil {
			t.Logf("seed %d: a forwarder's target fails, so only the failure is compared", seed)
			if !strings.Contains(outputs[i], "unbound") {
				t.Errorf("seed %d, load %d: the model fails, and Wine gives %q", seed, i, got)
			}
		} else if diff := cmp.Diff(got, want.lines); diff != "" {
			t.Errorf("seed %d, load %d (-Wine +model):\n%s%q\n%s", seed, i, diff, randomLayout(seed).calls, log)
			return
		}
		for _, problem := range want.Problems {
			if problem.Module == nil || problem.Forwarded || problem.Kind == loader.UndefinedSymbol {
				continue
			}
			// Wine logs each dependency that it cannot load, as the importer spells it.
			name := "library " + strings.TrimSuffix(strings.ToLower(problem.Name), ".dll")
			if !strings.Contains(strings.ReplaceAll(log, ".dll (", " ("), name+" (which is needed by") {
				t.Errorf("seed %d, load %d: the model blames %s, and Wine does not:\n%s", seed, i, problem.Name, log)
			}
		}
	}
}
