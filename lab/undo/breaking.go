//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed subjects.txt
var subjects string

// subjectsAmong returns the lines of subjects.txt for a list of names, or all of them for "".
func subjectsAmong(names string) (lines []string) {
	for _, line := range strings.Split(strings.TrimSpace(subjects), "\n")[1:] {
		if name, _, _ := strings.Cut(line, " "); names == "" || slices.Contains(strings.Split(names, ","), name) {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		log.Fatal("subjects.txt has none of ", names)
	}
	return lines
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

var errHarmless = errors.New("the import still works")

// broken makes an environment in dir, and changes it at random so that Python fails. culprit has no say in that.
// It returns nil if the change cannot be made, or does no harm.
func (l lab) broken(number int, tool, dir string, variables ...string) *environment {
	const mostDraws = 1000
	if number-l.first > mostDraws {
		log.Fatal("too few environments break")
	}
	random := l.random(number)
	line := pick(random, l.subjects)
	e := &environment{culprit: l.culprit, tool: tool, dir: dir, variables: variables}
	e.subject, e.module, _ = strings.Cut(line, " ")
	must(errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)))
	breakIt := e.changeDependencies
	if !e.isConda() && random.IntN(2) == 0 {
		breakIt = e.ageSubject
	}
	err := breakIt(random)
	if err != nil {
		log.Printf("%d: %s: passed over: %v", number, e, err)
		return nil
	}
	return e
}

// ageSubject has an old release of the subject with today's dependencies. A project's lock file then has the fault too.
func (e *environment) ageSubject(random *rand.Rand) error {
	release, err := e.oldWheel(random, e.subject)
	if err != nil {
		return err
	}
	e.change = "in the old release " + release
	if err := e.create(release); err != nil || !e.imports() {
		return err
	}
	return errHarmless
}

// changeDependencies makes a working environment, and changes it until the import fails. Making it is what takes time.
func (e *environment) changeDependencies(random *rand.Rand) error {
	const mostChanges = 5
	if err := e.create(""); err != nil {
		return err
	}
	used, err := e.dependencies()
	if err != nil {
		return err
	}
	changes := []func(*rand.Rand, dependency) (string, error){e.removeDependency, e.ageDependency, e.ageDependency, e.damageFile}
	for range mostChanges {
		change, err := pick(random, changes)(random, pick(random, used))
		if err != nil {
			continue // The registry may lack the release, and a package may have no extension module.
		}
		e.change = strings.TrimPrefix(e.change+", "+change, ", ")
		if !e.imports() {
			return nil
		}
	}
	return errHarmless
}

func (e *environment) removeDependency(_ *rand.Rand, dependency dependency) (string, error) {
	remove := []string{"uv", "pip", "uninstall", "--python", e.python()}
	if e.isConda() {
		remove = []string{e.tool, "remove", "--yes", "--quiet", "--prefix", e.prefix(), "--force"}
	}
	return "without " + dependency.name, e.runAll(append(remove, dependency.name))
}

func (e *environment) ageDependency(random *rand.Rand, dependency dependency) (string, error) {
	older := e.oldWheel
	install := []string{"uv", "pip", "install", "--no-build", "--python", e.python()}
	if e.isConda() {
		older = e.oldCondaPackage
		install = []string{e.tool, "install", "--yes", "--quiet", "--prefix", e.prefix(), "--override-channels", "--channel", "conda-forge"}
	}
	release, err := older(random, dependency.name)
	if err != nil {
		return "", err
	}
	return "with " + dependency.name + " " + release, e.runAll(append(install, "--no-deps", dependency.name+"=="+release))
}

// damageFile cuts an extension module short, as a full disk does. It replaces the file, which may be a link into a cache.
func (e *environment) damageFile(random *rand.Rand, dependency dependency) (string, error) {
	if dependency.extensions == nil {
		return "", errHarmless
	}
	file := pick(random, dependency.extensions)
	data, err := os.ReadFile(file)
	return "with half of " + filepath.Base(file), errors.Join(err, os.Remove(file), os.WriteFile(file, data[:len(data)/2], 0o755))
}

// dependency is a package that the import uses, with the extension modules that it loads.
type dependency struct {
	name       string
	extensions []string
}

const listImported = `
import json, sys
__import__(sys.argv[1])
loaded = {name: getattr(module, "__file__", None) or "" for name, module in list(sys.modules.items())}
import importlib.metadata
owners = importlib.metadata.packages_distributions()
used = {}
for name, file in loaded.items():
    for owner in owners.get(name.split(".")[0], []):
        used.setdefault(owner.lower().replace("_", "-"), []).extend([file] if file.endswith(".so") else [])
print(json.dumps(used))
`

// dependencies lists those that the import uses.
func (e *environment) dependencies() ([]dependency, error) {
	output, err := e.run(e.python(), "-c", listImported, e.module)
	var used map[string][]string
	if err = errors.Join(err, json.Unmarshal([]byte(output), &used)); err != nil {
		return nil, err
	}
	var found []dependency
	for name, extensions := range used {
		if name != e.subject && name != "setuptools" {
			found = append(found, dependency{name, slices.Sorted(slices.Values(extensions))})
		}
	}
	if found == nil {
		return nil, errHarmless
	}
	slices.SortFunc(found, func(a, b dependency) int { return strings.Compare(a.name, b.name) })
	return found, nil
}

// oldWheel returns the release that was the newest on a random day.
func (e *environment) oldWheel(random *rand.Rand, name string) (string, error) {
	day := fmt.Sprintf("%d-%02d-01", 2020+random.IntN(5), 1+random.IntN(12))
	const resolve = `echo "$0" | uv pip compile - --quiet --no-deps --no-build --no-header --no-annotate ` +
		`--python python3.12 --exclude-newer "$1"`
	output, err := e.run("sh", "-c", resolve, name, day)
	_, release, _ := strings.Cut(strings.TrimSpace(output), "==")
	return release, err
}

// oldCondaPackage returns any release that is built for this Python.
func (e *environment) oldCondaPackage(random *rand.Rand, name string) (string, error) {
	output, err := e.run("micromamba", "search", "--json", "--override-channels", "--channel", "conda-forge", name)
	var found struct {
		Result struct {
			Pkgs []struct{ Version, Build, Subdir string }
		}
	}
	if err = errors.Join(err, json.Unmarshal([]byte(output), &found)); err != nil {
		return "", err
	}
	var releases []string
	for _, pkg := range found.Result.Pkgs {
		if pkg.Subdir == "noarch" || strings.HasPrefix(pkg.Build, "py312") {
			releases = append(releases, pkg.Version)
		}
	}
	if releases == nil {
		return "", errHarmless
	}
	slices.Sort(releases)
	return pick(random, slices.Compact(releases)), nil
}
