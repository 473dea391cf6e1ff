package fix

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// Each rule proposes for its own finding alone. A user runs all the commands that are printed, so here they are made to agree:
// each changes something, none breaks a requirement that is met, and none takes back what another does.

// agreement holds the changes of packages that are to be printed first, at most one for each finding.
type agreement struct {
	d      *diagnose.Diagnosis
	chosen []choice
}

type choice struct {
	found  *finding.Finding
	remedy finding.Remedy
}

// agree lets the findings choose in turn. What the machine demands comes before what is merely broken, and a build comes last.
func agree(d *diagnose.Diagnosis) *agreement {
	var candidates []choice
	for i := range d.Findings {
		found := &d.Findings[i]
		proposals := slices.DeleteFunc(slices.Clone(found.Remedies), func(r finding.Remedy) bool { return !changesPackages(r) })
		for _, proposal := range append(proposals, asPinned(d, found)...) {
			if canBeRun(d, proposal) {
				candidates = append(candidates, choice{found, proposal})
			}
		}
	}
	rank := func(c choice) int {
		switch {
		case c.remedy.Packages.FromSource:
			return 2
		case c.found.Cause.Is(cause.DecidedByDriver) || c.found.Cause.Is(cause.DecidedByGPU) || c.found.Cause == cause.CPUOnlyBuild:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(candidates, func(a, b choice) int {
		return cmp.Or(a.found.Severity.Rank()-b.found.Severity.Rank(), rank(a)-rank(b))
	})
	a := &agreement{d: d}
	for _, candidate := range candidates {
		if a.choiceOf(candidate.found) == nil && a.rival(candidate) == nil {
			a.chosen = append(a.chosen, candidate)
		}
	}
	return a
}

func changesPackages(r finding.Remedy) bool { return r.Packages != nil && !r.Packages.Julia }

// canBeRun reports whether a change of packages, taken alone, changes something and breaks nothing.
func canBeRun(d *diagnose.Diagnosis, r finding.Remedy) bool {
	return r.Breaks == nil && impossible(r.Packages) == "" && !isIdle(d.Inventory, r.Packages)
}

// impossible returns a package for which a change has bounds that contradict each other, or "".
func impossible(change *finding.PackageChange) string {
	for _, r := range change.Install {
		if !version.Overlap(r.Spec, r.Spec) {
			return r.Package()
		}
	}
	return ""
}

// asPinned proposes to give a wheel what it requires, where a remedy is barred by that wheel and a package at fault has strayed from it.
func asPinned(d *diagnose.Diagnosis, found *finding.Finding) (proposals []finding.Remedy) {
	for _, barred := range found.Remedies {
		for _, bound := range barred.Breaks {
			for _, r := range d.Python.Distribution(bound.By).Needs() {
				installed := d.Python.Distribution(r.Name)
				if installed != nil && slices.Contains(found.Involves, r.Name) && !packaging.Allows(r.Spec, installed.Version) {
					both := []finding.Requirement{finding.Pin(bound.By, bound.ByVersion), {Name: r.Name, Spec: r.Spec}}
					summary := "install the " + r.Name + " that " + bound.By + " requires"
					proposals = append(proposals, finding.Remedy{Summary: summary, Packages: &finding.PackageChange{Install: both}})
				}
			}
		}
	}
	return proposals
}

func (a *agreement) choiceOf(found *finding.Finding) *choice {
	if i := slices.IndexFunc(a.chosen, func(c choice) bool { return c.found == found }); i >= 0 {
		return &a.chosen[i]
	}
	return nil
}

// rival returns another finding's choice that wants other releases of some package, or nil.
func (a *agreement) rival(candidate choice) *choice {
	wanted := a.releasesAfter(candidate)
	for i, other := range a.chosen {
		for name, spec := range a.releasesAfter(other) {
			if own, ok := wanted[name]; ok && other.found != candidate.found && !version.Overlap(own, spec) {
				return &a.chosen[i]
			}
		}
	}
	return nil
}

// noRelease is met by nothing. It stands for a package that is removed.
const noRelease version.Spec = "<0"

// releasesAfter says which releases of which packages a choice counts on. A build counts on what it is built against.
func (a *agreement) releasesAfter(c choice) map[string]version.Spec {
	change := c.remedy.Packages
	releases := map[string]version.Spec{}
	installed := remedy.InstalledIn(a.d.Inventory, change)
	for _, name := range c.found.Involves {
		if release := installed(name); release != "" && (change.FromSource || change.Reinstall) {
			releases[name] = finding.Pin(name, release).Spec
		}
	}
	for _, name := range change.Remove {
		releases[name] = noRelease
	}
	for _, r := range change.Install {
		releases[r.Package()] = r.Spec
	}
	return releases
}

// moving returns a package of a finding's that another finding's choice replaces, and that choice.
func (a *agreement) moving(found *finding.Finding) (string, *choice) {
	for i, other := range a.chosen {
		installed := remedy.InstalledIn(a.d.Inventory, other.remedy.Packages)
		releases := a.releasesAfter(other)
		for _, name := range append([]string{found.Culprit}, found.Involves...) {
			if spec, named := releases[name]; named && installed(name) != "" && !packaging.Allows(spec, installed(name)) {
				return name, &a.chosen[i]
			}
		}
	}
	return "", nil
}

// remedies returns a finding's remedies as they are to be printed.
func (a *agreement) remedies(found *finding.Finding) (printed []finding.Remedy) {
	placed := false
	for _, proposal := range found.Remedies {
		switch own := a.choiceOf(found); {
		case !changesPackages(proposal):
			printed = append(printed, proposal)
			continue
		case !placed && own != nil:
			printed = append(printed, own.remedy)
		case !placed:
			printed = append(printed, a.substitute(found, proposal))
		case own != nil && proposal.Packages != own.remedy.Packages && a.isSound(choice{found, proposal}):
			printed = append(printed, proposal)
		}
		placed = true
	}
	return printed
}

func (a *agreement) isSound(c choice) bool {
	return canBeRun(a.d, c.remedy) && a.rival(c) == nil
}

// substitute returns what to print for a finding none of whose changes of packages will do.
func (a *agreement) substitute(found *finding.Finding, proposal finding.Remedy) finding.Remedy {
	if name, other := a.moving(found); other != nil {
		shared := other.remedy
		shared.Caveat = "that changes " + name + " for another finding too, so check again afterwards"
		return shared
	}
	change := proposal.Packages
	goal := cmp.Or(proposal.Summary, remedy.DescribePackages("", change, remedy.InstalledIn(a.d.Inventory, change)))
	var summary string
	switch rival := a.rival(choice{found, proposal}); {
	case impossible(change) != "":
		summary = "move one of the packages that require " + impossible(change) + ", since no release of it suits them all"
	case proposal.Breaks != nil:
		var holders []string
		for _, bound := range proposal.Breaks {
			if !slices.Contains(holders, bound.By) {
				holders = append(holders, bound.By)
			}
		}
		summary = fmt.Sprintf("%s, and move %s to suit, since %s", goal, rule.List(holders), proposal.Breaks[0])
	case rival != nil:
		summary = fmt.Sprintf("find a set of releases that mends both this and %s, whose fix pulls the other way", rival.found.Cause)
	default:
		summary = fmt.Sprintf("move %s, or what needs it, to a release that fits; the declared bounds do not say which",
			rule.List(change.Names()))
	}
	return finding.Remedy{Summary: summary, Searchable: true}
}
