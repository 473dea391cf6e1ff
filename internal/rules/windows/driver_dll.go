package windows

import (
	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/rules/rule"
)

// NoDriverDLL finds a GPU without NVIDIA's driver.
var NoDriverDLL = rule.Rule{Cause: cause.DriverMissing, Applies: rule.OnWindows, Check: checkDriverDLL}

func checkDriverDLL(f *rule.Facts) []finding.Finding {
	driver := windows.Dir(f.Machine) + "/System32/" + nvidia.DriverDLL
	if !f.LocalGPU() || windows.Dir(f.Machine) == "" || f.Machine.Exists(driver) {
		return nil
	}
	found := finding.Finding{
		Severity: finding.Error,
		Culprit:  nvidia.DriverDLL,
		Summary:  "CUDA will not start (error 35): NVIDIA's driver is not installed",
	}
	found.Add("gpu", f.GPU().Devices[0].String())
	found.Add("lacks", driver)
	found.Advise("install NVIDIA's driver for this GPU")
	return []finding.Finding{found}
}
