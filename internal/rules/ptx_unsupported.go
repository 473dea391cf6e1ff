package rules

import (
	"fmt"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/version"
)

var ptxUnsupported = Rule{
	Cause: "ptx-unsupported",
	Title: "the only code for this GPU is PTX that the driver is too old to compile",
	Help: `An older driver runs a newer toolkit's machine code, within a CUDA major, but it cannot compile that toolkit's PTX. Where PTX is all that fits the GPU, the first kernel fails with "the provided PTX was compiled with an unsupported toolchain" (error 222). Numba makes PTX at run time, so its toolkit must be no newer than the driver.

The fix is a newer driver, an older compiler, or machine code for this GPU.`,
	Avoid: "installing a newer toolkit, which makes newer PTX still",
	check: checkPTX,
}

func checkPTX(f *Facts) (findings []finding.Finding) {
	if f.unknownToDriver() != nil {
		return nil
	}
	driver := f.DriverVersion()
	level, beyond := nvidia.DriverLevel(driver)
	tooNew := func(subject *plan.Framework, ptx version.Version) *finding.Finding {
		found := &finding.Finding{Severity: severityFor(subject, finding.Error), Culprit: subject.Name}
		found.Summary = fmt.Sprintf("GPU work in %s will fail (error 222): its PTX is version %s, and the driver compiles up to %s", subject.Title, ptx, level.PTX)
		if f.GPU().IsJetson() {
			found.Add("has", f.nameDriver(driver))
		} else {
			found.Add("has", fmt.Sprintf("driver %s, of CUDA %s", driver, level.CUDA))
		}
		if toolkit, known := nvidia.ToolkitForPTX(ptx); known {
			found.Advise(f.updateDriver(toolkit.Driver))
		}
		return found
	}
	for _, gap := range f.uncoveredCode() {
		// A driver of an older major is the larger fault, and is reported by itself.
		if gap.obstacle.kind != newPTX || f.belowFloor(gap.subject) {
			continue
		}
		found := tooNew(gap.subject, gap.obstacle.ptx)
		found.Severity = gap.limit(found.Severity)
		found.Root = gap.subject.RootName()
		found.Add("code", f.describeCode(gap)+"; no machine code for "+gap.device.Capability.String())
		found.Advise(fmt.Sprintf("or use a build with machine code for %s, or one made with CUDA %s", gap.device.Capability, level.CUDA))
		findings = append(findings, *found)
	}
	for _, subject := range f.cudaSubjects() {
		if subject.EmitsPTX == nil || !subject.EmitsPTX.Allows(subject.Version) || driver == "" || beyond {
			continue
		}
		for _, root := range []string{f.Prefix, f.Machine.Getenv("CUDA_HOME"), f.Machine.Getenv("CUDA_PATH"), "/usr/local/cuda"} {
			toolkit, _ := nvidia.OpenToolkit(f.Machine, root)
			if root == "" || f.Machine.Glob(root, "nvvm/lib64/libnvvm.so*") == nil {
				continue
			}
			if pkg := f.Conda.Package("cuda-nvvm-impl", "cuda-nvcc-impl"); pkg != nil && root == f.Prefix {
				toolkit.Version = pkg.Version
			}
			if made, known := nvidia.ToolkitFor(toolkit.Version); toolkit.Version != "" && known && level.PTX.Before(made.PTX) {
				found := tooNew(subject, made.PTX)
				found.Culprit = root
				found.Add("compiler", fmt.Sprintf("NVVM of CUDA %s, in %s", toolkit.Version.Cut(2), root))
				restsOnPlan(found, subject.Plan, subject.Version)
				found.Advise(fmt.Sprintf("or point CUDA_HOME at a toolkit no newer than %s", level.CUDA))
				findings = append(findings, *found)
			}
			break
		}
	}
	return findings
}
