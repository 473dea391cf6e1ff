package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/command/compare"
	"github.com/culprit/culprit/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B...",
		Short: "Say why it works on one machine or environment and not on another",
		Long: `Say why it works on one machine or environment and not on another.

Each argument is a snapshot, a folder of snapshots, or a TARGET as for check.
Many are sorted into groups of like ones, and each is compared with the largest.
The exit status is 1 if there is a difference that can change what loads.`,
		Example: `  culprit diff laptop.json.gz cluster.json.gz
  culprit diff ~/envs/old ~/envs/new
  culprit diff nodes/`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") {
				return emptyError("an argument")
			}
			names := compare.ExpandFolders(args)
			if len(names) < 2 {
				return misuse(cmd, "name two things to compare, or a folder with several snapshots")
			}
			result, err := compare.Run(names)
			if err != nil {
				return err
			}
			return emit(a, report.DiffStatus(result),
				func(e report.Envelope) report.Diff { return report.Diff{Envelope: e, Result: result} },
				func(p *report.Printer) { p.Diff(result) })
		},
	}
	a.jsonFlag(cmd)
	return cmd
}
