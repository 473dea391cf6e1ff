package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/report"
)

// mender is one run of `culprit fix`.
type mender struct {
	*app
	question
	target                    string
	dryRun, yes, undo, strict bool

	ctx     context.Context
	printer *report.Printer
	session *fix.Session
	result  report.Fix
	// unfinished says that a plan was applied, and the next was declined or is one too many.
	unfinished bool
	// reach says what plans may do, and which steps were tried in vain.
	reach fix.Reach
}

func (a *app) fixCommand() *cobra.Command {
	m := &mender{app: a}
	cmd := &cobra.Command{
		Use:   "fix [TARGET]",
		Short: "Apply the smallest fix to this environment only, and check it",
		Long: `Show the plan, ask, apply it, and check again with a real import. If that fails,
everything is rolled back, and the steps that were not to blame are offered again.

Variables are changed through the environment's activation, or a notebook's
kernel spec. Packages are changed by the environment's own manager. Steps that
need root are printed, never run. Without a terminal, nothing changes unless
--yes is given.`,
		Example: `  culprit fix
  culprit fix --kernel python3             for a notebook
  culprit fix --undo`,
		Args: operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.acts = true
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			// A closed pipe must not stop a fix half-way.
			signal.Ignore(syscall.SIGPIPE)
			m.target = operand(args, 0)
			m.ctx = ctx
			m.printer = a.printer(os.Stdout)
			if a.json {
				m.printer = a.printer(os.Stderr)
			}
			m.printer.Machine = machine.Live()
			m.result = report.Fix{Steps: []fix.Step{}, Findings: []finding.Finding{}, Undetermined: []finding.Question{}}
			status, err := m.run()
			if err = cmp.Or(err, m.printer.Flush()); err != nil {
				return err
			}
			return emit(a, status, func(e report.Envelope) report.Fix {
				m.result.Envelope = e
				return m.result
			}, func(*report.Printer) {})
		},
	}
	m.checkFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&m.dryRun, "dry-run", false, "show the plan and change nothing")
	flags.BoolVarP(&m.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&m.undo, "undo", false, "take back the last fix")
	flags.BoolVar(&m.strict, "strict", false, "also change packages for a warning")
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// look diagnoses the target afresh, with the edits that activation would make.
func (m *mender) look(edits []finding.VariableEdit) (*diagnose.Diagnosis, error) {
	m.cache = new(loader.Cache)
	view, target, options, err := m.pose(&m.question, m.target)
	if err != nil {
		return nil, err
	}
	return diagnose.Run(view.WithEnv(fix.Variables(view, edits)), m.cache, target, options)
}

func (m *mender) run() (report.Status, error) {
	if m.root != "" && !m.dryRun {
		return 0, errors.New("with --root, `fix` only shows its plan: add --dry-run")
	}
	d, err := m.look(nil)
	if err != nil && m.undo && m.kernel != "" && m.root == "" {
		return m.undoDeadKernel()
	} else if err != nil {
		return 0, err
	}
	home := fix.HomeOf(d)
	m.session = &fix.Session{Home: home, Journal: new(journal.Journal), Progress: os.Stderr, Diagnose: m.look}
	// A run that cannot or need not change anything takes no lock and leaves no trace.
	var closed error
	if home != nil && !m.dryRun {
		var opened *journal.Journal
		if opened, closed = journal.Open(home.JournalDir()); closed == nil {
			defer opened.Close()
			m.session.Journal = opened
		} else if !errors.Is(closed, fs.ErrPermission) && !errors.Is(closed, syscall.EROFS) {
			return 0, fmt.Errorf("nothing was changed in %s: %w", d.Describe(), closed)
		}
	}
	if home != nil && (m.dryRun || closed != nil) {
		if m.session.Journal.Entries, err = journal.Read(d.Machine, home.JournalDir()); err != nil {
			return 0, err
		}
	}
	last := m.session.Journal.Last()
	if closed != nil && last != nil && (m.undo || !last.Done) {
		return 0, fmt.Errorf("cannot undo the fix in %s: %s", d.Describe(), machine.Reason(closed))
	}
	if m.undo {
		return m.undoLast()
	}
	if last != nil && !last.Done {
		m.printer.Paragraph("An earlier fix was interrupted, and has to be taken back first.")
		if status, err := m.undoLast(); status != report.Healthy || err != nil {
			return status, err
		}
		m.printer.Blank()
	}
	return m.mend(closed)
}

