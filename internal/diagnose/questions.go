package diagnose

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// collectQuestions gathers what could not be read, so that a partial inspection
// never passes for a healthy one.
func (d *Diagnosis) collectQuestions() {
	loads := []*loader.Load{d.start}
	for _, outcome := range d.Outcomes {
		loads = append(append(loads, outcome.Loads...), outcome.Failed)
	}
	for _, load := range slices.DeleteFunc(loads, func(load *loader.Load) bool { return load == nil }) {
		for _, what := range load.Undetermined {
			d.Ask("cannot read "+what, "")
		}
	}
	unread := d.Inventory.Machine.Gaps()
	replay, replayed := d.Machine.Witness().(Replay)
	if replayed {
		unread, d.LaterChecks = replay.SortGaps(d, unread)
	}
	if d.Python != nil && !d.Has(finding.Error) {
		unread = append(unread, d.Python.Unlistable...)
	}
	if d.Survey != nil {
		unread = append(unread, d.Survey.Unlistable...)
	}
	d.Unreadable = unread
	for _, gap := range unread {
		d.Ask(questionAbout(gap).What, "")
	}
	if replayed {
		d.adviseOnce(replay, unread)
	}
	d.Questions = append(d.Questions, d.Options.Open...)
	d.unread = len(d.Questions)
	nothingFound := len(d.Subjects) == 0 && len(d.Absent) == 0 && (d.Survey == nil || d.Survey.Files == 0)
	if nothingFound && d.Simulator != nil && (d.Julia == nil || d.unread == 0) {
		settle := "name another environment, a program or a library"
		if !d.Options.All && d.Julia == nil {
			settle += ", or use --import for a package or --all for every native file"
		}
		d.Ask("no GPU framework or NVIDIA library was found in "+cmp.Or(d.Prefix, d.Target.Path), settle)
	}
}

// Unread returns the questions other than that of there being nothing to check.
func (d *Diagnosis) Unread() []finding.Question { return d.Questions[:d.unread] }

// UnreadAfter is Unread once look has run. Listing and comparing copies read more than the diagnosis did.
func (d *Diagnosis) UnreadAfter(look func()) []finding.Question {
	d.Questions = d.Unread()
	look()
	d.collectQuestions()
	return append([]finding.Question{}, d.Unread()...)
}

func questionAbout(gap *fs.PathError) finding.Question {
	return finding.Question{What: fmt.Sprintf("cannot read %s: %s", gap.Path, machine.Reason(gap))}
}

// adviseOnce gives a snapshot's advice to the first question that it applies to.
func (d *Diagnosis) adviseOnce(replay Replay, gaps []*fs.PathError) {
	advice := map[finding.Question]string{}
	for _, gap := range gaps {
		advice[questionAbout(gap)] = replay.HowToFill(gap)
	}
	if i := slices.IndexFunc(d.Questions, func(q finding.Question) bool { return advice[q] != "" }); i >= 0 {
		d.Questions[i].Settle = advice[d.Questions[i]]
	}
}
