package device

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/rules/rule"
)

// askAboutDriver lists what decides whether the driver is new enough, and is not known.
func askAboutDriver(f *rule.Facts) []finding.Question {
	return slices.Concat(askForVersion(f), gpuCode.Of(f).questions, askAboutCompat(f), askAboutRequirements(f))
}

// setsFloor reports whether the driver has to be as new as a subject's own CUDA.
func setsFloor(subject *plan.Framework) bool {
	return subject.CUDAVersion != "" && subject.Extends == "" && (subject.Wanted || !subject.Incidental)
}

func askForVersion(f *rule.Facts) (questions []finding.Question) {
	if !f.LocalGPU() || f.GPU().Platform == nvidia.Native || f.DriverVersion() != "" {
		return nil
	}
	for _, subject := range f.GPUSubjects() {
		if setsFloor(subject) {
			major := string(subject.CUDAVersion.Cut(1))
			question := finding.Ask("whether the driver is new enough for CUDA "+major, "give --driver the version that `nvidia-smi` shows")
			questions = append(questions, question.About(finding.DriverFit, major))
		}
	}
	return questions
}

func askAboutCompat(f *rule.Facts) []finding.Question {
	if f.LocalGPU() {
		return nil
	}
	for _, used := range f.RealDrivers() {
		device := f.GPU().Devices[0]
		works := f.ForwardCompatibility(used.Module, f.Release(used.Module.Path)) == rule.CompatWorks
		if works && device.Capability != 0 && device.AllowsCompat() == machine.Undetermined {
			what := "whether that GPU allows " + whoseOwn(f) + " compat libcuda, as data-centre GPUs do and GeForce cards do not"
			return []finding.Question{finding.Ask(what, "give --gpu the GPU's name, such as L4 or RTX4090")}
		}
	}
	return nil
}

// askAboutRequirements covers an image's conditions, up to the first that refuses the container anyway.
func askAboutRequirements(f *rule.Facts) (questions []finding.Question) {
	host := f.GPU().Supposed
	if !f.InImage() || host.Driver == "" || host.Target == "" {
		return nil
	}
	requirements := nvidia.Requirements(f.Machine)
	for _, variable := range slices.Sorted(maps.Keys(requirements)) {
		switch met, _ := nvidia.Meets(host, requirements[variable]); met { // A malformed one is not met.
		case machine.Absent:
			return questions
		case machine.Undetermined:
			questions = append(questions, finding.Ask("whether that host meets "+variable, settleRequirement(host, requirements[variable])))
		}
	}
	return questions
}

// settleRequirement names the one thing that a requirement still depends on.
func settleRequirement(host gpu.WhatIf, requirement string) string {
	const skip = "`--env NVIDIA_DISABLE_REQUIRE=1` checks the rest"
	var accepted, refused []string
	for _, brand := range nvidia.SupposedDevice(host).Brands() {
		switch met, _ := nvidia.MeetsAs(host, brand, requirement); met { // A malformed one is not undetermined.
		case machine.Present:
			accepted = append(accepted, brand)
		case machine.Absent:
			refused = append(refused, brand)
		}
	}
	switch _, beyond := nvidia.DriverLevel(host.Driver); {
	case accepted != nil && refused != nil && host.Model == "":
		return "give --gpu the GPU's name, such as L4 or RTX4090, since its brand decides"
	case accepted != nil && refused != nil:
		return fmt.Sprintf("it does if `nvidia-smi -q` there gives the Product Brand as %s, and not if as %s; add "+
			"brand=%s to the variable with the same drivers, or %s",
			strings.Join(accepted, " or "), strings.Join(refused, " or "), strings.Join(refused, " and brand="), skip)
	case beyond:
		return "compare it with the CUDA version that `nvidia-smi` shows there, since that driver is newer than culprit's tables; " + skip
	}
	return "give --driver the whole version, as `nvidia-smi` shows it; " + skip
}
