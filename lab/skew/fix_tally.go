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
	// ratios holds the time of each fix of packages, over that of doing it by hand.
	ratios []float64
}

func (t *fixTally) add(r *record, a attempt) {
	count := func(counter *int, counts bool) {
		if counts {
			*counter++
		}
	}
	t.broken++
	count(&t.mended, a.left == "")
	count(&t.asInstalled, r.Change == asInstalled)
	count(&t.mendedAsInstalled, r.Change == asInstalled && a.left == "")
	count(&t.worse, a.worse != "")
	count(&t.again, a.again != "")
	count(&t.differs, a.differs != "")
	if a.direct > 0 {
		t.ratios = append(t.ratios, a.took.Seconds()/a.direct.Seconds())
	}
}

func (t *fixTally) print() {
	fmt.Printf("%d broken: the import works after one fix in %d (of the %d broken as installed, in %d)\n",
		t.broken, t.mended, t.asInstalled, t.mendedAsInstalled)
	fmt.Printf("%d left worse, %d where a second fix had something to do, %d not identical after an undo\n", t.worse, t.again, t.differs)
	if slices.Sort(t.ratios); t.ratios != nil {
		fmt.Printf("%d fixes of packages took a median of %.1f times as long as installing the answer and importing\n",
			len(t.ratios), t.ratios[len(t.ratios)/2])
	}
}

func (a attempt) String() string {
	text := "mended"
	if a.left != "" {
		text = fmt.Sprintf("NOT MENDED (%.200s)", a.left)
	}
	if a.direct > 0 {
		text += fmt.Sprintf(" in %.1f s, against %.1f s", a.took.Seconds(), a.direct.Seconds())
	}
	text += "\n  " + a.summary
	for _, flaw := range [][2]string{{"WORSE", a.worse}, {"AGAIN", a.again}, {"DIFFERS", a.differs}} {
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
