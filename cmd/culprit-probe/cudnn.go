package main

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/culprit/culprit/cuda"
)

// convolve also adds a bias and sets up an RNN. Each is in another of cuDNN's
// parts, and both have changed their form between releases.
func convolve(b *stageState) error {
	library := b.stack.Library(cuda.CuDNN)
	address, err := library.Symbol("cudnnGetVersion")
	if err != nil {
		return err
	}
	// cuDNN 9 made room for two digits of minor release.
	number, _, _ := purego.SyscallN(address)
	major := number / 10000
	rest := number % 10000
	if major == 0 {
		major = number / 1000
		rest = number % 1000
	}
	b.result.Version = fmt.Sprintf("%d.%d.%d", major, rest/100, rest%100)
	if major < 8 {
		return unsupported("it loads, but the probe's calls need cuDNN 8 or later")
	}

	operation := cuda.Convolution{Pad: 1}
	in := cuda.Shape{N: 2, C: 3, H: 8, W: 6}
	window := cuda.Shape{N: 4, C: 3, H: 3, W: 3}
	out := operation.Output(in, window)
	image := sample(in.Len(), 7)
	filter := sample(window.Len(), 8)
	bias := sample(out.C, 9)
	buffers, err := upload(b.context, image, filter, make([]float32, out.Len()), bias)
	if err != nil {
		return err
	}
	dnn, err := b.context.NewDNN(nil)
	if err != nil {
		return err
	}
	result := cuda.Tensor{Data: buffers[2], Shape: out}
	input := cuda.Tensor{Data: buffers[0], Shape: in}
	weights := cuda.Tensor{Data: buffers[1], Shape: window}
	if err := dnn.Convolve(operation, input, weights, result); err != nil {
		return err
	}
	want := correlate(image, in, filter, window, out, operation.Pad)
	if err := compare("the convolution", result.Data, want); err != nil {
		return err
	}
	if err := dnn.Do(func(handle uintptr) error { return addBias(library, handle, buffers[3], result) }); err != nil {
		return err
	}
	for i := range want {
		want[i] += bias[i/(out.H*out.W)%out.C]
	}
	if err := compare("adding a bias", result.Data, want); err != nil {
		return err
	}
	return dnn.Do(func(handle uintptr) error { return setUpRNN(library, handle) })
}

func correlate(image []float32, in cuda.Shape, filter []float32, window, out cuda.Shape, pad int) []float32 {
	result := make([]float32, out.Len())
	taps := window.Len() / window.N
	for i := range result {
		n := i / (out.C * out.H * out.W)
		k := i / (out.H * out.W) % out.C
		row := i / out.W % out.H
		col := i % out.W
		for tap := range taps {
			c := tap / (window.H * window.W)
			y := row + tap/window.W%window.H - pad
			x := col + tap%window.W - pad
			if 0 <= y && y < in.H && 0 <= x && x < in.W {
				result[i] += image[((n*in.C+c)*in.H+y)*in.W+x] * filter[k*taps+tap]
			}
		}
	}
	return result
}

func addBias(library *cuda.Library, handle uintptr, bias *cuda.Buffer[float32], to cuda.Tensor) error {
	const nchw, float = 0, 0
	var from, into uintptr
	one := float32(1)
	c := calls{library: library}
	c.call("cudnnCreateTensorDescriptor", uintptr(unsafe.Pointer(&from)))
	c.call("cudnnCreateTensorDescriptor", uintptr(unsafe.Pointer(&into)))
	c.call("cudnnSetTensor4dDescriptor", from, nchw, float, 1, uintptr(to.C), 1, 1)
	c.call("cudnnSetTensor4dDescriptor", into, nchw, float, uintptr(to.N), uintptr(to.C), uintptr(to.H), uintptr(to.W))
	c.call("cudnnAddTensor", handle, uintptr(unsafe.Pointer(&one)), from, bias.Address(),
		uintptr(unsafe.Pointer(&one)), into, to.Data.Address())
	return c.err
}

// setUpRNN describes an LSTM, and checks the size that cuDNN gives for its weights.
func setUpRNN(library *cuda.Library, handle uintptr) error {
	const standard, lstm, twoBiases, oneWay, linearInput, float, defaultMath = 0, 2, 2, 0, 0, 0, 0
	const inputs, hidden, layers, noDropout, noFlags = 8, 16, 1, 0, 0
	const gates, floatSize = 4, 4
	const want = gates * (hidden*inputs + hidden*hidden + twoBiases*hidden) * floatSize
	var rnn, size uintptr
	c := calls{library: library}
	c.call("cudnnCreateRNNDescriptor", uintptr(unsafe.Pointer(&rnn)))
	c.call("cudnnSetRNNDescriptor_v8", rnn, standard, lstm, twoBiases, oneWay, linearInput, float, float, defaultMath,
		inputs, hidden, hidden, layers, noDropout, noFlags)
	c.call("cudnnGetRNNWeightSpaceSize", handle, rnn, uintptr(unsafe.Pointer(&size)))
	if c.err == nil && size != want {
		return fmt.Errorf("setting up an RNN gave wrong numbers: its weights take %d bytes, and the CPU gets %d", size, want)
	}
	return c.err
}
