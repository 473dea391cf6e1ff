package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/rules"
)

func (a *app) causesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "causes [NAME]",
		Short: "List the causes, or show the manual page of one",
		Args:  operands(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			var causes []report.Cause
			for _, rule := range rules.All() {
				if len(args) == 0 || strings.EqualFold(string(rule.Cause), args[0]) {
					causes = append(causes, report.Cause{Cause: rule.Cause, Title: rule.Title, Help: rule.Help, Avoid: rule.Avoid})
				}
			}
			if causes == nil {
				return unknownCause(args[0])
			}
			slices.SortFunc(causes, func(a, b report.Cause) int { return cmp.Compare(a.Cause, b.Cause) })
			return emit(a, report.Healthy, func(e report.Envelope) report.Causes { return report.Causes{Envelope: e, Causes: causes} },
				func(p *report.Printer) { p.Causes(causes) })
		},
	}
	a.jsonFlag(cmd)
	return cmd
}
