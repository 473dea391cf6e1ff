package rule

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

// RestsOnPlan marks a finding that follows from what a plan says of a framework, and not from
// the installed files. For a release that the plan does not cover, it is at most a warning.
func RestsOnPlan(found *finding.Finding, p *plan.Plan, release version.Version) {
	// A general plan says nothing that a release could change.
	if p.Marker == "" || p.Covers(release) || found.Severity != finding.Error {
		return
	}
	found.Severity = finding.Warning
	installed := "release " + string(release.Public())
	if release == "" {
		installed = "this copy, of unknown release,"
	}
	known := "culprit has compared this rule with no release of " + p.Title
	if p.Seen.From != "" {
		known = fmt.Sprintf("culprit knows this of %s %s to %s", p.Title, p.Seen.From, p.Seen.To)
	}
	found.Add("unproved", known+"; "+installed+" may differ")
}
