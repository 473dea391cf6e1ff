package experiment

import (
	"fmt"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/trial"
)

func describeLimit(limit trial.Limit) string {
	return fmt.Sprintf("the limit on %s, `ulimit %s %s`", limit.What, limit.Option, limit.Now)
}

// blameFixedLimits adds the limits that no trial could be spared to a finding that names no cause. A severe one becomes its cause.
func blameFixedLimits(found *finding.Finding) {
	for _, limit := range trial.UnusualLimits() {
		switch {
		case !limit.Fixed:
		case !limit.Severe || found.Cause == cause.HarmfulSetting:
			found.Add("suspect", describeLimit(limit)+", which this process may not raise")
		default:
			*found = finding.Finding{
				Cause:    cause.HarmfulSetting,
				Culprit:  "ulimit " + limit.Option,
				Summary:  "the likely cause is " + describeLimit(limit),
				Evidence: found.Evidence,
			}
			found.Add("limit", "is a hard one, so nothing could be tried without it")
			found.Advise("start again from a shell or a job without that limit, or have it raised", shell.Run(limit.Command()...))
		}
	}
}
