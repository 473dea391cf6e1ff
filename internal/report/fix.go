package report

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
)

// Fix is the document of `culprit fix`.
type Fix struct {
	Envelope
	// Steps is the plan, and Applied says whether it is now in place.
	Steps   []fix.Step `json:"steps"`
	Applied bool       `json:"applied"`
	// Undone describes what was taken back.
	Undone []string `json:"undone,omitempty"`
	// Failure says why a fix was refused or rolled back, or an undo refused or incomplete.
	Failure string `json:"failure,omitempty"`
	// Findings are the errors that the plan leaves.
	Findings     []finding.Finding  `json:"findings"`
	Undetermined []finding.Question `json:"undetermined"`
}

// Heading names a target and its machine.
func (p *Printer) Heading(d *diagnose.Diagnosis) { p.heading(d, inspect.Overview(d)) }

// Plan writes what `culprit fix` would do.
func (p *Printer) Plan(plan *fix.Plan) {
	for _, step := range plan.Steps {
		p.Blank()
		p.Paragraph(fmt.Sprintf("%s: %s", step.Cause, step.Problem))
		p.Fix("fix", &step.Fix)
	}
}

// Undoing writes what `culprit fix --undo` would do.
func (p *Printer) Undoing(undo *fix.Undoing) {
	p.Paragraph("The fix to take back was: " + strings.Join(undo.Entry.Summary, "; ") + ".")
	if len(undo.Entry.Reverts())+len(undo.Commands)+len(undo.Returning) > 0 {
		p.Blank()
		p.Paragraph("To undo it:")
	}
	for _, change := range undo.Entry.Reverts() {
		if change.Before.Absent {
			p.Field("remove", change.Path)
		} else {
			p.Field("restore", change.Path)
		}
	}
	for _, file := range undo.Entry.Unclaimed() {
		p.Field("keep", file.Path+", a copy of what is there now, which may be your work")
	}
	if undo.Spared != nil {
		p.Field("keep", strings.Join(undo.Spared, ", ")+": changed since, but not by this fix")
	}
	if undo.Lost != nil {
		p.Field("beware", strings.Join(undo.Lost, ", ")+" was patched, or came from a file, a folder or a repository, "+
			"and only you can install that again")
	}
	for _, kept := range undo.Returning {
		p.Field("restore", "the files of "+kept.Name+", which the journal has kept")
	}
	if len(undo.Commands) > 0 {
		p.Field("restore", "the packages that were installed before it")
	}
	for _, command := range undo.Commands {
		p.Command(remedy.Spell(machine.Live(), command...))
	}
}
