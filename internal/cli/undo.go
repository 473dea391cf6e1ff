package cli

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

func (m *mender) undoCommand() string {
	command := []string{"culprit", "fix", "--undo"}
	if m.kernel != "" {
		command = append(command, "--kernel", m.kernel)
	} else if m.target != "" {
		command = append(command, m.target)
	}
	return "`" + remedy.Spell(machine.Live(), command...) + "`"
}

func (m *mender) rollBack(cause error) (report.Status, error) {
	m.result.Failure = cause.Error()
	m.printer.Blank()
	m.printer.Paragraph("That did not work: " + cause.Error())
	_ = m.printer.Flush() // The final flush reports it.
	// Ctrl-C has ended the fix, and must not also end the way back.
	err := m.session.RollBack(context.WithoutCancel(m.ctx))
	if incomplete, ok := errors.AsType[*fix.IncompleteError](err); ok && incomplete.Final {
		m.printer.Paragraph("Partly rolled back: " + incomplete.Error() + ". " + onlyYouCan)
	} else if err != nil {
		m.printer.Paragraph(fmt.Sprintf("Rolling back failed too (%s). The journal is intact: %s will try again.", err, m.undoCommand()))
	} else {
		m.printer.Paragraph("Everything was rolled back.")
	}
	return report.Faulty, nil
}

// undoDeadKernel takes back the fix of a kernel whose environment has been moved or deleted.
func (m *mender) undoDeadKernel() (report.Status, error) {
	kernel, err := jupyter.Named(machine.Live(), m.kernel)
	if err != nil {
		return 0, err
	}
	opened, err := journal.Open(fix.KernelHome(machine.Live(), kernel).JournalDir())
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	m.session = &fix.Session{Journal: opened, Progress: os.Stderr, Diagnose: m.look}
	return m.undoLast()
}

func (m *mender) undoLast() (report.Status, error) {
	undo, err := m.session.PlanUndo()
	if conflict, ok := errors.AsType[*fix.ConflictError](err); ok {
		m.result.Failure = conflict.Error()
		m.printer.Paragraph("Refused: " + conflict.Error() + ". Take those changes back first, or edit by hand.")
		return report.Faulty, nil
	} else if err != nil {
		return 0, err
	}
	if undo == nil {
		m.printer.Paragraph("There is no fix to undo.")
		return report.Healthy, nil
	}
	m.printer.Undoing(undo)
	if !m.confirm("Undo this?") {
		return report.Faulty, nil
	}
	err = m.session.Undo(m.ctx, undo)
	if incomplete, ok := errors.AsType[*fix.IncompleteError](err); ok && incomplete.Final {
		m.result.Failure = err.Error()
		m.printer.Paragraph("Partly undone: " + err.Error() + ". " + onlyYouCan)
		return report.Faulty, nil
	} else if err != nil {
		m.result.Failure = err.Error()
		m.printer.Paragraph(fmt.Sprintf("The undo stopped part-way (%s). The journal is intact, so it can be run again.", err))
		return report.Faulty, nil
	}
	m.result.Undone = undo.Entry.Summary
	m.printer.Paragraph("Undone.")
	if undo.Entry.Variables != nil {
		m.printer.Paragraph("A shell or kernel that already has the changed variables keeps them: start a new one.")
	}
	if len(m.session.Journal.Entries) > 0 {
		m.printer.Paragraph("An earlier fix is on record too; another --undo takes that back.")
	}
	return report.Healthy, nil
}
