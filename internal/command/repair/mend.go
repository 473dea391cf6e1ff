package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/fix/search"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
)

// maxRounds bounds the plans of one run. Each ends at a change of packages, whose effect only a new look shows.
const maxRounds = 16

// mend applies plans until nothing more can be repaired.
func (t *transaction) mend() (report.Status, error) {
	first, err := t.firstLook()
	if err != nil {
		return 0, err
	}
	if err := t.checkKept(first); err != nil {
		return 0, err
	}
	if err := t.Question.MakeTrials(first); err != nil {
		return 0, err
	}
	t.tried = first.Options.Tried
	t.Printer.Heading(first)
	t.reach = t.reachIn(first)
	d := first
	for round := 0; ; round++ {
		plan, err := t.plan(d)
		if err != nil {
			return t.stop(err)
		}
		if repeated := plan.Repeats(t.result.Steps); len(repeated) > 0 {
			cause := &fix.FutileError{Steps: repeated, Err: errors.New("the fix was applied, and the fault is still there")}
			return t.giveUp(first, cause)
		}
		t.unfinished = round == maxRounds && len(plan.Steps) > 0
		if len(plan.Steps) == 0 || t.unfinished {
			return t.finish(first, d, plan)
		}
		t.Printer.Plan(plan)
		if !t.Confirm("Apply this?") {
			return t.declined(first, d, plan)
		}
		if d, err = t.apply(d, plan); err != nil {
			t.rollBack(err)
			return report.Faulty, nil
		}
	}
}

// firstLook diagnoses the target with the variables that earlier fixes keep in force.
func (t *transaction) firstLook() (*diagnose.Diagnosis, error) {
	d, err := t.look(nil)
	if err != nil {
		return nil, err
	}
	t.session.Home = fix.HomeOf(d)
	t.session.Edits = fix.InForce(d, t.session.Journal.Entries)
	if t.session.Edits == nil {
		return d, nil
	}
	supposed, err := t.look(t.session.Edits)
	// Only this machine's activation is played.
	if err != nil || t.Question.Source.Root != "" {
		return supposed, err
	}
	err = t.session.CheckActivation(supposed)
	if _, lost := errors.AsType[*fix.IneffectiveError](err); lost {
		t.session.Edits = nil
		return d, nil
	}
	return supposed, err
}

// reachIn says what may be changed in a target.
func (t *transaction) reachIn(d *diagnose.Diagnosis) fix.Reach {
	reach := fix.Reach{Strict: t.Strict, Futile: t.reach.Futile}
	switch {
	case t.unwritable != nil || t.session.Home == nil:
	case d.Julia != nil:
		// A Julia project has no activation that could keep variables.
		reach.Packages = true
	default:
		ownsPackages := d.Isolated() && d.Machine.Access(d.Prefix, machine.Write) == nil
		reach.Variables = true
		reach.Files = ownsPackages
		reach.Packages = ownsPackages
		if ownsPackages && t.Question.Source.Root == "" {
			reach.Search = max(fix.SearchToCome, t.reach.Search)
		}
	}
	return reach
}

// apply carries out a plan, and returns the diagnosis after it.
func (t *transaction) apply(d *diagnose.Diagnosis, plan *fix.Plan) (*diagnose.Diagnosis, error) {
	t.result.Steps = append(t.result.Steps, plan.Steps...)
	if err := t.session.Apply(t.ctx, d, plan); err != nil {
		return nil, err
	}
	after, err := t.look(t.session.Edits)
	if err != nil {
		return nil, err
	}
	return after, cmp.Or(t.Question.MakeTrials(after), context.Cause(t.ctx))
}

// declined ends a run whose plan is not to be applied. What earlier plans did is kept.
func (t *transaction) declined(first, last *diagnose.Diagnosis, plan *fix.Plan) (report.Status, error) {
	if len(t.result.Steps) > 0 {
		t.unfinished = true
		return t.finish(first, last, &fix.Plan{Left: plan.Left})
	}
	t.result.Steps = append(t.result.Steps, plan.Steps...)
	t.reportLeft(last, plan)
	if t.found.Step != nil && t.found.Step.Fix.Proof == finding.Ran {
		return report.Faulty, nil
	}
	return report.Verdict{Strict: t.Strict}.Status(last.Findings, last.Questions), nil
}

// stop ends a run in which no plan could be made, as after Ctrl-C.
func (t *transaction) stop(cause error) (report.Status, error) {
	if len(t.result.Steps) == 0 {
		return 0, fmt.Errorf("nothing was changed: %w", cause)
	}
	t.rollBack(cause)
	return report.Faulty, nil
}

// reportLeft shows the errors that a plan leaves.
func (t *transaction) reportLeft(d *diagnose.Diagnosis, plan *fix.Plan) {
	t.result.Findings = append(t.result.Findings, plan.Left...)
	t.result.Undetermined = append(t.result.Undetermined, d.Questions...)
	for i := range plan.Left {
		t.Printer.Blank()
		t.Printer.Finding(&plan.Left[i])
	}
}

// finish verifies and commits what was applied.
func (t *transaction) finish(first, last *diagnose.Diagnosis, plan *fix.Plan) (report.Status, error) {
	if len(t.result.Steps) == 0 {
		t.session.Trials.Settle(last)
		return t.conclude(last, plan, fix.Verified{})
	}
	if last.Has(finding.Error) && !first.Has(finding.Error) {
		return t.giveUp(first, errors.New("the fix leads to an error that was not there before: "+last.Findings[0].Summary))
	}
	if err := t.session.VerifyActivation(last, t.result.Steps); err != nil {
		return t.giveUp(first, err)
	}
	verified, err := t.session.Verify(t.ctx, first, last, t.result.Steps)
	if err == nil {
		err = t.session.Commit()
	}
	if err != nil {
		return t.giveUp(first, err)
	}
	if t.tried != nil {
		verified.Mended = cmp.Or(verified.Mended, t.tried.MendedIn(last.Options.Tried))
	}
	t.result.Applied = true
	t.session.Trials.Settle(last)
	return t.conclude(last, plan, verified)
}

// giveUp rolls back to the first diagnosis. If only some steps are to blame, it then starts
// again without them, so that a finding which proves wrong or stubborn costs no other repair.
func (t *transaction) giveUp(first *diagnose.Diagnosis, cause error) (report.Status, error) {
	t.rollBack(cause)
	last := t.session.Journal.Last()
	rolledBack := last == nil || last.Done
	futile, blamesSteps := errors.AsType[*fix.FutileError](cause)
	if !blamesSteps || !rolledBack || t.ctx.Err() != nil {
		return report.Faulty, nil
	}
	t.reach.Futile = append(t.reach.Futile, futile.Steps...)
	if slices.ContainsFunc(futile.Steps, func(step fix.Step) bool { return step.Staged != nil }) {
		t.reach.Search = fix.SearchOver
	}
	if len(fix.NewPlan(first, t.reach).Steps) == 0 {
		return report.Faulty, nil
	}
	t.Printer.Paragraph("The other repairs follow, without the one that did not help.")
	t.Printer.Blank()
	t.result.Steps = []fix.Step{}
	t.result.Failure = ""
	t.found = search.Result{}
	return t.mend()
}
