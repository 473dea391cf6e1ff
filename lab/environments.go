package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// environment is a list of packages for one of three installers.
type environment struct {
	Conda, UV, Pip string
	Python         string
}

// build makes an environment at dir, unless that one is there already.
func (l *lab) build(name, dir string) string {
	e := l.environments[name]
	stamp := dir + ".spec"
	spec := fmt.Sprint(e)
	if built, _ := os.ReadFile(stamp); string(built) == spec {
		return dir
	}
	must(os.RemoveAll(dir))
	python := cmp.Or(e.Python, "3.11")
	commands := [][]string{append([]string{"micromamba", "create", "-q", "-y", "-p", dir, "-c", "conda-forge"}, strings.Fields(e.Conda)...)}
	switch {
	case e.UV != "":
		commands = [][]string{
			{"uv", "venv", "-q", "-p", python, dir},
			append([]string{"uv", "pip", "install", "-q", "-p", dir}, strings.Fields(e.UV)...),
		}
	case e.Pip != "":
		commands = [][]string{
			{l.prefix("python") + "/bin/python", "-m", "venv", dir},
			append([]string{dir + "/bin/pip", "install", "-q", "--no-cache-dir"}, strings.Fields(e.Pip)...),
		}
	}
	for _, command := range commands {
		cmd := exec.Command(command[0], command[1:]...)
		// Only the building needs this. The cases run without it.
		cmd.Env = append(os.Environ(), "CONDA_OVERRIDE_CUDA=13.0")
		if output, err := cmd.CombinedOutput(); err != nil {
			log.Fatalf("building %s: %v\n%s", name, err, output)
		}
	}
	must(os.WriteFile(stamp, []byte(spec), 0o644))
	return dir
}

func (l *lab) prefix(name string) string { return l.build(name, l.dir+"/"+name) }

// fingerprint describes what a fix may change in an environment: its packages,
// and the bytes of its activation scripts.
func fingerprint(dir string) (lines []string) {
	for _, pattern := range []string{
		"conda-meta/*.json", "lib/python*/site-packages/*.dist-info", "bin/activate*",
		"etc/conda/*activate.d", "etc/conda/*activate.d/*", ".culprit",
	} {
		names, _ := filepath.Glob(dir + "/" + pattern)
		for _, name := range names {
			var content []byte
			if strings.Contains(pattern, "activate") {
				content, _ = os.ReadFile(name)
			}
			lines = append(lines, fmt.Sprintf("%s %x", name, sha256.Sum256(content)))
		}
	}
	return lines
}
