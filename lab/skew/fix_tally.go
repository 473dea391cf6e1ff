package main

import (
	"fmt"
	"slices"
	"strings"
)

// fixTally counts attempts.
type fixTally struct {
	broken, mended                 int
	asInstalled, mendedAsInstalled int
	worse, again, differs          int
	// wall and cpu hold the time of each fix of packages, over that of doing it by hand.
	wall, cpu []float64
	// speedUps holds the time of importing a staged candidate, over that of looking at it.
	speedUps []float64
}

func (t *fixTally) add(r *record, a attempt) {
	count := func(counter *int, counts bool) {
		if counts {
			*counter++
		}
	}
	t.broken++
	count(&t.mended, a.Left == "")
	count(&t.asInstalled, r.Change == asInstalled)
	count(&t.mendedAsInstalled, r.Change == asInstalled && a.Left == "")
	count(&t.worse, a.Worse != "")
	count(&t.again, a.Again != "")
	count(&t.differs, a.Differs != "")
	if a.Judged.Look > 0 {
		t.speedUps = append(t.speedUps, a.Judged.Trial/a.Judged.Look)
	}
	if a.ByHand.Wall > 0 {
		t.wall = append(t.wall, a.Fix.Wall.Seconds()/a.ByHand.Wall.Seconds())
		t.cpu = append(t.cpu, a.Fix.CPU.Seconds()/a.ByHand.CPU.Seconds())
	}
}

func (t *fixTally) print() {
	fmt.Printf("%d broken: the import works after one fix in %d (of the %d broken as installed, in %d)\n",
		t.broken, t.mended, t.asInstalled, t.mendedAsInstalled)
	fmt.Printf("%d left worse, %d where a second fix had something to do, %d not identical after an undo\n", t.worse, t.again, t.differs)
	if t.speedUps != nil {
		fmt.Printf("%d staged candidates were looked at in a median of 1/%.1f of the time of importing them\n",
			len(t.speedUps), median(t.speedUps))
	}
	if t.wall != nil {
		fmt.Printf("%d fixes of packages took a median of %.1f times as long as doing it by hand, and %.1f times the CPU\n",
			len(t.wall), median(t.wall), median(t.cpu))
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (a attempt) String() string {
	text := "mended"
	if a.Left != "" {
		text = fmt.Sprintf("NOT MENDED (%.200s)", a.Left)
	}
	if a.ByHand.Wall > 0 {
		text += fmt.Sprintf(" in %s, against %s", a.Fix, a.ByHand)
	}
	text += "\n  " + a.Summary
	for _, flaw := range [][2]string{{"WORSE", a.Worse}, {"AGAIN", a.Again}, {"DIFFERS", a.Differs}} {
		if flaw[1] != "" {
			text += "\n  " + flaw[0] + ": " + flaw[1]
		}
	}
	return text
}

func (a fixAnswer) String() string {
	var parts []string
	for _, step := range a.Steps {
		parts = append(parts, step.Fix.Summary)
	}
	if a.Failure != "" {
		parts = append(parts, a.Failure)
	}
	return fmt.Sprintf("%.400s", strings.Join(parts, "; "))
}
