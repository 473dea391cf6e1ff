package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// fixer runs `culprit fix` on copies of the broken environments of one seed.
type fixer struct {
	// shared is as for a builder, dir has the environments, and scratch gets the copies and culprit's output.
	shared, dir, scratch            string
	culprit, installer, maxDownload string
	// only lists the environments to take, or is empty for all.
	only []string
	// timed also measures each fix of packages, which means little on a busy machine.
	timed bool
}

// attempt is what happened to one environment.
type attempt struct {
	// left is the error that the import has after the fix, or "".
	left string
	// worse, again and differs are "" unless an import that worked fails, a second fix acts, or the undo leaves a difference.
	worse, again, differs string
	// took is the time of a fix with a warm cache, and direct that of installing its answer and importing once.
	took, direct time.Duration
	summary      string
}

// fixAnswer is the part of culprit's JSON that is scored.
type fixAnswer struct {
	Applied bool
	Failure string
	Steps   []struct {
		Fix struct {
			Summary string
			Env     map[string]*string
		}
		Packages []struct{ Name, New string }
	}
}

// couldHarm is false if the fix has at most renamed a stray script.
func (a fixAnswer) couldHarm() bool {
	for _, step := range a.Steps {
		if len(step.Packages)+len(step.Fix.Env) > 0 {
			return a.Applied
		}
	}
	return false
}

func (f *fixer) run() error {
	files, err := filepath.Glob(filepath.Join(f.dir, "*", "record.json"))
	if err != nil || files == nil {
		return fmt.Errorf("%s has no environments; run build first", f.dir)
	}
	if err := os.MkdirAll(f.scratch, 0o755); err != nil {
		return err
	}
	var t fixTally
	for _, file := range files {
		number := filepath.Base(filepath.Dir(file))
		r, err := readRecord(file)
		if err != nil {
			return err
		}
		if r.Truth.Error == "" || (len(f.only) > 0 && !slices.Contains(f.only, number)) {
			continue
		}
		e := &environment{record: *r, dir: filepath.Join(f.scratch, f.installer+"-"+number), shared: f.shared}
		a, err := f.try(filepath.Dir(file), e)
		if err = errors.Join(err, os.RemoveAll(e.dir)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		fmt.Printf("%s: import %s, %s %v: %s\n", number, r.Subject.Module, r.Change, r.AtFault, a)
		t.add(r, a)
	}
	t.print()
	return nil
}

func (f *fixer) try(original string, e *environment) (a attempt, err error) {
	if err := errors.Join(os.RemoveAll(e.dir), clone(original, e.dir, f.installer, &e.record)); err != nil {
		return a, err
	}
	before, err := tree(e.dir)
	if err != nil {
		return a, err
	}
	first, _ := f.fix(e, "first")
	a.summary = first.String()
	a.left = e.importActivated(e.Subject.Module)
	var failing []string
	if first.couldHarm() {
		if failing, err = e.failingOthers(); err != nil {
			return a, err
		}
	}
	if a.left == "" {
		if second, _ := f.fix(e, "second"); len(second.Steps) > 0 || second.Failure != "" {
			a.again = second.String()
		}
	}
	f.undo(e)
	after, err := tree(e.dir)
	a.differs = firstDifference(before, after)
	for _, module := range failing {
		if e.importActivated(module) == "" {
			a.worse = module
		}
	}
	if f.timed && a.left == "" && err == nil {
		err = f.time(e, &a)
	}
	return a, err
}

// time repeats a fix now that the installer's cache is warm, and then does the same by hand.
func (f *fixer) time(e *environment, a *attempt) error {
	answer, took := f.fix(e, "timed")
	f.undo(e)
	var pins []string
	for _, step := range answer.Steps {
		for _, pkg := range step.Packages {
			if pkg.New != "" {
				pins = append(pins, pkg.Name+"=="+pkg.New)
			}
		}
	}
	if pins == nil {
		return nil
	}
	command := []string{"uv", "pip", "install", "--python", "env/bin/python", "--no-deps"}
	if f.installer == "pip" {
		command = []string{"env/bin/python", "-m", "pip", "install", "--no-deps"}
	}
	start := time.Now()
	if _, err := run(e.dir, nil, command[0], append(command[1:], pins...)...); err != nil {
		return err
	}
	// A damaged wheel counts as installed, and then this was not the same work.
	if e.importActivated(e.Subject.Module) == "" {
		a.took = took
		a.direct = time.Since(start)
	}
	return nil
}

// fix runs culprit in the activated environment, and keeps what it says in a file.
func (f *fixer) fix(e *environment, name string) (answer fixAnswer, took time.Duration) {
	const script = `. ../env/bin/activate; "$0" fix --yes --json --ignore no-device --max-download "$3" --import "$1" 2>"$2"`
	start := time.Now()
	output, err := run(workFolder(e.dir), e.Env, "bash", "-c", script, f.culprit, e.Subject.Module, e.dir+"."+name+".txt", f.maxDownload)
	if json.Unmarshal([]byte(output), &answer) != nil {
		answer.Failure = fmt.Sprint("no JSON: ", err)
	}
	return answer, time.Since(start)
}

// undo runs where there is no network at all. Its failure shows in the tree.
func (f *fixer) undo(e *environment) {
	_, _ = run(workFolder(e.dir), e.Env, "unshare", "--map-current-user", "--net", f.culprit, "fix", "--undo", "--yes", "../env")
}

// importActivated returns the error of an import in a newly activated shell, or "".
func (e *environment) importActivated(module string) string {
	_, result := e.askActivated(module)
	return result.Error
}

func (e *environment) askActivated(module string) (output string, result truth) {
	answer := filepath.Join(e.dir, "answer.json")
	_ = os.Remove(answer) // There may be none.
	output, err := run(workFolder(e.dir), e.Env, "bash", "-c", `. ../env/bin/activate; python -B -c "$0" "$@"`,
		oracle, module, answer, filepath.Join(e.shared, "bytecode"))
	data, _ := os.ReadFile(answer)
	if json.Unmarshal(data, &result) != nil {
		result.Error = fmt.Sprint("the interpreter died: ", err)
	}
	return output, result
}

// importEach prints the top-level packages of an environment that fail, all in one process.
const importEach = `
import os, sys, sysconfig
site = sysconfig.get_path("purelib")
for name in sorted(os.listdir(site)):
    if name.isidentifier() and name[0] != "_" and name not in ("pip", "tests") and os.path.exists(f"{site}/{name}/__init__.py"):
        try:
            __import__(name)
        except BaseException:
            print("\nfails:" + name, flush=True)
os._exit(0)
`

// failingOthers returns the packages that fail to import, each confirmed in a process of its own.
func (e *environment) failingOthers() (failing []string, err error) {
	file := filepath.Join(workFolder(e.dir), "import_each.py")
	if err := os.WriteFile(file, []byte(importEach), 0o644); err != nil {
		return nil, err
	}
	output, _ := e.askActivated("import_each")
	for line := range strings.Lines(output) {
		if module, ok := strings.CutPrefix(strings.TrimSpace(line), "fails:"); ok && e.importActivated(module) != "" {
			failing = append(failing, module)
		}
	}
	return failing, os.Remove(file)
}
