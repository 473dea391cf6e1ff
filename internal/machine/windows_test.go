package machine_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/machine"
)

func TestWindowsPathsMapBothWays(t *testing.T) {
	for native, own := range map[string]string{
		`C:\`: "/", `C:\Users\ada`: "/Users/ada", `D:\`: "/D:", `D:\envs\a b`: "/D:/envs/a b",
		`\\server\share\x`: "/UNC:/server/share/x", `Lib\site-packages`: "Lib/site-packages", "": "",
	} {
		if got := machine.FromWindows(native); got != own {
			t.Errorf("FromWindows(%q) = %q, want %q", native, got, own)
		}
		if got := machine.ToWindows(own); got != native {
			t.Errorf("ToWindows(%q) = %q, want %q", own, got, native)
		}
	}
}

func drive(t testing.TB, env map[string]string, files ...string) *machine.Machine {
	root := t.TempDir()
	for _, name := range files {
		name = filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	return m.AsWindows(env)
}

func TestWindowsAbs(t *testing.T) {
	m := drive(t, nil)
	m.Cwd = "/D:/work"
	for name, want := range map[string]string{
		`c:/Users//ada\`: "/Users/ada", `..\..\..\x`: "/D:/x", `\top`: "/D:/top", "/Users": "/Users", ".": "/D:/work",
		`\\?\e:\long`: "/E:/long", `\\?\UNC\server\share\..\..\x`: "/UNC:/server/share/x",
	} {
		if got := m.Abs(name); got != want {
			t.Errorf("Abs(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestWindowsIgnoresCase(t *testing.T) {
	m := drive(t, map[string]string{"Path": `C:\none;;"c:\A;B";C:\ENV\`}, "Env/Python.EXE", "Env/python", "A;B/conda.bat")
	want := []string{"/none", "/A;B", "/ENV"}
	if got := m.PathList("PATH"); !slices.Equal(got, want) {
		t.Errorf("PATH is %q, want %q", got, want)
	}
	for name, want := range map[string]string{"python": "/Env/Python.EXE", "PYTHON.exe": "/Env/Python.EXE", "conda": "/A;B/conda.bat"} {
		if got := m.Real(m.LookPath(name)); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := m.Glob(`C:\env`, "*.exe"); len(got) != 1 {
		t.Errorf("*.exe matches %q", got)
	}
	if _, set := m.WithEnv(map[string]*string{"path": nil}).LookupEnv("Path"); set {
		t.Error("unsetting path left Path")
	}
}

func FuzzWindowsPath(f *testing.F) {
	f.Add(`\\?\UNC\a\b\..\c`)
	f.Add(`d:x;"y;z"`)
	m := drive(f, nil)
	f.Fuzz(func(t *testing.T, name string) {
		if abs := m.Abs(name); abs[0] != '/' || m.Abs(abs) != abs {
			t.Errorf("Abs(%q) = %q, and then %q", name, abs, m.Abs(abs))
		}
		m.NativeText(name)
		if again := strings.Join(machine.SplitWindowsList(name), ";"); again != name {
			t.Errorf("%q splits and joins to %q", name, again)
		}
	})
}

func TestNativeText(t *testing.T) {
	m := drive(t, nil, "Program Files/x", "env/x")
	for text, want := range map[string]string{
		"/Program Files/CUDA 12/bin/a.dll (12.1), via PATH": `C:\Program Files\CUDA 12\bin\a.dll (12.1), via PATH`,
		"venv /env, and /D:/my env/x; see https://a.org/b":  `venv C:\env, and D:\my env\x; see https://a.org/b`,
		"`culprit tree /UNC:/nas/lib/a.dll` in /D: or not":  "`culprit tree \\\\nas\\lib\\a.dll` in D:\\ or not",
		"cmd /c, cuDNN/cuBLAS, rmdir /s /q and 1 / 2":       "cmd /c, cuDNN/cuBLAS, rmdir /s /q and 1 / 2",
		`C:\as it/was`: `C:\as it/was`, "/": `C:\`,
	} {
		if got := m.NativeText(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
