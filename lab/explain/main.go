// Command explain scores the log reader on folders of labelled cases.
//
//	go run ./lab/explain FOLDER...
//
// Each case is a folder with the log in input.txt and its label in case.json:
// {"cause": "driver-old", "evidence_sufficient": true}. It exits with 1 unless
// the true cause is first in 90% of the logs with sufficient evidence and among
// the first three in 90% of all, and no look-alike gets an error.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/logs"
)

type label struct {
	Cause      cause.ID `json:"cause"`
	Sufficient bool     `json:"evidence_sufficient"`
}

type tally struct{ hits, of int }

func (t *tally) count(hit bool) {
	t.of++
	if hit {
		t.hits++
	}
}

func (t tally) String() string { return fmt.Sprintf("%d/%d", t.hits, t.of) }

func (t tally) enough() bool { return t.hits*10 >= t.of*9 }

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: explain FOLDER...")
	}
	passed := true
	for _, folder := range os.Args[1:] {
		ok, err := score(folder)
		if err != nil {
			log.Fatal(err)
		}
		passed = passed && ok
	}
	if !passed {
		os.Exit(1)
	}
}

func score(folder string) (bool, error) {
	labels, err := filepath.Glob(filepath.Join(folder, "*", "case.json"))
	if err != nil || len(labels) == 0 {
		return false, fmt.Errorf("%s has no */case.json", folder)
	}
	var first, three, alarms tally
	for _, file := range labels {
		dir := filepath.Dir(file)
		want, findings, err := run(dir)
		if err != nil {
			return false, fmt.Errorf("%s: %w", dir, err)
		}
		var causes []cause.ID
		for _, found := range findings[:min(3, len(findings))] {
			causes = append(causes, found.Cause)
		}
		rank := slices.Index(causes, want.Cause)
		three.count(rank >= 0)
		if want.Sufficient {
			first.count(rank == 0)
		}
		alarm := false
		if want.Cause == cause.NotALoadProblem {
			alarm = slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error })
			alarms.count(alarm)
		}
		if rank < 0 || (want.Sufficient && rank > 0) || alarm {
			fmt.Printf("  %s: want %s, got %v\n", filepath.Base(dir), want.Cause, causes)
		}
	}
	fmt.Printf("%s: first %v with sufficient evidence; in the first three %v; look-alikes with an error %v\n", folder, first, three, alarms)
	return first.enough() && three.enough() && alarms.hits == 0, nil
}

func run(dir string) (want label, findings []finding.Finding, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err != nil {
		return want, nil, err
	}
	if err := json.Unmarshal(text, &want); err != nil {
		return want, nil, err
	}
	input, err := os.Open(filepath.Join(dir, "input.txt"))
	if err != nil {
		return want, nil, err
	}
	defer input.Close()
	facts, err := logs.Read(input)
	if err != nil {
		return want, nil, err
	}
	return want, logs.Explain(facts).Findings, nil
}
