package rules

import (
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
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
	needs := solve.Needs{Driver: f.DriverVersion(), GPUs: nvidia.Capabilities(f.VisibleGPUs()), Python: f.Python.Version, CUDAMajor: cudaMajor, Windows: f.OnWindows()}
	if subject.Elsewhere != "" {
		defer found.Advise(subject.Elsewhere)
		if solve.Builds(subject.Name, subject.Version, solve.Needs{Python: needs.Python, Windows: true}) == nil {
			return
		}
	}
	if cudaMajor == 0 && (needs.Driver == "" || needs.GPUs == nil) {
		found.Advise("the right build depends on the driver and GPU where it will run: ask again with both, which this prints there",
			shell.Run("nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv"),
			shell.Run("culprit", "fix", "--driver", "DRIVER_VERSION", "--gpu", "COMPUTE_CAP"))
		return
	}
	found.Propose(remedy.SwitchBuild(f.installed(subject), needs)...)
}

// installed describes a framework that has a package, for package remedy.
func (f *Facts) installed(subject *plan.Framework) remedy.Framework {
	described := remedy.Framework{
		Name:    subject.Name,
		Title:   subject.String(),
		Version: subject.Version,
		HasCUDA: subject.HasCUDA,
		CUDA:    subject.CUDAVersion,
		Package: *subject.Package,
	}
	for _, partner := range subject.Partners(f.Inventory) {
		described.Partners = append(described.Partners, partner.Name)
	}
	for _, other := range f.Theatre.Frameworks {
		if other.Package != nil {
			described.Extensions = append(described.Extensions, remedy.Extension{Name: other.Name, Package: other.Package.Name})
		}
	}
	return described
}

// proposeMatching proposes the build of an extension for the installed torch.
func (f *Facts) proposeMatching(found *finding.Finding, pkg *inventory.Package, base *plan.Framework) {
	if pkg != nil && base != nil && base.Package != nil {
		found.Propose(remedy.MatchExtension(*pkg, f.installed(base), f.OnWindows()))
	}
}
