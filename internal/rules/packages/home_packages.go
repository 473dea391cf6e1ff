package packages

import (
	"fmt"
	"slices"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
)

// HomePackages finds that packages in the home folder replace an environment's own.
var HomePackages = rule.Rule{
	Cause:  cause.HomePackages,
	Review: blameHome,
}

// stray is a distribution in the home folder, with the environment's own that it hides, or nil.
type stray struct {
	own, hidden *python.Distribution
	inContainer bool
}

func (s stray) String() string {
	if !s.inContainer {
		return fmt.Sprintf("%s %s comes from %s, and hides the environment's %s %s",
			s.own.Name, s.own.Version, s.own.Site, s.hidden.Name, s.hidden.Version)
	}
	text := fmt.Sprintf("%s %s comes from %s, which Apptainer mounts from the host", s.own.Name, s.own.Version, s.own.Site)
	if s.hidden != nil {
		text += ", and hides the image's " + string(s.hidden.Version)
	}
	return text
}

func findStrays(f *rule.Facts) (strays []stray) {
	if f.Python == nil || !slices.Contains(f.Python.Path, f.Python.UserSite()) {
		return nil
	}
	site := f.Python.UserSite()
	all := f.Python.Distributions
	inContainer := system.Container(f.Machine) == "Apptainer"
	for i, d := range all {
		if d.Site != site {
			continue
		}
		s := stray{own: d, inContainer: inContainer}
		isHidden := func(other *python.Distribution) bool { return other.Site != site && samePackage(f, d, other) }
		if at := slices.IndexFunc(all[i:], isHidden); at >= 0 {
			s.hidden = all[i+at]
		}
		// Over a system's Python, the home folder is where people are meant to install.
		if inContainer || (s.hidden != nil && f.Conda != nil) {
			strays = append(strays, s)
		}
	}
	return strays
}

// samePackage allows for a framework that has several names, as CuPy has one for each CUDA.
func samePackage(f *rule.Facts, a, b *python.Distribution) bool {
	return a.Name == b.Name || slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool {
		return s.ProvidedBy(a.Name) && s.ProvidedBy(b.Name)
	})
}

// partOf reports whether a finding is about the package.
func partOf(f *rule.Facts, found *finding.Finding, s stray) bool {
	if machine.Within(s.own.Site, found.Culprit) {
		owner := f.Owner(found.Culprit)
		return owner != nil && owner.Name == s.own.Name
	}
	breaksIt := slices.ContainsFunc(f.Outcomes, func(o *plan.Outcome) bool {
		return o.Framework.Package != nil && o.Framework.Package.Wheel == s.own && found.Fails(o.ID())
	})
	isOfPackage := func(name string) bool {
		if !machine.Within(s.own.Site, name) {
			return name == s.own.Name
		}
		owner := f.Owner(name)
		return owner != nil && owner.Name == s.own.Name
	}
	return breaksIt || slices.ContainsFunc(append([]string{found.Culprit}, found.Involves...), isOfPackage)
}

// blameHome tells each error in which a home folder's package takes part, and
// warns of a framework that is replaced without one.
func blameHome(f *rule.Facts, findings []finding.Finding) []finding.Finding {
	strays := findStrays(f)
	if strays == nil {
		return findings
	}
	leaveOut := propose.SetVariable("PYTHONNOUSERSITE", "1")
	leaveOut.Summary = "keep the home folder's packages out"
	if strays[0].inContainer {
		leaveOut.Summary += ", as `apptainer exec --env PYTHONNOUSERSITE=1` or `--no-home` does"
	}
	// If the image has no framework of its own, the home folder's are the ones that are meant.
	imageHasOwn := slices.ContainsFunc(f.Subjects, func(s *plan.Framework) bool {
		return s.Site != "" && s.Site != f.Python.UserSite() && !s.Incidental
	})
	blamed := false
	for i := range findings {
		found := &findings[i]
		at := slices.IndexFunc(strays, func(s stray) bool { return found.Severity == finding.Error && partOf(f, found, s) })
		if at < 0 {
			continue
		}
		found.Add("home", strays[at].String())
		if strays[at].hidden != nil || imageHasOwn {
			found.Remedies = slices.Insert(found.Remedies, 0, leaveOut)
			blamed = true
		}
	}
	for _, s := range strays {
		checked := slices.ContainsFunc(f.Subjects, func(subject *plan.Framework) bool {
			return subject.UsesGPU() && subject.Package != nil && subject.Package.Wheel == s.own
		})
		if blamed || !checked || s.hidden == nil || s.hidden.Version == s.own.Version {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: s.own.Site}
		found.Summary = fmt.Sprintf("programs in this container get the home folder's %s %s, and not the image's %s",
			s.own.Name, s.own.Version, s.hidden.Version)
		if !s.inContainer {
			found.Severity = finding.Note
			found.Summary = fmt.Sprintf("programs get the home folder's %s %s, and not the environment's %s",
				s.own.Name, s.own.Version, s.hidden.Version)
		}
		found.Add("home", s.String())
		found.Propose(leaveOut)
		found.Attribute(cause.HomePackages)
		findings = append(findings, found)
	}
	return findings
}
