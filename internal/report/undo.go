package report

import (
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/rule"
)

// Undoing writes what `culprit fix --undo` would do.
func (p *Printer) Undoing(undo *fix.Undoing) {
	p.Paragraph("The fix to take back was: " + strings.Join(undo.Entry.Summary, "; ") + ".")
	if len(undo.Entry.Reverts())+len(undo.Commands)+len(undo.Returning)+len(undo.Leaving) > 0 {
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
		p.Field("keep", rule.List(undo.Spared)+": changed since, but not by this fix")
	}
	for _, unmet := range undo.Unmet {
		p.Field("beware", unmet.Wheel+" needs "+unmet.Needs.Name+string(unmet.Needs.Spec)+", which the undo takes away")
	}
	if len(undo.Lost) > 0 {
		p.Field("beware", rule.List(undo.Lost)+": neither the journal nor an index has what was there before")
	}
	if undo.Leaving != nil {
		p.Field("remove", strings.Join(undo.Leaving, ", "))
	}
	for _, pkg := range undo.Returning {
		p.Field("restore", pkg.Name+" "+string(pkg.Version)+", from the journal")
	}
	if len(undo.Commands) > 0 {
		p.Field("restore", "the packages that were installed before it")
	}
	for _, command := range undo.Commands {
		p.Command(remedy.Spell(machine.Live(), command...))
	}
}

// JournalUsage says how much of the disk a journal holds.
func JournalUsage(usage journal.Usage) string {
	held := "The journal holds " + finding.Size(usage.Held) + " of replaced files"
	if usage.Alone < usage.Held {
		return held + ", of which " + finding.Size(usage.Alone) + " are not shared with a cache or another environment."
	}
	return held + "."
}
