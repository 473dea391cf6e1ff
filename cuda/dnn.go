package cuda

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/culprit/culprit/internal/cause"
)

// DNN is a handle of cuDNN.
type DNN struct{ session }

// NewDNN loads cuDNN, which must be release 8 or later, and returns a handle
// that queues its work on a stream.
func (c *Context) NewDNN(stream *Stream) (*DNN, error) {
	d := new(DNN)
	library := c.device.stack.Library(CuDNN)
	address, err := library.Symbol("cudnnGetVersion")
	if err != nil {
		return nil, err
	}
	// Earlier releases give other parameters to functions of the same names.
	if release, _, _ := purego.SyscallN(address); release < 8000 {
		e := newError(ErrSymbol, CuDNN, fmt.Sprintf("cuDNN %d is too old to call", release/1000))
		e.Path = library.Path()
		e.Cause = string(cause.ABIMismatch)
		e.Reason = "its functions differ from those of cuDNN 8 and 9"
		e.Fix = "install cuDNN 9"
		return nil, e
	}
	if err := d.start(c, library, stream, ""); err != nil {
		return nil, err
	}
	return d, nil
}

// Shape gives a tensor's images, channels, rows and columns. A filter's N is its
// number of output channels.
type Shape struct{ N, C, H, W int }

// Len returns the number of elements.
func (s Shape) Len() int { return s.N * s.C * s.H * s.W }

// Tensor is a buffer read in the order N, C, H, W.
type Tensor struct {
	Data *Buffer[float32]
	Shape
}

func (t Tensor) check(name string) error { return t.Data.holds(name, t.N, t.C, t.H, t.W) }

// Convolution is a two-dimensional cross-correlation, which is what neural
// networks call a convolution. A Stride or Dilation of 0 counts as 1.
type Convolution struct{ Pad, Stride, Dilation int }

func (c Convolution) withDefaults() Convolution {
	return Convolution{c.Pad, cmp.Or(c.Stride, 1), cmp.Or(c.Dilation, 1)}
}

// Output returns the shape of the result.
func (c Convolution) Output(input, filter Shape) Shape {
	c = c.withDefaults()
	side := func(in, window int) int { return max(in+2*c.Pad-c.Dilation*(window-1)-1+c.Stride, 0) / c.Stride }
	return Shape{input.N, filter.N, side(input.H, filter.H), side(input.W, filter.W)}
}

// Convolve queues the convolution of input with filter into output, in full
// single precision and by the algorithm that cuDNN expects to be fastest.
func (d *DNN) Convolve(c Convolution, input, filter, output Tensor) error {
	if err := cmp.Or(input.check("the input"), filter.check("the filter"), output.check("the output")); err != nil {
		return err
	}
	switch c = c.withDefaults(); {
	case c.Pad < 0 || min(c.Stride, c.Dilation) < 1 || max(c.Pad, c.Stride, c.Dilation) > math.MaxInt32:
		return badArgument("%+v is not a convolution", c)
	case input.C != filter.C:
		return badArgument("the input has %d channels and the filter %d", input.C, filter.C)
	case output.Shape != c.Output(input.Shape, filter.Shape):
		return badArgument("the output is %+v, and must be %+v", output.Shape, c.Output(input.Shape, filter.Shape))
	case output.Data == input.Data || output.Data == filter.Data:
		return badArgument("the output is also an input")
	}
	return d.run(func() error { return d.convolve(c, input, filter, output) }, &input.Data.object, &filter.Data.object, &output.Data.object)
}

// algorithm is cudnnConvolutionFwdAlgoPerf_t.
type algorithm struct {
	id, status int32
	_          float32
	_          uintptr
	_          [5]int32
}

func (d *DNN) convolve(c Convolution, input, filter, output Tensor) error {
	const nchw, float, crossCorrelation, withoutTF32 = 0, 0, 1, 3
	calls := sequence{library: d.library}
	var x, w, y, operation uintptr
	for _, descriptor := range []struct {
		kind   string
		handle *uintptr
	}{{"Tensor", &x}, {"Filter", &w}, {"Tensor", &y}, {"Convolution", &operation}} {
		calls.call("cudnnCreate"+descriptor.kind+"Descriptor", uintptr(unsafe.Pointer(descriptor.handle)))
		if calls.err == nil {
			// Queued work keeps nothing of a descriptor, so a failure here loses nothing.
			defer func() { _ = d.library.Call("cudnnDestroy"+descriptor.kind+"Descriptor", *descriptor.handle) }()
		}
	}
	calls.call("cudnnSetTensor4dDescriptor", x, nchw, float, uintptr(input.N), uintptr(input.C), uintptr(input.H), uintptr(input.W))
	calls.call("cudnnSetFilter4dDescriptor", w, float, nchw, uintptr(filter.N), uintptr(filter.C), uintptr(filter.H), uintptr(filter.W))
	calls.call("cudnnSetTensor4dDescriptor", y, nchw, float, uintptr(output.N), uintptr(output.C), uintptr(output.H), uintptr(output.W))
	pad := uintptr(c.Pad)
	stride := uintptr(c.Stride)
	dilation := uintptr(c.Dilation)
	calls.call("cudnnSetConvolution2dDescriptor", operation, pad, pad, stride, stride, dilation, dilation, crossCorrelation, float)
	calls.call("cudnnSetConvolutionMathType", operation, withoutTF32)

	var ranked [8]algorithm
	var count int32
	calls.call("cudnnGetConvolutionForwardAlgorithm_v7", d.handle, x, w, operation, y,
		uintptr(len(ranked)), uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&ranked)))
	// Algorithm 0 handles every case.
	var best, size, workspace uintptr
	if i := slices.IndexFunc(ranked[:count], func(a algorithm) bool { return a.status == 0 }); i >= 0 {
		best = uintptr(ranked[i].id)
	}
	calls.call("cudnnGetConvolutionForwardWorkspaceSize", d.handle, x, w, operation, y, best, uintptr(unsafe.Pointer(&size)))
	if calls.err == nil && size > 0 {
		driver := d.context.driver
		if err := driver.Call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&workspace)), size); err != nil {
			return err
		}
		// Freeing waits for the work, whose own failure the next copy reports.
		defer func() { _ = driver.Call("cuMemFree_v2", workspace) }()
	}
	one := float32(1)
	zero := float32(0)
	calls.call("cudnnConvolutionForward", d.handle, uintptr(unsafe.Pointer(&one)), x, input.Data.handle, w, filter.Data.handle,
		operation, best, workspace, size, uintptr(unsafe.Pointer(&zero)), y, output.Data.handle)
	return calls.err
}
