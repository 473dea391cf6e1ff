package report

import (
	"fmt"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/fix/search"
	"github.com/culprit/culprit/internal/inspect"
)

// Fix is the document of `culprit fix`.
type Fix struct {
	Envelope
	// Steps is the plan, and Applied says whether it is now in place.
	Steps   []fix.Step `json:"steps"`
	Applied bool       `json:"applied"`
	// Tried has the changes of packages that were staged and judged, in order.
	Tried []search.Candidate `json:"tried,omitempty"`
	// Unsettled are the places where a project's files would still bring a fault back.
	Unsettled []fix.Unsettled `json:"unsettled,omitempty"`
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
		if step.Staged != nil {
			p.stagedStep(&step)
			continue
		}
		p.Paragraph(fmt.Sprintf("%s: %s", step.Cause, step.Problem))
		p.Fix("fix", &step.Fix)
	}
}
