package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// attempt is what happened to one environment. It is kept in a file, so that a run can be continued.
type attempt struct {
	// Left is the error that the import has after the fix, or "".
	Left string
	// Worse, Again and Differs are "" unless an import that worked fails, a second fix acts, or the undo leaves a difference.
	Worse, Again, Differs string
	// Fix is the cost of a fix with a warm cache, and ByHand that of installing its answer and importing once.
	Fix, ByHand cost
	Summary     string
	// Judged has the times of the candidate that was chosen.
	Judged judged
}

// judged is how long culprit took to look at a staged candidate, and to really import it.
type judged struct {
	Look  float64 `json:"look_seconds"`
	Trial float64 `json:"trial_seconds"`
}

// fixAnswer is the part of culprit's JSON that is scored.
type fixAnswer struct {
	Applied bool
	Failure string
	Tried   []judged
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

// pins names each release that the fix installs.
func (a fixAnswer) pins() (pins []string) {
	for _, step := range a.Steps {
		for _, pkg := range step.Packages {
			if pkg.New != "" {
				pins = append(pins, pkg.Name+"=="+pkg.New)
			}
		}
	}
	return pins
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
		a, err := f.tryOnce(filepath.Dir(file), e)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		fmt.Printf("%s: import %s, %s %v: %s\n", number, r.Subject.Module, r.Change, r.AtFault, a)
		t.add(r, a)
	}
	t.print()
	return nil
}

// tryOnce returns the attempt that an earlier run has kept, or else makes one.
func (f *fixer) tryOnce(original string, e *environment) (a attempt, err error) {
	file := e.dir + ".json"
	if data, err := os.ReadFile(file); err == nil {
		return a, json.Unmarshal(data, &a)
	}
	a, err = f.try(original, e)
	if err = errors.Join(err, os.RemoveAll(e.dir)); err != nil {
		return a, err
	}
	data, err := json.Marshal(a)
	return a, errors.Join(err, os.WriteFile(file, data, 0o644))
}

func (f *fixer) try(original string, e *environment) (a attempt, err error) {
	if err := errors.Join(os.RemoveAll(e.dir), clone(original, e, f.installer)); err != nil {
		return a, err
	}
	before, err := tree(e.dir)
	if err != nil {
		return a, err
	}
	first := f.fix(e, "first")
	a.Summary = first.String()
	for _, candidate := range first.Tried {
		if candidate.Trial > 0 {
			a.Judged = candidate
		}
	}
	result := e.askActivated(e.Subject.Module, first.couldHarm())
	a.Left = result.Error
	// One package can fail because of another in the same process.
	failing := slices.DeleteFunc(result.FailingOthers, e.imports)
	if a.Left == "" {
		if second := f.fix(e, "second"); len(second.Steps) > 0 || second.Failure != "" {
			a.Again = second.String()
		}
	}
	f.undo(e)
	after, err := tree(e.dir)
	a.Differs = firstDifference(before, after)
	if at := slices.IndexFunc(failing, e.imports); at >= 0 {
		a.Worse = failing[at]
	}
	if f.timed && a.Left == "" && first.pins() != nil && err == nil {
		err = f.time(e, &a)
	}
	return a, err
}

// fix runs culprit in the activated environment, and keeps what it says in a file.
func (f *fixer) fix(e *environment, name string) (answer fixAnswer) {
	const script = `. ../env/bin/activate; "$0" fix --yes --json --ignore no-device --max-download "$3" --import "$1" 2>"$2"`
	output, err := run(workFolder(e.dir), e.Env, "bash", "-c", script, f.culprit, e.Subject.Module, e.dir+"."+name+".txt", f.maxDownload)
	if json.Unmarshal([]byte(output), &answer) != nil {
		answer.Failure = fmt.Sprint("no JSON: ", err)
	}
	return answer
}

// undo runs where there is no network at all. Its failure shows in the tree.
func (f *fixer) undo(e *environment) {
	_, _ = run(workFolder(e.dir), e.Env, "unshare", "--map-current-user", "--net", f.culprit, "fix", "--undo", "--yes", "../env")
}

func (e *environment) imports(module string) bool { return e.askActivated(module, false).Error == "" }

// askActivated imports a module in a newly activated shell, and then perhaps every other package.
func (e *environment) askActivated(module string, others bool) (result truth) {
	answer := filepath.Join(e.dir, "answer.json")
	_ = os.Remove(answer) // There may be none.
	const script = `. ../env/bin/activate; python -B -c "$0" "$@"`
	arguments := []string{"-c", script, oracle, module, answer, filepath.Join(e.shared, "bytecode")}
	if others {
		arguments = append(arguments, "others")
	}
	_, err := run(workFolder(e.dir), e.Env, "bash", arguments...)
	data, _ := os.ReadFile(answer)
	if json.Unmarshal(data, &result) != nil {
		result.Error = fmt.Sprint("the interpreter died: ", err)
	}
	return result
}
