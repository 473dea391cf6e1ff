package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	var q questionFlags
	var verdict report.Verdict
	var container imageFlags
	var trials tryFlags
	cmd := &cobra.Command{
		Use:   "check [TARGET...]",
		Short: "Say why a GPU stack will not load, and how to fix it",
		Long: `Say why a GPU stack will not load, and how to fix it.

TARGET is an environment or project folder, a Python or Julia, a program or a
library. Without one, the active environment is checked.`,
		Example: `  culprit                                  the active environment
  culprit ~/envs/ml --import cupy,torch    these imports, in this order
  culprit --try                            really import, and work on the GPU
  culprit --gpu sm_120 --driver 570.26     would it work on that machine?
  culprit --require torch --strict         as a gate in CI
  culprit --image app.tar --gpu A100 --driver 535.104
                                           would this image work there?`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return emptyError("a TARGET")
			}
			question, err := a.question(&q, "")
			if err != nil {
				return err
			}
			if question.Source.Image, err = container.source(cmd); err != nil {
				return err
			}
			if question.Try, err = trials.options(cmd); err != nil {
				return err
			}
			verdict.Notes = q.notes
			result, err := check.Run(question, args, verdict)
			if err != nil {
				return err
			}
			defer result.Close()
			return a.emitCheck(result)
		},
	}
	q.checkFlags(cmd)
	trials.add(cmd)
	cmd.Flags().IntVar(&q.pid, "pid", 0, "check the running process `N`, with what it has loaded")
	cmd.Flags().BoolVar(&verdict.Strict, "strict", false, "exit with 1 on a warning too")
	cmd.Flags().BoolVar(&q.notes, "notes", false, "also show findings that have no consequence")
	a.rootFlag(cmd)
	container.add(cmd)
	a.jsonFlag(cmd)
	a.markdownFlag(cmd)
	return cmd
}

func (a *app) emitCheck(result *check.Result) error {
	diagnoses := result.Diagnoses
	a.spellFor(result.View, diagnoses[len(diagnoses)-1].Machine)
	document, status := report.NewCheck(diagnoses, result.Verdict)
	text := func(p *report.Printer) { p.Check(diagnoses, result.Verdict, result.View.Image) }
	if a.markdown {
		return a.emitMarkdown("check", status, document.Findings, nil, text)
	}
	return emit(a, status, func(report.Envelope) *report.Check {
		document.Describe(diagnoses, result.View.Image)
		return document
	}, text)
}
