package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diff"
	"github.com/culprit/culprit/internal/finding"
)

// Diff is the document of `culprit diff`.
type Diff struct {
	Envelope
	*diff.Result
}

// DiffStatus lets a difference outweigh an open question.
func DiffStatus(r *diff.Result) Status {
	if r.Differs() {
		return Faulty
	}
	return Verdict{}.Status(nil, r.Undetermined)
}

// Diff writes what explains a failure, and then the other differences.
func (p *Printer) Diff(r *diff.Result) {
	first := r.Groups[0]
	sides := 0
	for _, g := range r.Groups {
		sides += len(g.Members)
	}
	if sides > 2 && len(r.Groups) > 1 {
		p.groups(r.Groups, sides)
	}
	for i := range r.Findings {
		p.Finding(&r.Findings[i])
		p.Blank()
	}
	const mostGroups = 20
	for _, g := range r.Groups[1:min(len(r.Groups), mostGroups+1)] {
		p.differences(first, g, explains(r))
	}
	if len(r.Groups) > mostGroups+1 {
		p.Paragraph(fmt.Sprintf("... and %d more groups, which --json lists.", len(r.Groups)-mostGroups-1))
	}
	if n := len(r.WithoutSettings); n > 0 && n < sides {
		older := diff.Group{Members: r.WithoutSettings}
		p.Paragraph("Not compared: the settings and the locked-memory limit of " + older.Label() + ", which an older culprit recorded.")
		p.Blank()
	}
	p.Questions(r.Undetermined)
	if len(r.Undetermined) > 0 {
		p.Blank()
	}
	p.Paragraph(diffSentence(r, sides))
}

func explains(r *diff.Result) bool {
	return len(r.Findings) > 0 && r.Findings[0].Severity == finding.Error
}

func (p *Printer) groups(groups []*diff.Group, sides int) {
	const most = 20
	p.Paragraph(fmt.Sprintf("The %d fall into %d groups:", sides, len(groups)))
	p.Blank()
	var rows [][]string
	for _, g := range groups[:min(len(groups), most)] {
		state := "no error"
		if len(g.Errors) > 0 {
			state = causes(g.Errors)
		} else if g.NoGPU && slices.ContainsFunc(groups, func(other *diff.Group) bool { return !other.NoGPU }) {
			state = "no GPU"
		}
		ofMachine := func(d diff.Difference) bool { return d.Kind != diff.Verdict && d.Kind != diff.Culprit }
		if i := slices.IndexFunc(g.Differences, ofMachine); i >= 0 {
			state += "; differs in " + g.Differences[i].Name
		}
		rows = append(rows, []string{fmt.Sprint(len(g.Members)), g.Label(), state})
	}
	p.table(rows)
	p.Blank()
}

func causes(errors []cause.ID) string {
	names := make([]string, len(errors))
	for i, cause := range errors {
		names[i] = "error[" + string(cause) + "]"
	}
	return strings.Join(names, ", ")
}

// differences writes each as "what: this (there: that)", which wraps where a table would not.
func (p *Printer) differences(first, g *diff.Group, explained bool) {
	const most = 12
	others := slices.DeleteFunc(slices.Clone(g.Differences), func(d diff.Difference) bool {
		aboutError := d.Kind == diff.Culprit || (d.Kind == diff.Verdict && d.First+d.This == string(finding.Error))
		return d.Explains || d.Kind == diff.Undetermined || (explained && aboutError)
	})
	if len(others) == 0 {
		return
	}
	lead := "Differences"
	if explained && len(others) < len(g.Differences) {
		lead = "Other differences"
	}
	p.Paragraph(fmt.Sprintf("%s, from %s to %s:", lead, first.Label(), g.Label()))
	p.Blank()
	for _, d := range others[:min(len(others), most)] {
		from, to := d.Values()
		p.Field(string(d.Kind), d.Name+": "+from+" -> "+to)
	}
	if len(others) > most {
		p.Field("", fmt.Sprintf("and %d more, which --json lists", len(others)-most))
	}
	p.Blank()
}

func diffSentence(r *diff.Result, sides int) string {
	failing := 0
	for _, g := range r.Groups {
		if len(g.Errors) > 0 {
			failing += len(g.Members)
		}
	}
	all := fmt.Sprint("All ", sides)
	if sides == 2 {
		all = "Both"
	}
	switch alike := !r.Differs(); {
	case sides == 1 && failing > 0:
		return fmt.Sprintf("%s fails with %s; `culprit check` on its snapshot says why.", r.Groups[0].Label(), causes(r.Groups[0].Errors))
	case alike && failing == 0 && len(r.Undetermined) > 0:
		return "No difference and no error was found, but there is no verdict either."
	case sides == 1:
		return "No error was found on " + r.Groups[0].Label() + "."
	case alike && failing > 0:
		return fmt.Sprintf("%s fail alike, with %s; `culprit check` on one says why.", all, causes(r.Groups[0].Errors))
	case alike:
		return all + " are alike in all that decides what loads, and no error was found."
	case failing == 0:
		return "They differ, but no error was found on any."
	case failing == sides && !explains(r):
		return fmt.Sprintf("%s fail with %s, and none of these differences was found to be why; `culprit check` on one says what is.",
			all, causes(r.Groups[0].Errors))
	case failing == sides:
		return all + " fail."
	case failing == 1:
		return fmt.Sprintf("1 of %d fails.", sides)
	}
	return fmt.Sprintf("%d of %d fail.", failing, sides)
}

// Recorded is the document of `culprit snapshot`.
type Recorded struct {
	Envelope
	File   string `json:"file"`
	Size   int64  `json:"size"`
	Format int    `json:"format"`
}
