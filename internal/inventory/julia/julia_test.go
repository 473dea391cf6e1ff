package julia_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/inventory/julia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

func system(t *testing.T, files, env map[string]string) *machine.Machine {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(root+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+name, []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	variables := map[string]string{"HOME": "/h"}
	maps.Copy(variables, env)
	return m.WithOnlyEnv(variables)
}

// The folder is that of CUDA 4.1.4 in real stack traces.
func TestSlug(t *testing.T) {
	if got := julia.Slug("052768ef-5323-5732-b1bb-66c8b64840ba", "8547829ee0da896ce48a24b8d2f4bf929cf3e45e"); got != "s0e3j" {
		t.Errorf("got %s", got)
	}
}

func TestDepots(t *testing.T) {
	const bundled = "/j/local/share/julia /j/share/julia"
	for _, c := range []struct{ release, value, want string }{
		{"1.8.5", "::", "/h/.julia " + bundled},
		{"1.8.5", "~/x:", "/h/x /h/.julia " + bundled},
		{"1.12.5", "/x:", "/x " + bundled},
		{"1.12.5", ":/x", "/h/.julia " + bundled + " /x"},
		{"1.12.5", "", ""},
	} {
		m := system(t, nil, map[string]string{"JULIA_DEPOT_PATH": c.value})
		if got := strings.Join(julia.Installation{Dir: "/j", Version: version.Version(c.release)}.Depots(m), " "); got != c.want {
			t.Errorf("%q on %s: got %q, want %q", c.value, c.release, got, c.want)
		}
	}
}

func TestJuliaup(t *testing.T) {
	m := system(t, map[string]string{"/h/.julia/juliaup/juliaup.json": `{"Default": "release",
		"InstalledVersions": {"1.12.5": {"Path": "./julia-1.12.5"}}, "Overrides": [{"Path": "/old", "Channel": "mine"}],
		"InstalledChannels": {"release": {"Version": "1.12.5"}, "mine": {"Command": "/built/julia"}}}`}, nil)
	for dir, want := range map[string]string{"/": "/h/.julia/juliaup/julia-1.12.5/bin/julia", "/old/project": "/built/julia"} {
		if got := julia.Locate(m, dir); got != want {
			t.Errorf("in %s: got %s, want %s", dir, got, want)
		}
	}
}

func TestManifestChoice(t *testing.T) {
	for release, want := range map[string]string{
		"1.10.4": "/w/p/Manifest.toml", "1.10.8": "/w/p/Manifest-v1.10.toml", "1.12.0": "/w/Manifest.toml",
	} {
		m := system(t, map[string]string{
			"/j/include/julia/julia_version.h": "#define JULIA_VERSION_STRING \"" + release + "\"",
			"/w/Project.toml":                  "[workspace]\r\nprojects = [\"p\"]\r\n", "/w/Manifest.toml": "",
			"/w/p/Project.toml": "[deps]\n", "/w/p/Manifest.toml": "", "/w/p/Manifest-v1.10.toml": "",
		}, nil)
		if env, err := julia.Open(m, "/j/bin/julia", "/w/p"); err != nil {
			t.Error(err)
		} else if got := env.Stack[0].ManifestFile; got != want {
			t.Errorf("Julia %s: got %s, want %s", release, got, want)
		}
	}
}

func TestStripComments(t *testing.T) {
	const want = "a \n\"#\" \n f"
	if got := julia.StripComments("a # b\n\"#\" #= c #= d =#\ne =# f"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSources(f *testing.F) {
	f.Add("@init_library_product(a, \"lib/a.so\", RTLD_LAZY) # f(:g, (A{B, C}, D))\n")
	f.Add("[[A]]\nuuid = \"1\"\ndeps = [\"A\"]\ngit-tree-sha1 = \"2\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		if code := julia.StripComments(text); strings.Count(code, "\n") != strings.Count(text, "\n") {
			t.Errorf("line numbers shift in %q", code)
		}
		julia.ParseWrapper(text)
		files := map[string]string{"/p/Project.toml": "", "/p/Manifest.toml": text, "/p/Artifacts.toml": text, "/p/src/a.jl": text}
		m := system(t, files, nil)
		own := &julia.Package{Dir: "/p"}
		own.Calls(m, "g")
		if env, err := julia.Open(m, "", "/p"); err == nil {
			env.Select(own, "A", julia.Platform{"cuda": "12.1"})
			for _, pkg := range env.Stack[0].Packages {
				pkg.Closure()
			}
		}
	})
}
