package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// speed times `culprit --import` beside the real warm import, once for each package that has a healthy environment.
func speed(dir, culprit string) error {
	const slowImport = 500 * time.Millisecond
	files, _ := filepath.Glob(filepath.Join(dir, "*", "record.json")) // The pattern is sound.
	var all, ofSlow []float64
	timed := map[string]bool{}
	for _, file := range files {
		r, err := readRecord(file)
		if err != nil {
			return err
		}
		if r.Truth.Error != "" || timed[r.Subject.Module] {
			continue
		}
		timed[r.Subject.Module] = true
		ours, python := timeImport(culprit, filepath.Dir(file), r)
		ratio := python.Seconds() / ours.Seconds()
		fmt.Printf("%s: %s: %v against %v, %.1fx\n",
			filepath.Base(filepath.Dir(file)), r.Subject.Module, ours.Round(time.Millisecond), python.Round(time.Millisecond), ratio)
		all = append(all, ratio)
		if python >= slowImport {
			ofSlow = append(ofSlow, ratio)
		}
	}
	if ofSlow == nil {
		return errors.New("too few healthy environments; run build first")
	}
	slices.Sort(all)
	fmt.Printf("%d packages: %.1fx in the median, and at least %.1fx for the %d imports of %v or more\n",
		len(all), all[len(all)/2], slices.Min(ofSlow), len(ofSlow), slowImport)
	return nil
}

// timeImport alternates the two sides. It returns the shortest time of each, since the first run may be cold.
func timeImport(culprit, dir string, r *record) (ours, python time.Duration) {
	const rounds = 3
	timeOf := func(program string, arguments ...string) time.Duration {
		start := time.Now()
		_, _ = run(workFolder(dir), r.Env, program, arguments...) // score judges the answer.
		return time.Since(start)
	}
	var ourTimes, pythonTimes []time.Duration
	for range rounds {
		pythonTimes = append(pythonTimes, timeOf(dir+"/env/bin/python", "-B", "-c", "import "+r.Subject.Module))
		ourTimes = append(ourTimes, timeOf(culprit, dir+"/env", "--import", r.Subject.Module))
	}
	return slices.Min(ourTimes), slices.Min(pythonTimes)
}
