//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// environment is a folder with an environment in it, and the files of its project if it has one.
type environment struct {
	culprit, tool, dir string
	// subject is the package that was asked for, and module what is imported from it.
	subject, module string
	// change says how it was broken.
	change string
	// variables are given to every command.
	variables []string
	// log has all that the commands have printed.
	log strings.Builder
}

func (e *environment) String() string { return fmt.Sprintf("%s, %s, %s", e.tool, e.subject, e.change) }

func (e *environment) isConda() bool {
	return slices.Contains([]string{"micromamba", "mamba", "conda"}, e.tool)
}

func (e *environment) prefix() string {
	if e.tool == "pixi" {
		return e.dir + "/.pixi/envs/default"
	}
	return e.dir + "/.venv"
}

func (e *environment) python() string { return e.prefix() + "/bin/python" }

func (e *environment) command(words ...string) *exec.Cmd {
	fmt.Fprintln(&e.log, "$", strings.Join(words, " "))
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = e.dir
	cmd.Env = append(os.Environ(), e.variables...)
	return cmd
}

// run returns what a command prints on its standard output.
func (e *environment) run(words ...string) (string, error) {
	cmd := e.command(words...)
	cmd.Stderr = &e.log
	start := time.Now()
	output, err := cmd.Output()
	fmt.Fprintf(&e.log, "%.8000s\n# took %v\n", output, time.Since(start).Round(time.Millisecond))
	if err != nil {
		err = fmt.Errorf("%s: %w", words[0], err)
	}
	return string(output), err
}

func (e *environment) runAll(commands ...[]string) error {
	for _, words := range commands {
		if _, err := e.run(words...); err != nil {
			return err
		}
	}
	return nil
}

const pixiManifest = `[workspace]
channels = ["conda-forge"]
platforms = ["linux-64"]
# Without a file of names, pixi asks a host of its own.
conda-pypi-map = { conda-forge = "names.json" }

[dependencies]
python = "3.12.*"
`

const pyproject = `[project]
name = "app"
version = "1"
requires-python = ">=3.12"
dependencies = []

[tool.poetry]
package-mode = false
`

// create makes the environment with the subject in it, in a release or else the newest.
func (e *environment) create(release string) error {
	wanted := e.subject
	if release != "" {
		wanted += "==" + release
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o644) }
	venv := []string{"python3.12", "-m", "venv", ".venv"}
	switch e.tool {
	case "pip":
		return e.runAll(venv, []string{e.python(), "-m", "pip", "install", "--only-binary=:all:", wanted})
	case "uv":
		return e.runAll([]string{"uv", "venv", "--python", "python3.12"}, []string{"uv", "pip", "install", "--no-build", wanted})
	case "uv-project":
		return cmp.Or(write("pyproject.toml", pyproject), e.runAll([]string{"uv", "add", "--no-build", "--python", "python3.12", wanted}))
	case "poetry":
		e.variables = append(e.variables, "POETRY_INSTALLER_ONLY_BINARY=:all:", "POETRY_KEYRING_ENABLED=false")
		manifest := strings.Replace(pyproject, ">=3.12", ">=3.12,<4", 1)
		return cmp.Or(write("pyproject.toml", manifest), e.runAll(venv, []string{"poetry", "add", wanted}))
	case "pixi":
		add := []string{"pixi", "add", wanted}
		// A channel bounds old releases after the fact, and PyPI does not.
		if release != "" {
			add = append(add, "--pypi")
		}
		return cmp.Or(write("pixi.toml", pixiManifest), write("names.json", "{}"), e.runAll(add))
	}
	return e.runAll([]string{e.tool, "create", "--yes", "--quiet", "--prefix", e.prefix(),
		"--override-channels", "--channel", "conda-forge", "python=3.12", wanted})
}

// syncCommand has a project's tool make the environment what the lock file says, as the user's next command would.
// It is nil outside a project.
func (e *environment) syncCommand() []string {
	return map[string][]string{
		"uv-project": {"uv", "sync", "--locked"},
		"poetry":     {"poetry", "sync"},
		"pixi":       {"pixi", "install", "--locked"},
	}[e.tool]
}

// imports writes no bytecode, which would be the lab's own change to the tree.
func (e *environment) imports() bool {
	_, err := e.run(e.python(), "-B", "-c", "import "+e.module)
	return err == nil
}

func (e *environment) fixCommand() []string {
	return []string{e.culprit, "fix", "--yes", "--ignore", "no-device", "--import", e.module, e.prefix()}
}

func (e *environment) undoCommand() []string {
	return []string{"unshare", "--net", e.culprit, "fix", "--undo", "--yes", e.prefix()}
}
