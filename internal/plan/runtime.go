package plan

import "github.com/culprit/culprit/internal/gpu"

// UsesGPU is false for a build that has code for the CPU alone.
func (f *Framework) UsesGPU() bool { return f.Runtime != gpu.NoRuntime }

// cudaIf returns the runtime of a build, given whether it shows signs of CUDA.
func cudaIf(shown bool) gpu.Runtime {
	if shown {
		return gpu.CUDA
	}
	return gpu.NoRuntime
}
