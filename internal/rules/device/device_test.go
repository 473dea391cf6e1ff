package device_test

import (
	"testing"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/rules/device"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/ruletest"
)

// withProgram writes /app/main, which is built for CUDA 12 and has one image of GPU code.
func withProgram(t *testing.T, code object.GPUImage) *ruletest.System {
	s := ruletest.New(t)
	s.Library("/usr/lib64/libcudart.so.12", elftest.File{})
	s.Program("/app/main", elftest.File{Needed: []string{"libcudart.so.12"}, GPUCode: [][]object.GPUImage{{code}}})
	return s
}

func TestCodeIsJudgedByTheGPUAndItsDriver(t *testing.T) {
	for name, c := range map[string]struct {
		code   object.GPUImage
		driver string
		want   []cause.ID
	}{
		"machine code for the GPU": {object.GPUImage{Capability: 80}, "535.104.05", nil},
		"PTX for an older GPU":     {object.GPUImage{Capability: 70, PTX: "8.0"}, "535.104.05", nil},
		"code for a newer GPU":     {object.GPUImage{Capability: 90}, "535.104.05", []cause.ID{cause.ArchUnsupported}},
		"PTX after the driver":     {object.GPUImage{Capability: 80, PTX: "8.7"}, "535.104.05", []cause.ID{cause.PTXUnsupported}},
		"zstd before 550":          {object.GPUImage{Capability: 80, Zstd: true}, "535.104.05", []cause.ID{cause.DriverOld}},
		"a driver for CUDA 11":     {object.GPUImage{Capability: 80}, "470.82.01", []cause.ID{cause.DriverOld}},
	} {
		t.Run(name, func(t *testing.T) {
			s := withProgram(t, c.code)
			s.GPU(c.driver)
			ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), c.want...)
		})
	}
}

func TestVisibleDevicesMustLeaveAGPU(t *testing.T) {
	s := withProgram(t, object.GPUImage{Capability: 80})
	s.GPU("535.104.05")
	s.Env["CUDA_VISIBLE_DEVICES"] = "0"
	ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}))
	for _, value := range []string{"", "1", "all"} {
		s.Env["CUDA_VISIBLE_DEVICES"] = value
		ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), cause.DeviceHidden)
	}
}

func TestADriverLibraryOfAnotherReleaseIsShadowingTheRightOne(t *testing.T) {
	s := withProgram(t, object.GPUImage{Capability: 80})
	s.GPU("535.104.05")
	s.Library("/old/libcuda.so.525.60.13", elftest.File{Soname: "libcuda.so.1"})
	s.Env["LD_PRELOAD"] = "/old/libcuda.so.525.60.13"
	ruletest.Errors(t, s.Diagnose("/app/main", diagnose.Options{}), cause.LibraryShadowed)
}

func TestAnImageIsAskedForWhatItsHostLeavesOpen(t *testing.T) {
	s := withProgram(t, object.GPUImage{Capability: 80})
	for want, host := range []gpu.WhatIf{
		{Image: true, Driver: "535.104.05", Target: "sm_80"},
		{Image: true, Driver: "535.104.05"},
		{Image: true},
	} {
		d := s.Diagnose("/app/main", diagnose.Options{WhatIf: host})
		if questions := device.NoDevice.Ask(d.Facts); len(questions) != want {
			t.Errorf("for %+v it asks %v, want %d questions", host, questions, want)
		}
	}
}
