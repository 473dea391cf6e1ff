// Package repair is `culprit fix`: one transaction that plans, asks, applies and
// verifies, and takes everything back if that fails. Package fix does each step.
package repair

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/fix/search"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
)

// Request says what to repair.
type Request struct {
	Question check.Question
	DryRun   bool
	// Undo takes back the last fix instead.
	Undo bool
	// Forget gives up undoing instead, and frees what the journal holds.
	Forget bool
	// Strict also changes packages for a warning.
	Strict bool
	// Keep names the packages that must stay as they are.
	Keep []string
	// MaxDownload bounds, in bytes, what the search for packages downloads.
	MaxDownload int64
	// Compare also looks for the other way to mend a fault, for somebody who is there to choose.
	Compare bool
	// Printer is told each step as it happens.
	Printer *report.Printer
	// Confirm is asked before each change.
	Confirm func(question string) bool
}

// transaction is one run of the command.
type transaction struct {
	Request
	ctx     context.Context
	session *fix.Session
	result  report.Fix
	// unwritable is why the environment cannot be changed, or nil.
	unwritable error
	// unfinished says that a plan was applied, and the next was declined or is one too many.
	unfinished bool
	// tried is what --try showed before any change, or nil.
	tried *diagnose.Tried
	// reach says what plans may do, and which steps were tried in vain.
	reach fix.Reach
	// search is made when it is first needed, and found is its last result.
	search *search.Searcher
	found  search.Result
}

// Run repairs the target, or undoes its last repair. Ending ctx rolls back what has been applied.
func Run(ctx context.Context, request Request) (report.Fix, report.Status, error) {
	request.Question.Source.Acting = "fix"
	t := &transaction{Request: request, ctx: ctx}
	t.result = report.Fix{Steps: []fix.Step{}, Findings: []finding.Finding{}, Undetermined: []finding.Question{}}
	status, err := t.run()
	return t.result, status, err
}

// look diagnoses the target afresh, with the edits that activation would make.
func (t *transaction) look(edits []finding.VariableEdit) (*diagnose.Diagnosis, error) {
	subject, err := check.Find(t.Question)
	if err != nil {
		return nil, err
	}
	subject.Machine = subject.Machine.WithEnv(fix.Variables(subject.Machine, edits))
	return subject.Diagnose()
}

// takeStock is far quicker than look, where only what is installed matters.
func (t *transaction) takeStock() (*diagnose.Diagnosis, error) {
	subject, err := check.Find(t.Question)
	if err != nil {
		return nil, err
	}
	return diagnose.TakeStock(subject.Machine, subject.View.Cache, subject.Target, subject.Options)
}

func (t *transaction) run() (report.Status, error) {
	source := t.Question.Source
	if source.Root != "" && !t.DryRun {
		return 0, errors.New("with --root, `fix` only shows its plan: add --dry-run")
	}
	d, err := t.takeStock()
	if err != nil {
		if t.Undo && source.Kernel != "" && source.Root == "" {
			return t.undoDeadKernel()
		}
		return 0, err
	}
	t.session = &fix.Session{
		Home: fix.HomeOf(d), Journal: new(journal.Journal), Progress: os.Stderr, Diagnose: t.look, TakeStock: t.takeStock,
	}
	locked, err := t.openJournal(d)
	if err != nil {
		return 0, err
	}
	if locked {
		defer t.session.Journal.Close()
	}
	defer t.removeScratch()
	last := t.session.Journal.Last()
	interrupted := last != nil && !last.Done
	switch {
	case t.unwritable != nil && last != nil && (t.Undo || t.Forget || interrupted):
		return 0, fmt.Errorf("cannot undo the fix in %s: %s", d.Describe(), machine.Reason(t.unwritable))
	case t.Forget:
		return t.forget()
	case t.Undo:
		return t.undoLast()
	case interrupted:
		t.Printer.Paragraph("An earlier fix was interrupted, and has to be taken back first.")
		if status, err := t.undoLast(); status != report.Healthy || err != nil {
			return status, err
		}
		t.Printer.Blank()
	}
	return t.mend()
}

// openJournal gives the session the target's journal. A run that cannot or
// need not change anything only reads it, and so takes no lock and leaves no trace.
func (t *transaction) openJournal(d *diagnose.Diagnosis) (locked bool, err error) {
	home := t.session.Home
	if home == nil {
		return false, nil
	}
	if !t.DryRun {
		opened, err := journal.Open(home.JournalDir())
		if err == nil {
			t.session.Journal = opened
			return true, nil
		}
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
			return false, fmt.Errorf("nothing was changed in %s: %w", d.Describe(), err)
		}
		t.unwritable = err
	}
	t.session.Journal.Entries, err = journal.Read(d.Machine, home.JournalDir())
	return false, err
}
