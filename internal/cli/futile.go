package cli

import (
	"errors"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/report"
)

// giveUp rolls back to the first diagnosis. If only some steps are to blame, it then starts
// again without them, so that a finding which proves wrong or stubborn costs no other repair.
func (m *mender) giveUp(first *diagnose.Diagnosis, cause, closed error) (report.Status, error) {
	status, err := m.rollBack(cause)
	last := m.session.Journal.Last()
	rolledBack := last == nil || last.Done
	futile, blamesSteps := errors.AsType[*fix.FutileError](cause)
	if err != nil || !blamesSteps || !rolledBack || m.ctx.Err() != nil {
		return status, err
	}
	m.reach.Futile = append(m.reach.Futile, futile.Steps...)
	if len(fix.NewPlan(first, m.reach).Steps) == 0 {
		return status, nil
	}
	m.printer.Paragraph("The other repairs follow, without the one that did not help.")
	m.printer.Blank()
	m.result.Steps = []fix.Step{}
	m.result.Failure = ""
	return m.mend(closed)
}
