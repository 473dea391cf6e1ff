package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

const labelUnproved = "unproved"

// restsOnPlan marks a finding that follows from what a plan says of a framework, and not from
// the installed files. For a release that the plan does not cover, it is at most a warning.
func restsOnPlan(found *finding.Finding, p *plan.Plan, release version.Version) {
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
	found.Add(labelUnproved, known+"; "+installed+" may differ")
}

// weighFailure applies restsOnPlan to the failed loads that another release could be spared.
func (f *Facts) weighFailure(x *failure, found *finding.Finding) {
	subject := cmp.Or(x.Blocker, x.Framework)
	if !subject.Covers(subject.Version) && f.dependsOnRelease(x) {
		restsOnPlan(found, subject.Plan, subject.Version)
	}
}

// dependsOnRelease is false for what the files prove: that one of the framework's own is damaged or
// lost, or links to what nothing here supplies. Nor can any release do without the driver.
func (f *Facts) dependsOnRelease(x *failure) bool {
	switch {
	case x.library() != nil && x.library().Driver:
		return false
	case x.ByName:
		return true
	case x.Kind != loader.MissingLibrary:
		return false
	case strings.Contains(x.Name, "/"):
		// A file that no record lists may never have been part of this release.
		recorded, _ := f.RecordedOwner(x.wanted)
		return recorded == nil && f.Machine.Readlink(x.Name) == ""
	}
	// A release may have learnt to preload NVIDIA's wheels.
	return x.library() != nil && slices.ContainsFunc(x.fits(), f.Holds)
}
