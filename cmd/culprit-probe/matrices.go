package main

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/culprit/culprit/cuda"
)

// calls makes the calls of one library until one fails.
type calls struct {
	library *cuda.Library
	err     error
}

//go:uintptrescapes
func (c *calls) call(name string, args ...uintptr) {
	if c.err == nil {
		c.err = c.library.Call(name, args...)
	}
}

func product(a, b []float32, rows, inner, cols int) []float32 {
	c := make([]float32, rows*cols)
	for i := range c {
		for k := range inner {
			c[i] += a[i/cols*inner+k] * b[k*cols+i%cols]
		}
	}
	return c
}

func multiply(b *stageState) error {
	const rows, inner, cols = 48, 32, 40
	left := sample(rows*inner, 3)
	right := sample(inner*cols, 4)
	buffers, err := upload(b.context, left, right, make([]float32, rows*cols))
	if err != nil {
		return err
	}
	blas, err := b.context.NewBLAS(nil)
	if err != nil {
		return err
	}
	matrix := func(i, rows, cols int) cuda.Matrix[float32] {
		return cuda.Matrix[float32]{Data: buffers[i], Rows: rows, Cols: cols}
	}
	if err := cuda.Gemm(blas, 1, matrix(0, rows, inner), matrix(1, inner, cols), 0, matrix(2, rows, cols)); err != nil {
		return err
	}
	return compare("the matrix product", buffers[2], product(left, right, rows, inner, cols))
}

// multiplySparse multiplies a sparse matrix by a vector, and then has nvJitLink
// link a kernel, since cuSPARSE itself calls it only for custom operations.
func multiplySparse(b *stageState) error {
	const n = 32
	const int32Index, baseZero, float, plain, anyAlgorithm = 2, 0, 0, 0, 0
	dense := sample(n*n, 5)
	vector := sample(n, 6)
	starts := []int32{0}
	columns := []int32(nil)
	values := []float32(nil)
	for i, value := range dense {
		if value > 1 {
			columns = append(columns, int32(i%n))
			values = append(values, value)
		} else {
			dense[i] = 0
		}
		if i%n == n-1 {
			starts = append(starts, int32(len(values)))
		}
	}
	buffers, err := upload(b.context, values, vector, make([]float32, n))
	startsOnGPU, startsErr := cuda.Upload(b.context, starts)
	columnsOnGPU, columnsErr := cuda.Upload(b.context, columns)
	if err := errors.Join(err, startsErr, columnsErr); err != nil {
		return err
	}
	err = b.context.Do(func() error {
		var handle, matrix, x, y, size uintptr
		one := float32(1)
		zero := float32(0)
		c := calls{library: b.stack.Library("cusparse")}
		c.call("cusparseCreate", uintptr(unsafe.Pointer(&handle)))
		c.call("cusparseCreateCsr", uintptr(unsafe.Pointer(&matrix)), n, n, uintptr(len(values)),
			startsOnGPU.Address(), columnsOnGPU.Address(), buffers[0].Address(), int32Index, int32Index, baseZero, float)
		c.call("cusparseCreateDnVec", uintptr(unsafe.Pointer(&x)), n, buffers[1].Address(), float)
		c.call("cusparseCreateDnVec", uintptr(unsafe.Pointer(&y)), n, buffers[2].Address(), float)
		c.call("cusparseSpMV_bufferSize", handle, plain, uintptr(unsafe.Pointer(&one)), matrix, x,
			uintptr(unsafe.Pointer(&zero)), y, float, anyAlgorithm, uintptr(unsafe.Pointer(&size)))
		workspace, err := cuda.Alloc[uint8](b.context, int(size)+1)
		if err != nil {
			return errors.Join(c.err, err)
		}
		c.call("cusparseSpMV", handle, plain, uintptr(unsafe.Pointer(&one)), matrix, x,
			uintptr(unsafe.Pointer(&zero)), y, float, anyAlgorithm, workspace.Address())
		return c.err
	})
	if err == nil {
		err = compare("the sparse product", buffers[2], product(dense, vector, n, n, 1))
	}
	if linker := b.stack.Library("nvJitLink"); err == nil && linker.State() != cuda.Absent {
		return link(b, linker)
	}
	return err
}

func link(b *stageState, linker *cuda.Library) error {
	const inputPTX, unrecognisedOption = 2, 1
	// Before 12.3 the functions exist only under names that end in a release.
	name := func(function string) string { return "nvJitLink" + function }
	if _, err := linker.Symbol(name("Create")); err != nil {
		name = func(function string) string { return "__nvJitLink" + function + "_12_0" }
	}
	capability := b.context.Device().Capability
	option := &fmt.Appendf(nil, "-arch=sm_%d\x00", capability)[0]
	ptx := []byte(scalePTX + "\x00")
	var handle, size uintptr
	c := calls{library: linker}
	c.call(name("Create"), uintptr(unsafe.Pointer(&handle)), 1, uintptr(unsafe.Pointer(&option)))
	if e, ok := errors.AsType[*cuda.Error](c.err); ok && e.Code == unrecognisedOption {
		return unsupported(fmt.Sprintf("the product is right, but this nvJitLink does not know sm_%d", capability))
	}
	c.call(name("AddData"), handle, inputPTX, uintptr(unsafe.Pointer(&ptx[0])), uintptr(len(ptx)),
		uintptr(unsafe.Pointer(&[]byte("scale\x00")[0])))
	c.call(name("Complete"), handle)
	c.call(name("GetLinkedCubinSize"), handle, uintptr(unsafe.Pointer(&size)))
	image := make([]byte, size+1)
	c.call(name("GetLinkedCubin"), handle, uintptr(unsafe.Pointer(&image[0])))
	if c.err != nil {
		return c.err
	}
	return runKernel(b.context, image)
}