func (m *mender) mend(closed error) (report.Status, error) {
	// Each round ends at a change of packages, whose effect only a new look shows.
	const maxRounds = 16
	first, err := m.look(nil)
	if err == nil {
		m.session.Home = fix.HomeOf(first)
		if m.session.Edits = fix.InForce(first, m.session.Journal.Entries); m.session.Edits != nil {
			first, err = m.look(m.session.Edits)
		}
	}
	if err != nil {
		return 0, err
	}
	m.printer.Heading(first)
	writable := closed == nil && m.session.Home != nil
	ownsPackages := first.Isolated() && first.Machine.Access(first.Prefix, machine.Write) == nil
	reach := fix.Reach{Variables: writable, Files: writable && ownsPackages, Packages: writable && ownsPackages, Strict: m.strict}
	if first.Julia != nil {
		// A Julia project has no activation that could keep variables.
		reach = fix.Reach{Packages: writable, Strict: m.strict}
	}
	reach.Futile = m.reach.Futile
	m.reach = reach
	d := first
	for round := 0; ; round++ {
		plan := fix.NewPlan(d, m.reach)
		if repeated := plan.Repeats(m.result.Steps); len(repeated) > 0 {
			cause := &fix.FutileError{Steps: repeated, Err: errors.New("the fix was applied, and the fault is still there")}
			return m.giveUp(first, cause, closed)
		}
		if m.unfinished = round == maxRounds && len(plan.Steps) > 0; len(plan.Steps) == 0 || m.unfinished {
			return m.finish(first, d, plan, closed)
		}
		m.result.Steps = append(m.result.Steps, plan.Steps...)
		m.printer.Plan(plan)
		if !m.confirm("Apply this?") {
			if len(m.result.Steps) > len(plan.Steps) {
				m.result.Steps = m.result.Steps[:len(m.result.Steps)-len(plan.Steps)]
				m.unfinished = true
				return m.finish(first, d, &fix.Plan{Left: plan.Left}, closed)
			}
			m.leftOver(d, plan)
			return report.Verdict{Strict: m.strict}.Status(d.Findings, d.Questions), nil
		}
		refused, err := m.session.Apply(m.ctx, d, plan)
		if err == nil {
			m.leaveOut(refused)
			d, err = m.look(m.session.Edits)
		}
		if err = cmp.Or(err, context.Cause(m.ctx)); err != nil {
			return m.rollBack(err)
		}
	}
}

// leaveOut says why steps were refused, and keeps them out of later plans.
func (m *mender) leaveOut(refused []fix.Refusal) {
	for _, refusal := range refused {
		m.result.Failure = refusal.Reason
		m.result.Steps = slices.DeleteFunc(m.result.Steps, func(step fix.Step) bool { return step.Among([]fix.Step{refusal.Step}) })
		m.reach.Futile = append(m.reach.Futile, refusal.Step)
		m.printer.Blank()
		m.printer.Paragraph(fmt.Sprintf("Refused to %s, because %s.", refusal.Step.Fix.Summary, refusal.Reason))
	}
}

func (m *mender) leftOver(d *diagnose.Diagnosis, plan *fix.Plan) {
	m.result.Findings, m.result.Undetermined = append(m.result.Findings, plan.Left...), append(m.result.Undetermined, d.Questions...)
	for i := range plan.Left {
		m.printer.Blank()
		m.printer.Finding(&plan.Left[i])
	}
}

func (m *mender) finish(first, last *diagnose.Diagnosis, plan *fix.Plan, closed error) (report.Status, error) {
	applied := len(m.result.Steps) > 0
	var verified fix.Verified
	if applied {
		var err error
		if verified, err = m.session.Verify(m.ctx, first, last, m.result.Steps); err == nil {
			err = m.session.Commit()
		}
		if err != nil {
			return m.giveUp(first, err, closed)
		}
	}
	m.result.Applied = applied
	return m.conclude(last, plan, verified, closed)
}
