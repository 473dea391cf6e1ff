package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/machine"
)

// projectOf writes some files, and returns the project of an environment among them, as seen from /app.
func projectOf(t *testing.T, prefix string, files map[string]string) *project.Project {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(root+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(root+name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	m.Cwd = "/app"
	return project.Of(&inventory.Inventory{Machine: m, Prefix: prefix, Conda: conda.Open(m, prefix)})
}

func requireDependencies(t *testing.T, p *project.Project, want ...string) {
	t.Helper()
	var got []string
	for _, d := range p.Dependencies() {
		place := d.Member + d.Group + d.Optional
		if d.Line > 0 {
			place = fmt.Sprintf("%s:%d", d.File, d.Line)
		}
		got = append(got, d.String()+" @"+place)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWorkspaceOfUV(t *testing.T) {
	p := projectOf(t, "/app/.venv", map[string]string{
		"/app/pyproject.toml": `
			project.dependencies = ["Jax[cuda12] >=0.6 ; sys_platform == 'linux'", "mine @ file:///src"]
			project.optional-dependencies.plots = ["matplotlib"]
			dependency-groups.test = ["pytest", { include-group = "lint" }]`,
		"/app/parts/model/pyproject.toml": `project.dependencies = ["flax"]`,
		"/app/uv.lock": `
			manifest.members = ["app", "model"]
			package = [{ name = "app", source.virtual = "." }, { name = "model", source.editable = "parts/model" }]`,
	})
	requireDependencies(t, p, "jax[cuda12]>=0.6; sys_platform == 'linux' @", "mine @", "matplotlib @plots", "pytest @test", "flax @model")
}

func TestPoetryKnowsItsEnvironmentByAChecksum(t *testing.T) {
	files := map[string]string{
		"/app/poetry.lock": "",
		"/app/pyproject.toml": `
			tool.poetry.dependencies = { python = "^3.12", Jax = { version = "^0.6", extras = ["cuda12"] } }
			tool.poetry.group.test.dependencies.pytest = "*"`,
	}
	// Poetry's own name for a project in /app.
	requireDependencies(t, projectOf(t, "/cache/app-9TtSrW0h-py3.12", files), "jax[cuda12] @", "pytest @test")
	if p := projectOf(t, "/cache/app-MATOk_fk-py3.12", files); p != nil {
		t.Errorf("another project's environment belongs to %s", p.Dir)
	}
}

func TestPixi(t *testing.T) {
	p := projectOf(t, "/app/.pixi/envs/default", map[string]string{
		"/app/.pixi/envs/default/conda-meta/history": "",
		"/app/pixi.toml": `
			dependencies.python = "3.12.*"
			target.linux-64.pypi-dependencies.jax = { extras = ["cuda12"] }
			feature.test.dependencies.pytest = "*"`,
	})
	requireDependencies(t, p, "python @", "jax[cuda12] @", "pytest @test")
}

func TestRequirementsFiles(t *testing.T) {
	p := projectOf(t, "/app/venv", map[string]string{
		"/app/requirements.txt": "# torch\n--index-url https://example.org\nnumpy==2.1 \\\r\n  --hash=sha256:00\n-e .\n./wheels/a.whl\n" +
			"git+https://example.org/b\n-r more/base.txt\nsix\t# why\n",
		"/app/more/base.txt": "-r ../requirements.txt\nscipy<2\n",
	})
	requireDependencies(t, p, "numpy==2.1 @/app/requirements.txt:3", "scipy<2 @/app/more/base.txt:2", "six @/app/requirements.txt:9")
}

func FuzzDependencies(f *testing.F) {
	f.Add("a[b]>=1; os_name == 'nt' \\\n --hash=x\n-r requirements.txt")
	f.Add("project.dependencies = ['a', 1]\ntool.poetry.dependencies.b.extras = [1]")
	f.Fuzz(func(t *testing.T, text string) {
		listed := projectOf(t, "/app/venv", map[string]string{"/app/requirements.txt": text})
		for _, d := range listed.Dependencies() {
			if d.Name == "" || d.Name[0] == '-' {
				t.Errorf("%q is no name", d.Name)
			}
		}
		locked := projectOf(t, "/app/.venv", map[string]string{"/app/pyproject.toml": text, "/app/uv.lock": text})
		locked.Dependencies()
		locked.Locked()
	})
}
