package cli

import (
	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/report"
)

func (a *app) whyCommand() *cobra.Command {
	var q questionFlags
	cmd := &cobra.Command{
		Use:   "why NAME [TARGET]",
		Short: "Show every copy of a library, which wins for whom, and why",
		Long: `Show every copy of a library, which wins for whom, and why each other loses.

NAME is a soname, or just a library's name. The exit status is 3 if nothing by
that name was found or something could not be read, and otherwise 1 if something
asks for the library and gets none.`,
		Example: `  culprit why libnvJitLink.so.12
  culprit why cudnn ~/envs/train`,
		Args: operands(1, "NAME", "TARGET"),
		RunE: func(_ *cobra.Command, args []string) error {
			d, err := a.diagnoseOrSystem(&q, operand(args, 1))
			if err != nil {
				return err
			}
			contests := []inspect.Contest{}
			questions := d.UnreadAfter(func() { contests = append(contests, inspect.Why(d, args[0])...) })
			return emit(a, report.WhyStatus(contests, questions), func(e report.Envelope) report.Why {
				return report.Why{Envelope: e, Searches: contests, Undetermined: questions}
			}, func(p *report.Printer) {
				p.Why(args[0], contests)
				p.Questions(questions)
			})
		},
	}
	q.settingFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	var q questionFlags
	cmd := &cobra.Command{
		Use:   "list [TARGET]",
		Short: "List the driver, GPUs, toolkits, frameworks and NVIDIA libraries",
		Args:  operands(0, "TARGET"),
		RunE: func(_ *cobra.Command, args []string) error {
			d, err := a.diagnoseOrSystem(&q, operand(args, 0))
			if err != nil {
				return err
			}
			// Having nothing to list is an answer; not having been able to look is not.
			var listing *inspect.Listing
			questions := d.UnreadAfter(func() { listing = inspect.List(d) })
			return emit(a, report.Verdict{}.Status(nil, questions), func(e report.Envelope) report.List {
				return report.List{Envelope: e, Listing: listing, Undetermined: questions}
			}, func(p *report.Printer) {
				p.Listing(d, listing)
				p.Questions(questions)
			})
		},
	}
	q.settingFlags(cmd)
	a.rootFlag(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// diagnoseOrSystem takes the whole system where no environment is active.
func (a *app) diagnoseOrSystem(flags *questionFlags, target string) (*diagnose.Diagnosis, error) {
	q, err := a.question(flags, target)
	if err != nil {
		return nil, err
	}
	q.Options.PlansSuffice = true
	subject, err := check.FindOrSystem(q)
	if err != nil {
		return nil, err
	}
	d, err := subject.Diagnose()
	if err != nil {
		return nil, err
	}
	a.spellFor(subject.View, d.Machine)
	return d, nil
}
