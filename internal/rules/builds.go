package rules

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

// proposeBuilds proposes the nearest builds of a framework that suit the driver
// and the GPUs. A non-zero cudaMajor keeps to the libraries that are installed.
func (f *Facts) proposeBuilds(found *finding.Finding, subject *plan.Framework, cudaMajor int) {
	if f.Julia != nil {
		f.proposeRuntime(found)
		return
	}
	if subject.Extends != "" && subject.Base != nil {
		subject = subject.Base
	}
	if subject.Package == nil {
		return
	}
	if f.GPU().IsJetson() {
		found.Advise("use a build of " + subject.Title + " that was made for this release of JetPack")
		return
	}
	needs := solve.Needs{Driver: f.DriverVersion(), GPUs: gpu.Capabilities(f.VisibleGPUs()), Python: f.Python.Version, CUDAMajor: cudaMajor, Windows: f.OnWindows()}
	if subject.Elsewhere != "" {
		defer found.Advise(subject.Elsewhere)
		if solve.Builds(subject.Name, subject.Version, solve.Needs{Python: needs.Python, Windows: true}) == nil {
			return
		}
	}
	if cudaMajor == 0 && (needs.Driver == "" || needs.GPUs == nil) {
		found.Advise("the right build depends on the driver and GPU where it will run: ask again with both, which this prints there",
			"nvidia-smi --query-gpu=driver_version,compute_cap --format=csv", "culprit fix --driver DRIVER_VERSION --gpu COMPUTE_CAP")
		return
	}
	builds := slices.DeleteFunc(solve.Builds(subject.Name, subject.Version, needs), func(b solve.Build) bool {
		return subject.HasCUDA && b.Version == subject.Version.Public() && b.CUDA.StartsWith(subject.CUDAVersion)
	})
	for i, build := range builds {
		// The nearest may be on another index; then the nearest on PyPI is worth a line too.
		if i == 0 || build.Index == "" {
			found.Propose(finding.Remedy{Summary: "switch to " + build.String(), Packages: f.switchTo(subject, build)})
		}
		if build.Index == "" || subject.Package.Manager == inventory.Conda {
			return
		}
	}
}

// switchTo replaces a framework, and its extensions with it.
func (f *Facts) switchTo(subject *plan.Framework, build solve.Build) *finding.PackageChange {
	if subject.Package.Manager == inventory.Conda {
		name := subject.Conda[len(subject.Conda)-1]
		return &finding.PackageChange{Conda: true, Index: "conda-forge", Install: []finding.Requirement{
			{Name: name, Spec: version.Spec("==" + build.Version.Cut(2) + ".*"), Build: map[bool]string{true: "*cuda*"}[name != "cupy"]},
			{Name: "cuda-version", Spec: version.Spec("==" + build.CUDA.Cut(1) + ".*")},
		}}
	}
	change := &finding.PackageChange{Index: build.Index, Install: []finding.Requirement{build.Requirement()}}
	// Installing over the top would leave two owners of the files, or do nothing
	// because the version already matches.
	name, _, _ := strings.Cut(build.Wheel, "[")
	if subject.Name != "jax" && (name != subject.Package.Name || build.Version == subject.Version.Public()) {
		change.Remove = []string{subject.Package.Name}
	}
	for _, partner := range subject.Partners(f.Inventory) {
		if strings.Contains(partner.Name, "cuda") {
			change.Remove = append(change.Remove, partner.Name)
		}
	}
	for _, extension := range f.Theatre.Frameworks {
		if release := build.With[extension.Name]; release != "" && extension.Package != nil {
			change.Remove = append(change.Remove, extension.Package.Name)
			change.Install = append(change.Install, finding.Pin(extension.Name, release))
		}
	}
	return change
}

// proposeMatching proposes the build of an extension for the installed torch.
func (f *Facts) proposeMatching(found *finding.Finding, pkg *inventory.Package, base *plan.Framework) {
	if pkg == nil || base == nil || base.Package == nil {
		return
	}
	pinned := finding.Pin(base.Package.Name, base.Version)
	if pkg.Manager == inventory.Conda && base.Package.Manager == inventory.Conda {
		pinned.Build = base.Package.Build
		found.Propose(finding.Remedy{
			Summary:  "let conda choose the " + pkg.Name + " that goes with " + base.String(),
			Packages: &finding.PackageChange{Conda: true, Index: base.Package.Channel, Remove: []string{pkg.Name}, Install: []finding.Requirement{pinned, {Name: pkg.Name}}},
		})
		return
	}
	release := solve.TorchRelease(base.Version)
	if release != nil && release.With[pkg.Name] != "" && base.Package.Manager == inventory.Wheel {
		change := &finding.PackageChange{Reinstall: true, Install: []finding.Requirement{finding.Pin(pkg.Name, release.With[pkg.Name])}}
		// Another release may need other packages, and holding torch keeps those from replacing it.
		if pkg.Version.Public() != release.With[pkg.Name] {
			change.Reinstall = false
			change.Install = append(change.Install, pinned)
		}
		if !base.HasCUDA {
			change.Index = solve.IndexOf(base.Name, "+cpu")
		} else if base.CUDAVersion != release.CUDA || f.OnWindows() {
			change.Index = solve.TorchIndex(base.CUDAVersion)
		}
		found.Propose(finding.Remedy{Summary: "install the " + pkg.Name + " that was built for " + base.String(), Packages: change})
		return
	}
	// Changing torch suits a package that pins it, such as vLLM.
	for _, r := range pkg.Requires() {
		if exact := r.Spec.Exact(); r.Name == base.Package.Name && exact != "" && !r.Spec.Allows(base.Version) {
			found.Propose(finding.Remedy{
				Summary:  "install the " + base.Name + " that " + pkg.Name + " was built for",
				Packages: &finding.PackageChange{Install: []finding.Requirement{finding.Pin(pkg.Name, pkg.Version), finding.Pin(r.Name, exact)}},
			})
			return
		}
	}
	found.Propose(finding.Remedy{
		Summary:  "rebuild " + pkg.Name + " against " + base.String(),
		Packages: &finding.PackageChange{Reinstall: true, FromSource: true, Install: []finding.Requirement{finding.Pin(pkg.Name, pkg.Version.Public())}},
	})
}
