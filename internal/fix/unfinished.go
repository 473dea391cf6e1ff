package fix

import (
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/remedy"
)

// AskIfUnfinished leaves the verdict open while a fix is half done, since what it has removed can look like nothing to check.
func AskIfUnfinished(d *diagnose.Diagnosis) {
	home := HomeOf(d)
	if home == nil {
		return
	}
	entries, _ := journal.Read(d.Machine, home.JournalDir()) // `fix` reports a damaged journal.
	if len(entries) == 0 {
		return
	}
	// An entry without a summary is what older snapshots keep of any entry.
	last := entries[len(entries)-1]
	if last.Done || last.Summary == nil {
		return
	}
	undo := []string{"culprit", "fix", "--undo", d.Target.Path}
	if kernel := d.Options.Kernel; kernel != nil {
		undo = []string{"culprit", "fix", "--undo", "--kernel", kernel.Name}
	}
	d.Ask("a `culprit fix` has not finished here, so packages or files may be half changed", remedy.Spell(d.Machine, undo...))
}
