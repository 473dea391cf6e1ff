package packages

import (
	"fmt"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/propose"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/version"
)

// PackageIncompatible finds that installed packages were not made for each other.
var PackageIncompatible = rule.Rule{
	Cause:         cause.PackageIncompatible,
	Explain:       explainIncompatible,
	ExplainImport: explainIncompatibleImport,
	Check:         checkBounds,
}

func explainIncompatible(f *rule.Facts, x *rule.Failure) *finding.Finding {
	subject := x.Framework
	if x.NoVariant {
		variable := "BNB_CUDA_VERSION"
		found := &finding.Finding{
			Culprit: subject.Name,
			Summary: fmt.Sprintf("%s has no build for torch's CUDA %s", subject, subject.Base.CUDAVersion),
		}
		found.Needs(f.DescribeNeed(x))
		if value := f.Machine.Getenv(variable); value != "" {
			found.Culprit = variable
			found.Summary = fmt.Sprintf("%s=%s asks for a build that %s does not have", variable, value, subject)
			found.Propose(propose.Edit(finding.VariableEdit{Name: variable}))
		}
		found.Propose(finding.Remedy{
			Packages: &finding.PackageChange{
				Install: []finding.Requirement{{Name: subject.Name, Spec: version.Spec(">" + subject.Version.Public())}},
			},
		})
		return found
	}
	if x.Kind == loader.MissingLibrary && x.Library() != nil && cudaDiffers(subject, 1) {
		return otherCUDA(f, subject)
	}
	return nil
}

// cudaDiffers compares the first fields of an extension's CUDA version and its base's.
func cudaDiffers(subject *plan.Framework, fields int) bool {
	if subject.Base == nil || subject.Extends == "" {
		return false
	}
	fields = min(fields, subject.CUDAVersion.Fields(), subject.Base.CUDAVersion.Fields())
	return fields > 0 && subject.CUDAVersion.Cut(fields) != subject.Base.CUDAVersion.Cut(fields)
}

func otherCUDA(f *rule.Facts, subject *plan.Framework) *finding.Finding {
	found := &finding.Finding{Culprit: subject.Name}
	found.Summary = fmt.Sprintf("%s was built for CUDA %s, and torch for CUDA %s",
		subject.Name, subject.CUDAVersion, subject.Base.CUDAVersion)
	found.Add("has", fmt.Sprintf("%s and %s", subject, subject.Base))
	found.Involves = subject.Base.PackageNames()
	propose.Matching(f, found, subject.Package, subject.Base)
	return found
}

func checkBounds(f *rule.Facts) (findings []finding.Finding) {
	for _, subject := range f.Subjects {
		if subject.Package == nil || subject.Marker == "" || f.ImportFails(subject) {
			continue
		}
		findings = slices.Concat(findings, cudaBounds(f, subject), baseBounds(f, subject), partnerBounds(f, subject))
		findings = slices.Concat(findings, clashes(f, subject), libraryBounds(f, subject))
	}
	return append(findings, checkRequirements(f)...)
}

// cudaBounds makes the comparison with PyTorch's CUDA that the extension's installed source makes.
func cudaBounds(f *rule.Facts, subject *plan.Framework) []finding.Finding {
	if subject.CUDAChecks == nil || !cudaDiffers(subject, 2) {
		return nil
	}
	found := otherCUDA(f, subject)
	made := slices.IndexFunc(subject.CUDAChecks, func(check plan.CUDACheck) bool { return subject.States(f.Inventory, check.Source) })
	switch {
	case made >= 0 && cudaDiffers(subject, subject.CUDAChecks[made].Fields):
		found.Severity = finding.Error
		found.Summary = "`import " + subject.Name + "` will fail: " + found.Summary
		found.Stages = []finding.Stage{subject.ImportID()}
	case made < 0 && cudaDiffers(subject, 1):
		found.Severity = finding.Warning
		found.Summary = "`import " + subject.Name + "` may fail: " + found.Summary
		found.Add("unproved", "other releases refuse this, but their check was not found in this one's source")
	default:
		return nil
	}
	return []finding.Finding{*found}
}

// baseBounds judges an extension that loads, but declares another PyTorch.
func baseBounds(f *rule.Facts, subject *plan.Framework) []finding.Finding {
	base := subject.Base
	if base == nil || slices.ContainsFunc(f.Outcomes, func(o *plan.Outcome) bool { return o.Framework == subject && o.Failed != nil }) {
		return nil
	}
	for _, r := range subject.Package.Requires() {
		if (r.Name != "torch" && r.Name != "pytorch") || r.Extra != "" || packaging.Allows(r.Spec, base.Version) || base.Version == "" {
			continue
		}
		found := finding.Finding{Severity: finding.Warning, Culprit: subject.Name}
		found.Summary = fmt.Sprintf("%s loads, but its operators can crash: it requires torch%s, and torch is %s",
			subject, r.Spec, base.Version.Public())
		// Patch releases keep their interface.
		if r.Spec.Lowest().Cut(2) == base.Version.Cut(2) {
			found.Severity = finding.Note
			found.Summary = fmt.Sprintf("%s requires torch%s, and torch is %s", subject, r.Spec, base.Version.Public())
		}
		propose.Matching(f, &found, subject.Package, base)
		return []finding.Finding{found}
	}
	return nil
}

