package report

import (
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/solve"
)

// JuliaGPUNotes says what a set of Julia packages still needs to use the GPU, and how the driver and GPU bore on it.
func JuliaGPUNotes(q solve.Julia, answer *solve.Answer, lacks []solve.Lack) (notes []string) {
	for _, lack := range lacks {
		notes = append(notes, lackNote(lack))
	}
	if !answer.DependsOnHardware() {
		return notes
	}
	for _, ceiling := range answer.Ceilings {
		notes = append(notes, ceiling.String()+".")
	}
	if answer.Ceilings != nil {
		notes = append(notes, "Pkg does not know that, so an update can undo it; a bound in [compat] prevents that.")
	}
	if answer.Toolkit != "" {
		notes = append(notes, fmt.Sprintf("This CUDA.jl would choose a toolkit that has dropped the GPU. "+
			"Run `CUDA.set_runtime_version!(v%q)` once, and restart Julia.", answer.Toolkit))
	}
	if gpu, driver := q.DriverNeeded(); gpu.IsJetson() {
		notes = append(notes, fmt.Sprintf("No set can use %s with this JetPack: %s.", gpu, nvidia.MoveToJetPack(driver)))
	} else if driver != "" {
		notes = append(notes, fmt.Sprintf("No set can use %s with driver %s: update the driver to %d.", gpu, q.Driver, driver.Major()))
	}
	switch {
	case q.Driver == "" && len(q.GPUs) == 0:
		notes = append(notes, "CUDA.jl's releases differ in the drivers and GPUs that they suit, and neither is known; "+
			"give --driver and --gpu.")
	case q.Driver == "":
		notes = append(notes, "The driver is not known, and may rule these releases out; give --driver.")
	case len(q.GPUs) == 0:
		notes = append(notes, "The GPU is not known, and may rule these releases out; give --gpu.")
	}
	return notes
}

func lackNote(lack solve.Lack) string {
	missing := strings.Join(lack.Missing, " and ")
	using := "`using " + strings.Join(lack.Missing, ", ") + "`"
	switch {
	case lack.Added:
		return fmt.Sprintf("%s is added, since %s needs it to use the GPU fully; put %s in the program.", missing, lack.Package, using)
	case lack.Begun:
		return fmt.Sprintf("%s needs %s to use the GPU fully, and no set has it with this %[1]s; "+
			"name %[2]s too, for an older set or the reason.", lack.Package, missing)
	}
	return fmt.Sprintf("To use an NVIDIA GPU, %s also needs %s.", lack.Package, missing)
}
