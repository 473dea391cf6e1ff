package repair

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inventory/jupyter"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/report"
)

const onlyYouCan = "Only you can put those back."

func (t *transaction) undoCommand() string { return t.commandWith("--undo") }

// commandWith writes the command for the same target with another flag.
func (t *transaction) commandWith(flag string) string {
	command := []string{"culprit", "fix", flag}
	if t.Question.Source.Kernel != "" {
		command = append(command, "--kernel", t.Question.Source.Kernel)
	} else if t.Question.Source.Target != "" {
		command = append(command, t.Question.Source.Target)
	}
	return "`" + remedy.Spell(machine.Live(), command...) + "`"
}

func (t *transaction) rollBack(cause error) {
	t.result.Failure = cause.Error()
	t.Printer.Blank()
	t.Printer.Paragraph("That did not work: " + cause.Error())
	_ = t.Printer.Flush() // The final flush reports it.
	// Ctrl-C has ended the fix, and must not also end the way back.
	err := t.session.RollBack(context.WithoutCancel(t.ctx))
	if incomplete, ok := errors.AsType[*fix.IncompleteError](err); ok && incomplete.Final {
		t.Printer.Paragraph("Partly rolled back: " + incomplete.Error() + ". " + onlyYouCan)
	} else if err != nil {
		t.Printer.Paragraph(fmt.Sprintf("Rolling back failed too (%s). The journal is intact: %s will try again.", err, t.undoCommand()))
	} else {
		t.Printer.Paragraph("Everything was rolled back.")
	}
}

// undoDeadKernel takes back the fix of a kernel whose environment has been moved or deleted.
func (t *transaction) undoDeadKernel() (report.Status, error) {
	kernel, err := jupyter.Named(machine.Live(), t.Question.Source.Kernel)
	if err != nil {
		return 0, err
	}
	opened, err := journal.Open(fix.KernelHome(machine.Live(), kernel).JournalDir())
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	t.session = &fix.Session{Journal: opened, Progress: os.Stderr, Diagnose: t.look, TakeStock: t.takeStock}
	return t.undoLast()
}

func (t *transaction) undoLast() (report.Status, error) {
	undo, err := t.session.PlanUndo()
	if conflict, ok := errors.AsType[*fix.ConflictError](err); ok {
		t.result.Failure = conflict.Error()
		t.Printer.Paragraph("Refused: " + conflict.Error() + ". Take those changes back first, or edit by hand.")
		return report.Faulty, nil
	} else if err != nil {
		return 0, err
	}
	if undo == nil {
		t.Printer.Paragraph("There is no fix to undo.")
		return report.Healthy, nil
	}
	t.Printer.Undoing(undo)
	if !t.Confirm("Undo this?") {
		return report.Faulty, nil
	}
	err = t.session.Undo(t.ctx, undo)
	if incomplete, ok := errors.AsType[*fix.IncompleteError](err); ok && incomplete.Final {
		t.result.Failure = err.Error()
		t.Printer.Paragraph("Partly undone: " + err.Error() + ". " + onlyYouCan)
		return report.Faulty, nil
	} else if err != nil {
		t.result.Failure = err.Error()
		t.Printer.Paragraph(fmt.Sprintf("The undo stopped part-way (%s). The journal is intact, so it can be run again.", err))
		return report.Faulty, nil
	}
	t.result.Undone = undo.Entry.Summary
	t.Printer.Paragraph("Undone.")
	if undo.Entry.Variables != nil {
		t.Printer.Paragraph("A shell or kernel that already has the changed variables keeps them: start a new one.")
	}
	if last := t.session.Journal.Last(); last != nil && !last.Permanent {
		t.Printer.Paragraph("An earlier fix is on record too; another --undo takes that back.")
	}
	return report.Healthy, nil
}