// partnerBounds covers JAX, which checks its own parts when it is imported.
func partnerBounds(f *rule.Facts, subject *plan.Framework) (findings []finding.Finding) {
	for _, partner := range subject.Partners(f.Inventory) {
		spec := boundsOfPartner(subject, partner)
		if spec.Allows(releaseNumbers(subject.Version)) {
			continue
		}
		found := finding.Finding{Severity: finding.Error, Culprit: partner.Name, Root: subject.Name}
		found.Needs(fmt.Sprintf("%s%s, for %s %s", subject.Package.Name, spec, partner.Name, partner.Version))
		var effect string
		switch {
		case partner.Name == subject.Name:
			effect = "`import " + subject.Name + "` will fail"
			found.Stages = []finding.Stage{subject.ImportID()}
			rule.RestsOnPlan(&found, subject.Plan, partner.Version)
		case strings.HasSuffix(partner.Name, "-plugin") && subject.States(f.Inventory, subject.PlugInCheck...):
			effect = subject.Title + " will lack its GPU kernels, such as those of linear algebra"
		default:
			// Nothing compares these releases, and near ones often work together.
			effect = subject.Title + " may fail on the GPU"
			found.Severity = finding.Warning
		}
		found.Summary = fmt.Sprintf("%s: %s %s does not go with %s %s",
			effect, partner.Name, partner.Version, subject.Package.Name, subject.Version)
		found.Propose(wholeSet(f, subject))
		// The plug-in's release is known to exist, and a new JAX may have none for this CUDA.
		if partner.Name != subject.Name {
			found.Propose(setOfRelease(subject, partner.Version))
		}
		findings = append(findings, found)
	}
	for _, name := range subject.AbsentPartners(f.Inventory) {
		found := finding.Finding{Severity: finding.Error, Culprit: name, Root: subject.Name}
		found.Summary = fmt.Sprintf("%s will fall back to the CPU: half of its CUDA plug-in, %s, is not installed", subject.Title, name)
		rule.RestsOnPlan(&found, subject.Plan, subject.Version)
		found.Propose(wholeSet(f, subject))
		findings = append(findings, found)
	}
	return findings
}

// boundsOfPartner returns the releases of the framework that one of its other parts goes with.
func boundsOfPartner(subject *plan.Framework, partner *python.Distribution) version.Spec {
	if partner.Name != subject.Name {
		return version.Spec("==" + releaseNumbers(partner.Version))
	}
	for _, r := range partner.Requirements() {
		if r.Name == subject.Package.Name && r.Extra == "" {
			return r.Spec
		}
	}
	// Early releases declare nothing, and still refuse a library newer than themselves.
	return version.Spec("<=" + releaseNumbers(partner.Version))
}

// releaseNumbers drops a version's labels, as JAX does before it compares.
func releaseNumbers(v version.Version) version.Version { return v.Cut(v.Fields()) }

// wholeSet installs the parts that go with the release of JAX's front package.
func wholeSet(f *rule.Facts, subject *plan.Framework) finding.Remedy {
	if front := f.Python.Distribution(subject.Name); front != nil {
		return setOfRelease(subject, front.Version)
	}
	return setOfRelease(subject, subject.Version)
}

func setOfRelease(subject *plan.Framework, release version.Version) finding.Remedy {
	wheel := subject.Name
	if subject.UsesGPU() {
		wheel += fmt.Sprintf("[cuda%d]", subject.CUDAVersion.Major())
	}
	return finding.Remedy{Packages: &finding.PackageChange{Install: []finding.Requirement{finding.Pin(wheel, release)}}}
}

func clashes(f *rule.Facts, subject *plan.Framework) (findings []finding.Finding) {
	for _, clash := range subject.Clashes {
		if d := f.Python.Distribution(clash.Package); d != nil && clash.Versions.Allows(subject.Version) && !clash.Needs.Allows(d.Version) {
			found := finding.Finding{Severity: finding.Warning, Culprit: d.Name}
			found.Summary = fmt.Sprintf("%s will fail: %s was built before %s %s", clash.Action, subject, d.Name, d.Version.Cut(1))
			found.Propose(propose.Hold(f, d.Name, clash.Needs))
			findings = append(findings, found)
		}
	}
	return findings
}

// libraryBounds notes NVIDIA wheels outside their declared bounds. Where that
// matters, a failed load or the cuDNN check has said so.
func libraryBounds(f *rule.Facts, subject *plan.Framework) (findings []finding.Finding) {
	if subject.Package.Wheel == nil {
		return nil
	}
	for _, r := range subject.Package.Requires() {
		if d := f.Python.Distribution(r.Name); d != nil && strings.HasPrefix(r.Name, "nvidia-") && !packaging.Allows(r.Spec, d.Version) {
			found := finding.Finding{
				Severity: finding.Note,
				Culprit:  r.Name,
				Summary:  fmt.Sprintf("%s declares %s%s, and %s is installed", subject, r.Name, r.Spec, d.Version),
			}
			found.Propose(finding.Remedy{Packages: &finding.PackageChange{Install: []finding.Requirement{{Name: r.Name, Spec: r.Spec}}}})
			findings = append(findings, found)
		}
	}
	return findings
}
