package repair

import (
	"strings"

	"github.com/culprit/culprit/internal/report"
)

// sayWhatIsHeld tells of the replaced files that the journal keeps, if there are any.
func (t *transaction) sayWhatIsHeld() {
	if usage := t.session.Journal.Usage(); usage.Held > 0 {
		t.Printer.Paragraph(report.JournalUsage(usage) + " " + t.commandWith("--forget") + " drops them, and with them the undo.")
	}
}

// forget drops the journal, and leaves the fixes in place.
func (t *transaction) forget() (report.Status, error) {
	last := t.session.Journal.Last()
	if last == nil || last.Permanent {
		t.Printer.Paragraph("There is no fix on record.")
		return report.Healthy, nil
	}
	t.Printer.Paragraph(report.JournalUsage(t.session.Journal.Usage()))
	if own := t.session.OwnWork(); own != nil {
		t.Printer.Paragraph("That includes what no index has, and may be your only copy: " + strings.Join(own, ", ") + ".")
	}
	if !last.Done {
		t.Printer.Paragraph("The last fix was interrupted, so these may be the only whole copies of its packages. " +
			t.undoCommand() + " puts them back.")
	}
	if !t.Confirm("Drop the journal, so that no fix can be undone?") {
		return report.Faulty, nil
	}
	if err := t.session.Drop(); err != nil {
		return 0, err
	}
	t.Printer.Paragraph("Dropped. The fixes stay in place, and can no longer be undone.")
	return report.Healthy, nil
}
