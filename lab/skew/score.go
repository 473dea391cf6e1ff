package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// verdict is the part of culprit's JSON that is scored.
type verdict struct {
	Findings      []finding
	Disagreements []struct{ Kind string }
	status        int
}

type finding struct{ Cause, Severity, Summary, Culprit string }

func (f finding) isAboutImport() bool {
	return f.Severity == "error" && strings.HasPrefix(f.Summary, "`import ")
}

// tally counts environments.
type tally struct {
	healthy, falseErrors, aboutGPU, passed int
	broken, named, namedInError            int
	brokenAsInstalled, brokenAndSilent     int
	// disagreements counts those between looking and trials, by their kind.
	disagreements map[string]int
}

// scorer says what is scored.
type scorer struct {
	culprit string
	try     bool
	// healthy is the size of a sample of the healthy environments, or 0 for all.
	healthy int
	seed    uint64
	// only has the numbers of the environments to score, or none for all.
	only []string
}

// scored is one environment, and culprit's verdict on it.
type scored struct {
	dir     string
	record  *record
	verdict *verdict
	err     error
	done    chan struct{}
}

func (s scorer) choose(dir string) (chosen []*scored, err error) {
	files, err := filepath.Glob(filepath.Join(dir, "*", "record.json"))
	if err != nil || files == nil {
		return nil, fmt.Errorf("%s has no environments; run build first", dir)
	}
	if s.healthy > 0 {
		rand.New(rand.NewPCG(s.seed, 0)).Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	}
	healthy := 0
	for _, file := range files {
		r, err := readRecord(file)
		if err != nil {
			return nil, err
		}
		if r.Truth.Error == "" {
			healthy++
		}
		beyondSample := s.healthy > 0 && healthy > s.healthy && r.Truth.Error == ""
		if !beyondSample && (len(s.only) == 0 || slices.Contains(s.only, filepath.Base(filepath.Dir(file)))) {
			chosen = append(chosen, &scored{dir: filepath.Dir(file), record: r, done: make(chan struct{})})
		}
	}
	return chosen, nil
}

func (s scorer) score(dir string) error {
	chosen, err := s.choose(dir)
	if err != nil {
		return err
	}
	var flags []string
	if s.try {
		flags = []string{"--try"}
	}
	slots := make(chan struct{}, max(runtime.NumCPU(), 4))
	for _, e := range chosen {
		go func() {
			slots <- struct{}{}
			e.verdict, e.err = check(s.culprit, e.dir, e.record, flags...)
			<-slots
			close(e.done)
		}()
	}
	t := tally{disagreements: map[string]int{}}
	for _, e := range chosen {
		<-e.done
		if e.err != nil {
			fmt.Printf("%s: %v\n", e.dir, e.err)
			e.verdict = &verdict{status: 2}
		}
		r := e.record
		if miss := t.add(r, e.verdict); miss != "" {
			fmt.Printf("%s: %s, status %d: import %s, %s %v\n", e.dir, miss, e.verdict.status, r.Subject.Module, r.Change, r.AtFault)
			fmt.Printf("  Python:  %.200q\n  culprit: %.300s\n", r.Truth.Error, fmt.Sprint(e.verdict.Findings))
		}
	}
	fmt.Printf("%d healthy: %d with a false error, %d with an error about GPU work, %d with status 0\n",
		t.healthy, t.falseErrors, t.aboutGPU, t.passed)
	fmt.Printf("%d broken by a change: the first finding names the package in %d, as an error in %d\n", t.broken, t.named, t.namedInError)
	fmt.Printf("%d broken as installed; %d of all the broken pass without a finding\n", t.brokenAsInstalled, t.brokenAndSilent)
	if s.try {
		fmt.Printf("of looking's findings, trials refuted %d and raised %d to errors; looking missed %d\n",
			t.disagreements["refuted"], t.disagreements["understated"], t.disagreements["missed"])
	}
	return nil
}

func readRecord(file string) (*record, error) {
	r := new(record)
	data, err := os.ReadFile(file)
	return r, errors.Join(err, json.Unmarshal(data, r))
}

func check(culprit, dir string, r *record, flags ...string) (*verdict, error) {
	arguments := append([]string{dir + "/env", "--import", r.Subject.Module, "--ignore", "no-device", "--json"}, flags...)
	output, err := run(workFolder(dir), r.Env, culprit, arguments...)
	v := new(verdict)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		v.status = exit.ExitCode()
	}
	if json.Unmarshal([]byte(output), v) != nil {
		return nil, fmt.Errorf("no JSON: %w", err)
	}
	return v, nil
}

// add counts one environment, and says how the verdict fell short, if it did.
func (t *tally) add(r *record, v *verdict) (miss string) {
	for _, disagreement := range v.Disagreements {
		t.disagreements[disagreement.Kind]++
	}
	if r.Truth.Error == "" {
		return t.addHealthy(v)
	}
	if v.status == 0 && len(v.Findings) == 0 {
		t.brokenAndSilent++
	}
	if r.Change == asInstalled {
		t.brokenAsInstalled++
		if v.status != 1 {
			return "no error"
		}
		return ""
	}
	t.broken++
	if len(v.Findings) == 0 || !slices.ContainsFunc(r.AtFault, v.firstNames) {
		return "not named"
	}
	t.named++
	if v.Findings[0].Severity != "error" {
		return "only a warning"
	}
	t.namedInError++
	return ""
}

func (t *tally) addHealthy(v *verdict) (miss string) {
	t.healthy++
	switch v.status {
	case 0:
		t.passed++
		return ""
	case 1:
		// The oracle only imports, so it cannot judge an error about later work on a GPU.
		if !slices.ContainsFunc(v.Findings, finding.isAboutImport) {
			t.aboutGPU++
			return "an error about GPU work"
		}
		t.falseErrors++
		return "FALSE ERROR"
	}
	return "no verdict"
}

// firstNames reports whether the first finding's reason or culprit has a name as a whole word.
// The consequence before the reason is left out, since it always names the import.
func (v *verdict) firstNames(name string) bool {
	first := v.Findings[0]
	_, reason, _ := strings.Cut(first.Summary, ": ")
	word := strings.NewReplacer("-", "[-_.]", "_", "[-_.]").Replace(regexp.QuoteMeta(name))
	return regexp.MustCompile(`(?i)(^|[^\w-])` + word + `($|[^\w-])`).MatchString(reason + " " + first.Culprit)
}
