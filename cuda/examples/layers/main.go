// Command layers runs a convolution through cuDNN and a dense layer through
// cuBLAS, on one stream, and times them on the GPU. Its optional argument is the
// only folder to take the libraries from.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/culprit/culprit/cuda"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	log.SetFlags(0)
	options := cuda.Options{Need: []string{cuda.CuBLAS, cuda.CuDNN}}
	if len(os.Args) > 1 {
		options.Dir = os.Args[1]
	}
	stack := must(cuda.Find(options))
	gpu := must(must(stack.Devices())[0].Open())
	stream := must(gpu.NewStream())
	dnn := must(gpu.NewDNN(stream))
	blas := must(gpu.NewBLAS(stream))

	// The filter sums each 2×2 window of a 3×3 image.
	image := cuda.Tensor{Data: must(cuda.Upload(gpu, []float32{1, 2, 3, 4, 5, 6, 7, 8, 9})), Shape: cuda.Shape{N: 1, C: 1, H: 3, W: 3}}
	filter := cuda.Tensor{Data: must(cuda.Upload(gpu, []float32{1, 1, 1, 1})), Shape: cuda.Shape{N: 1, C: 1, H: 2, W: 2}}
	var convolution cuda.Convolution
	shape := convolution.Output(image.Shape, filter.Shape)
	sums := cuda.Tensor{Data: must(cuda.Alloc[float32](gpu, shape.Len())), Shape: shape}

	// The dense layer gives their total, and the last less the first.
	features := cuda.Matrix[float32]{Data: sums.Data, Rows: 1, Cols: 4}
	weights := cuda.Matrix[float32]{Data: must(cuda.Upload(gpu, []float32{1, -1, 1, 0, 1, 0, 1, 1})), Rows: 4, Cols: 2}
	scores := cuda.Matrix[float32]{Data: must(cuda.Alloc[float32](gpu, 2)), Rows: 1, Cols: 2}

	start := must(gpu.NewEvent())
	end := must(gpu.NewEvent())
	check(start.Record(stream))
	check(dnn.Convolve(convolution, image, filter, sums))
	check(cuda.Gemm(blas, 1, features, weights, 0, scores))
	check(end.Record(stream))

	fmt.Println(must(sums.Data.Download()), must(scores.Data.Download()))
	fmt.Println("in", must(end.Since(start)), "with", stack)
	check(gpu.Close())
}
