package imports_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/culprit/culprit/internal/imports"
)

func readIdioms(t testing.TB) (expectations []string, files map[string]string) {
	archive, err := txtar.ParseFile("testdata/idioms.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files = map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	for line := range strings.Lines(string(archive.Comment)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			expectations = append(expectations, strings.Join(strings.Fields(line), " "))
		}
	}
	return expectations, files
}

// TestIdioms checks the ways in which real packages import, refuse and supply names. CPython confirms each expectation.
func TestIdioms(t *testing.T) {
	expectations, files := readIdioms(t)
	program := writeSite(t, files)
	for _, line := range expectations {
		module, want, _ := strings.Cut(line, " ")
		t.Run(module, func(t *testing.T) {
			if got := summarize(follow(t, program, module)[0]); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			exception := realImports(t, program, []string{module})[0]
			if !strings.HasPrefix(want, "open") && (exception == "") != (want == "ok") {
				t.Errorf("CPython says %q", exception)
			}
		})
	}
}

func summarize(trace *imports.Trace) string {
	describe := func(fault *imports.Fault) string {
		parts := []string{string(fault.Kind), fault.Distribution, fault.Module, fault.Name}
		return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
	}
	switch {
	case trace.Fault != nil:
		return describe(trace.Fault)
	case trace.Unread != nil:
		return "open unread " + filepath.Base(trace.Unread[0].File)
	case trace.Doubts != nil:
		return "open " + describe(trace.Doubts[0])
	}
	return "ok"
}

// FuzzFollow requires that any module is followed to an end.
func FuzzFollow(f *testing.F) {
	_, files := readIdioms(f)
	for _, text := range files {
		f.Add(text)
	}
	program := writeSite(f, files)
	sites, _ := filepath.Glob(filepath.Dir(program) + "/../lib/python3*/site-packages")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(sites[0]+"/fuzzed.py", []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if trace := follow(t, program, "fuzzed")[0]; trace.Modules == 0 {
			t.Errorf("the module was not followed: %+v", trace)
		}
	})
}
