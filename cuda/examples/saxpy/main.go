// Command saxpy computes y = a·x + y on the GPU if it can, and otherwise on the CPU.
package main

import (
	"fmt"
	"os"

	"github.com/culprit/culprit/cuda"
)

const source = `
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) y[i] += a * x[i];
}`

func main() {
	const a = 10
	x := []float32{1, 2, 3, 4}
	y := []float32{4, 3, 2, 1}
	where, err := onGPU(a, x, y)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		where = "the CPU"
		for i := range y {
			y[i] += a * x[i]
		}
	}
	fmt.Println(y, "on", where)
}

func onGPU(a float32, x, y []float32) (where string, err error) {
	stack, err := cuda.Find(cuda.Options{Need: []string{cuda.Driver, cuda.NVRTC}})
	if err != nil {
		return "", err
	}
	devices, err := stack.Devices()
	if err != nil {
		return "", err
	}
	gpu, err := devices[0].Open()
	if err != nil {
		return "", err
	}
	defer gpu.Close() //nolint:errcheck // The result has been copied back by then.

	image, err := stack.Compile(source, gpu.Device().Capability)
	if err != nil {
		return "", err
	}
	module, err := gpu.LoadModule(image)
	if err != nil {
		return "", err
	}
	kernel, err := module.Kernel("saxpy")
	if err != nil {
		return "", err
	}
	xOnGPU, err := cuda.Upload(gpu, x)
	if err != nil {
		return "", err
	}
	yOnGPU, err := cuda.Upload(gpu, y)
	if err != nil {
		return "", err
	}
	const threads = 256
	launch := cuda.Launch{Grid: cuda.Dim{X: uint32(len(x)+threads-1) / threads}, Block: cuda.Dim{X: threads}}
	if err := kernel.Launch(launch, cuda.Value(a), xOnGPU.Arg(), yOnGPU.Arg(), cuda.Value(int32(len(x)))); err != nil {
		return "", err
	}
	return gpu.Device().String(), yOnGPU.CopyTo(y)
}
