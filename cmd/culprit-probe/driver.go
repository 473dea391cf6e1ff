package main

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/culprit/culprit/cuda"
	"github.com/culprit/culprit/internal/probe/wire"
)

// stageState is what a library's stage works with. Nothing in it is freed, as the
// process ends within seconds.
type stageState struct {
	stack   *cuda.Stack
	context *cuda.Context
	result  *wire.Result
}

// allowForFullGPU gives a library's failure the driver's code for a lack of memory, if
// hardly any is left. The libraries' own codes do not tell: cuDNN's is "internal error".
func (b *stageState) allowForFullGPU(failure error) error {
	const outOfMemory, leastFree = 2, 256 << 20
	e, ok := errors.AsType[*cuda.Error](failure)
	if !ok || e.Code == 0 || e.Library == cuda.Driver || e.Library == cuda.NVRTC {
		return failure
	}
	var free, total uint64
	if err := b.context.Do(func() error {
		return b.stack.Library(cuda.Driver).Call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	}); err != nil || free >= leastFree {
		return failure
	}
	message := fmt.Sprintf("%s, with %d MiB of the GPU's memory free", e.Message, free>>20)
	return &cuda.Error{Library: cuda.Driver, Code: outOfMemory, Message: message}
}

// sample returns small whole numbers, whose sums and products are exact in any order.
func sample(n, seed int) []float32 {
	data := make([]float32, n)
	for i := range data {
		data[i] = float32((i*i+i*seed+seed)%11 - 5)
	}
	return data
}

func upload(c *cuda.Context, arrays ...[]float32) (buffers []*cuda.Buffer[float32], err error) {
	for _, data := range arrays {
		buffer, err := cuda.Upload(c, data)
		if err != nil {
			return nil, err
		}
		buffers = append(buffers, buffer)
	}
	return buffers, nil
}

// compare allows for the rounding of convolutions done by a transform.
func compare(what string, buffer *cuda.Buffer[float32], want []float32) error {
	const tolerance = 0.01
	got, err := buffer.Download()
	if err != nil {
		return err
	}
	for i := range want {
		if difference := math.Abs(float64(got[i] - want[i])); difference > tolerance || math.IsNaN(difference) {
			return fmt.Errorf("%s gave wrong numbers: element %d is %g, and the CPU gets %g", what, i, got[i], want[i])
		}
	}
	return nil
}

func (p *prober) startDriver(result *wire.Result) error {
	stack, err := cuda.Find(cuda.Options{Files: p.driverFiles})
	if err != nil {
		return err
	}
	if p.devices, err = stack.Devices(); err != nil {
		return err
	}
	const computeMode = 20
	var release, mode int32
	c := calls{library: stack.Library(cuda.Driver)}
	c.call("cuDriverGetVersion", uintptr(unsafe.Pointer(&release)))
	result.Version = fmt.Sprintf("CUDA %d.%d", release/1000, release%1000/10)
	for _, device := range p.devices {
		c.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&mode)), computeMode, uintptr(device.Index))
		result.Exclusive = result.Exclusive || mode != 0
	}
	return c.err
}

// tryEachGPU sends a result for each GPU but the last, which it leaves to its caller.
func (p *prober) tryEachGPU(last *wire.Result) (failure error) {
	attempts := make([]func() (*cuda.Context, error), len(p.devices))
	for i, device := range p.devices {
		attempts[i] = sync.OnceValues(func() (*cuda.Context, error) { return tryGPU(device) })
		if p.atOnce {
			go attempts[i]() //nolint:errcheck // The call below gets the answer.
		}
	}
	for i, device := range p.devices {
		if i > 0 {
			last.More = true
			if err := p.send(last, failure); err != nil {
				return err
			}
		}
		*last = wire.Result{
			Stage: wire.GPU, Subject: fmt.Sprintf("%d: %s", device.Index, device.Name), Version: fmt.Sprintf("sm_%d", device.Capability),
		}
		var context *cuda.Context
		context, failure = attempts[i]()
		if p.first == nil {
			p.first = context
		} else if context != nil {
			failure = context.Close()
		}
	}
	return failure
}

// tryGPU returns an open context if the GPU works.
func tryGPU(device cuda.Device) (*cuda.Context, error) {
	context, err := device.Open()
	if err != nil {
		return nil, err
	}
	data := sample(4096, device.Index)
	buffer, err := cuda.Upload(context, data)
	if err == nil {
		err = compare("a copy to the GPU and back", buffer, data)
	}
	if err != nil {
		return nil, errors.Join(err, context.Close())
	}
	return context, nil
}

// scalePTX is y = a·x + y for one block, in PTX old enough for any driver and GPU since 2017.
const scalePTX = `.version 6.0
.target sm_30
.address_size 64
.visible .entry scale(.param .f32 a, .param .u64 x, .param .u64 y)
{
	.reg .b32 %thread;
	.reg .b64 %offset, %x, %y;
	.reg .f32 %a, %from, %to;
	mov.u32 %thread, %tid.x;
	mul.wide.u32 %offset, %thread, 4;
	ld.param.f32 %a, [a];
	ld.param.u64 %x, [x];
	ld.param.u64 %y, [y];
	add.u64 %x, %x, %offset;
	add.u64 %y, %y, %offset;
	ld.f32 %from, [%x];
	ld.f32 %to, [%y];
	fma.rn.f32 %to, %a, %from, %to;
	st.f32 [%y], %to;
	ret;
}
`

const scaleSource = `extern "C" __global__ void scale(float a, const float *x, float *y) { y[threadIdx.x] += a * x[threadIdx.x]; }`

// runKernel runs the kernel scale of a module.
func runKernel(c *cuda.Context, image []byte) error {
	const n, a = 256, float32(3)
	x := sample(n, 1)
	y := sample(n, 2)
	buffers, err := upload(c, x, y)
	if err != nil {
		return err
	}
	module, err := c.LoadModule(image)
	if err != nil {
		return err
	}
	kernel, err := module.Kernel("scale")
	if err != nil {
		return err
	}
	oneBlock := cuda.Launch{Grid: cuda.Dim{X: 1}, Block: cuda.Dim{X: n}}
	if err := kernel.Launch(oneBlock, cuda.Value(a), buffers[0].Arg(), buffers[1].Arg()); err != nil {
		return err
	}
	for i := range y {
		y[i] += a * x[i]
	}
	return compare("the kernel", buffers[1], y)
}

func compile(b *stageState) error {
	image, err := b.stack.Compile(scaleSource, b.context.Device().Capability)
	if err != nil {
		return err
	}
	return runKernel(b.context, image)
}
