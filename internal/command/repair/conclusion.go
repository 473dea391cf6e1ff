package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
)

// conclude ends a run with what `culprit check` would say now. Activated is the diagnosis with the fixes' variables.
func (t *transaction) conclude(activated *diagnose.Diagnosis, plan *fix.Plan, verified fix.Verified) (report.Status, error) {
	now := activated
	if t.session.Edits != nil {
		var err error
		if now, err = t.look(nil); err != nil {
			return 0, err
		}
		now.Accept(t.tried)
		fix.Choose(now, finding.Error)
	}
	// These errors are mended by the activation scripts, which this shell has not run since.
	stillThere := withSeverity(activated.Findings, finding.Error)
	pending := slices.DeleteFunc(withSeverity(now.Findings, finding.Error), func(f finding.Finding) bool {
		return slices.ContainsFunc(stillThere, func(other finding.Finding) bool { return other.Same(&f) })
	})
	now.Findings = append(now.Findings, t.found.Unseen...)
	plan.Left = append(plan.Left, t.found.Unseen...)
	t.reportLeft(now, plan)
	t.result.Findings = append(t.result.Findings, pending...)
	if !t.result.Applied {
		for i := range pending {
			t.Printer.Blank()
			t.Printer.Finding(&pending[i])
		}
	}
	t.Printer.Questions(now.Questions)
	t.Printer.Blank()

	status := report.Verdict{Strict: t.Strict}.Status(now.Findings, now.Questions)
	outcome := t.unchanged(now, status, len(plan.Left))
	if t.result.Applied {
		outcome = t.changed(verified, len(stillThere)+len(t.found.Unseen) > 0, len(pending) > 0)
	}
	if left := len(plan.Left); left > 0 && t.found.Obstacle == nil && t.unwritable == nil && t.session.Home != nil {
		outcome += fmt.Sprintf(" What is left, %s, takes steps that only you can take.", finding.Count(left, "error"))
	}
	t.Printer.Paragraph(strings.Join(slices.Concat(verified.Untried, t.explainSearch(), []string{outcome}), " "))
	if t.result.Applied {
		t.sayWhatIsHeld()
		t.result.Unsettled = fix.UnsettledBy(now.Inventory, t.result.Steps)
		t.Printer.Unsettled(t.result.Unsettled)
	}
	if t.session.Edits != nil {
		t.Printer.Paragraph(t.session.Home.Scope())
	}
	if remains := remains(now, status, len(pending) > 0); remains != "" {
		t.Printer.Paragraph(remains)
	}
	return status, nil
}

func withSeverity(findings []finding.Finding, severity finding.Severity) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity != severity })
}

// changed says what was applied, and how that was checked.
func (t *transaction) changed(verified fix.Verified, errorsLeft, pending bool) string {
	undo := t.undoCommand() + " takes it back."
	state := "Fixed"
	switch {
	case t.unfinished:
		return "Partly fixed: `culprit fix` offers the rest again, and " + undo
	case errorsLeft:
		state = "Partly fixed"
	case pending:
		state = "Ready for the next activation"
	}
	switch {
	case verified.Mended != "" && slices.ContainsFunc(t.result.Steps, func(s fix.Step) bool { return s.Fix.Proof != finding.Ran }):
		return state + ": " + verified.Mended + " was tried and works, and the rest as far as looking again shows. " + undo
	case verified.Mended != "":
		return state + ": " + verified.Mended + " was tried and works. " + undo
	case verified.Intact != "":
		return state + ", as far as looking again shows; " + verified.Intact + " works, but was not seen to fail before. " + undo
	}
	return state + ", as far as looking again shows; there was nothing that could be tried here. " + undo
}

// unchanged says why nothing was applied.
func (t *transaction) unchanged(now *diagnose.Diagnosis, status report.Status, left int) string {
	switch {
	case status == report.Healthy:
		return "Nothing to do."
	case left == 0:
	case t.unwritable != nil:
		return fmt.Sprintf("Nothing was changed: the environment cannot be written to (%s). ", machine.Reason(t.unwritable)) +
			"`culprit run --fix` and `culprit fix --kernel` need no such access."
	case now.Machine.IsWindows() && t.session.Home == nil:
		return "Nothing was changed: for Windows, only culprit.exe applies fixes, and only to a conda or virtual environment. " +
			"Run the commands above yourself."
	case t.session.Home == nil:
		return "Nothing was changed: this is no conda or virtual environment, so a fix could not be kept to it. " +
			"`culprit run --fix` mends variables for one command."
	}
	return "Nothing was changed."
}

// remains returns the last line, which says what `culprit check` still shows, or "" if that is nothing.
func remains(now *diagnose.Diagnosis, status report.Status, pending bool) string {
	errorCount := finding.Count(len(withSeverity(now.Findings, finding.Error)), "error")
	warnings := withSeverity(now.Findings, finding.Warning)
	switch {
	case pending:
		return "`culprit check` still shows " + errorCount + " in this shell. Activate the environment (again), " +
			"and always after a `module load` or anything else that sets these variables."
	case now.Has(finding.Error):
		return "`culprit check` still shows " + errorCount + "."
	case status == report.Faulty:
		return "`culprit check --strict` still fails on " + finding.Count(len(warnings), "warning") + "."
	case status == report.NoVerdict:
		return "`culprit check` finds no error, but has no verdict either."
	}
	warnings = slices.DeleteFunc(warnings, func(f finding.Finding) bool { return f.Cause.Is(cause.NoFault) })
	if len(warnings) == 0 {
		return ""
	}
	return "`culprit check` shows " + finding.Count(len(warnings), "warning") + ", for which only --strict changes packages."
}
