package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/fix/search"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Searching announces a search for packages.
func (p *Printer) Searching(maxDownload int64) {
	p.Blank()
	p.Paragraph("Trying packages in a scratch folder. This downloads at most " + finding.Size(maxDownload) + " (--max-download).")
	p.showNow()
}

// Downloading announces a download, unless it is over at once.
func (p *Printer) Downloading(name string, size int64) {
	const noticeable = 20 << 20
	if size >= noticeable {
		p.Field("fetching", name+", "+finding.Size(size))
		p.showNow()
	}
}

// Candidate says how a change that was tried did.
func (p *Printer) Candidate(judged search.Candidate) {
	const mostNamed = 3
	var names []string
	for _, move := range judged.Moves[:min(len(judged.Moves), mostNamed)] {
		if move.New == "" {
			names = append(names, "no "+move.Name)
		} else {
			names = append(names, move.Name+" "+string(move.New))
		}
	}
	if more := len(judged.Moves) - mostNamed; more > 0 {
		names = append(names, fmt.Sprint(more, " more"))
	}
	outcome := "fits"
	switch judged.Verdict {
	case search.SameFault:
		outcome = "the same fault"
	case search.OtherFault:
		outcome = "then " + judged.Left
	case search.Harms:
		outcome = "breaks something that works now"
	}
	p.Field("tried", strings.Join(names, ", ")+": "+outcome)
	p.showNow()
}

func (p *Printer) showNow() {
	_ = p.Flush() // The final flush reports it.
}

// stagedStep writes a change that a search has proved.
func (p *Printer) stagedStep(step *fix.Step) {
	for _, found := range step.Mends() {
		p.Paragraph(fmt.Sprintf("%s: %s", found.Cause, found.Summary))
	}
	p.field("fix", step.Fix.Summary, color.FgGreen, color.Bold)
	p.moves(step.Packages)
	p.Field("", string(step.Fix.Proof)+": "+step.Fix.Checked)
	for _, move := range step.Packages {
		if move.Local {
			p.Field("beware", move.Name+" "+string(move.Old)+" did not come from an index. It is kept for --undo.")
		}
		if move.Edited != nil {
			p.Field("beware", "this replaces what was changed in "+rule.List(move.Edited)+" after installation. It is kept for --undo.")
		}
	}
	if other := step.Alternative; other != nil {
		p.Field("or", "keep "+strings.Join(other.Keep, " and ")+
			", and make this change instead, which passed the check but was not imported")
		p.moves(other.Packages)
		p.Field("", "--keep "+strings.Join(other.Keep, ",")+" does that")
	}
}

func (p *Printer) moves(moves []fix.Move) {
	var nameWidth, oldWidth, newWidth int
	for _, move := range moves {
		nameWidth = max(nameWidth, len(move.Name))
		oldWidth = max(oldWidth, len(cmp.Or(move.Old, none)))
		newWidth = max(newWidth, len(cmp.Or(move.New, none)))
	}
	for _, move := range moves {
		size := ""
		if move.Download > 0 {
			size = finding.Size(move.Download)
		}
		row := fmt.Sprintf("%-*s  %-*s -> %-*s  %s",
			nameWidth, move.Name, oldWidth, cmp.Or(move.Old, none), newWidth, cmp.Or(move.New, none), size)
		p.Command(strings.TrimSpace(row))
	}
}

const none = "none"
