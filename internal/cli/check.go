package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/fix"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/snapshot"
	"github.com/culprit/culprit/internal/view/image"
)

func (a *app) checkCommand() *cobra.Command {
	var q question
	var verdict report.Verdict
	var container imageFlags
	cmd := &cobra.Command{
		Use:   "check [TARGET...]",
		Short: "Say why a GPU stack will not load, and how to fix it",
		Long: `Say why a GPU stack will not load, and how to fix it.

TARGET is an environment or project folder, a Python or Julia, a program or a
library. Without one, the active environment is checked.`,
		Example: `  culprit                                  the active environment
  culprit ~/envs/ml --import cupy,torch    these imports, in this order
  culprit --gpu sm_120 --driver 570.26     would it work on that machine?
  culprit --require torch --strict         as a gate in CI
  culprit --image app.tar --gpu A100 --driver 535.104
                                           would this image work there?`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{""}
			} else if slices.Contains(args, "") {
				return emptyError("a TARGET")
			}
			verdict.Notes = q.notes
			if q.inImage = container.used(cmd); q.inImage {
				return a.checkImage(&q, container, args, verdict)
			}
			var diagnoses []*diagnose.Diagnosis
			for _, name := range args {
				d, err := a.diagnose(&q, name)
				if err != nil {
					return err
				}
				diagnoses = append(diagnoses, d)
				if a.recorded != nil {
					verdict.Recorded = true
					snapshot.Settle(d.Questions)
				}
			}
			return a.reportCheck(diagnoses, verdict)
		},
	}
	q.checkFlags(cmd)
	cmd.Flags().IntVar(&q.pid, "pid", 0, "check the running process `N`, with what it has loaded")
	cmd.Flags().BoolVar(&verdict.Strict, "strict", false, "exit with 1 on a warning too")
	cmd.Flags().BoolVar(&q.notes, "notes", false, "also show findings that have no consequence")
	a.rootFlag(cmd)
	container.add(cmd)
	a.jsonFlag(cmd)
	a.markdownFlag(cmd)
	return cmd
}

func (a *app) reportCheck(diagnoses []*diagnose.Diagnosis, verdict report.Verdict) error {
	for _, d := range diagnoses {
		fix.Choose(d, verdict.Lowest())
		fix.AskIfUnfinished(d)
	}
	return a.emitCheck(diagnoses, verdict, nil)
}

func (a *app) emitCheck(diagnoses []*diagnose.Diagnosis, verdict report.Verdict, of *image.Image) error {
	check, status := report.NewCheck(diagnoses, verdict)
	text := func(p *report.Printer) {
		if of != nil {
			// This user's home folder is not the image's.
			p.Home = ""
			p.Paragraph(imageHeading(of))
		}
		for i, d := range diagnoses {
			if i > 0 {
				p.Blank()
			}
			p.Diagnosis(d, verdict)
		}
	}
	if a.markdown {
		return a.emitMarkdown("check", status, check.Findings, nil, text)
	}
	return emit(a, status, func(report.Envelope) *report.Check {
		for _, d := range diagnoses {
			overview := inspect.Overview(d)
			overview.Libraries = inspect.Loaded(d)
			check.Checked = append(check.Checked, overview)
		}
		check.Image = of
		return check
	}, text)
}
