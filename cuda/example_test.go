package cuda_test

import (
	"errors"
	"fmt"
	"log"
	"unsafe"

	"github.com/culprit/culprit/cuda"
)

// A machine without a GPU is nothing to complain about, but a broken one is.
func ExampleStack_Devices() {
	stack, err := cuda.Find(cuda.Options{})
	if err != nil {
		log.Fatal(err)
	}
	devices, err := stack.Devices()
	if e, ok := errors.AsType[*cuda.Error](err); ok && e.Cause != "no-device" {
		log.Printf("using the CPU, because %s; to mend that, %s", e.Reason, e.Fix)
	}
	for _, device := range devices {
		fmt.Println(device)
	}
}

func ExampleLibrary_Call() {
	stack, err := cuda.Find(cuda.Options{Need: []string{"nccl"}})
	if err != nil {
		log.Fatal(err)
	}
	var release int32
	if err := stack.Library("nccl").Call("ncclGetVersion", uintptr(unsafe.Pointer(&release))); err != nil {
		log.Fatal(err)
	}
	fmt.Println(release)
}

func ExampleConvolution_Output() {
	images := cuda.Shape{N: 8, C: 3, H: 224, W: 224}
	filters := cuda.Shape{N: 64, C: 3, H: 7, W: 7}
	fmt.Printf("%+v\n", cuda.Convolution{Pad: 3, Stride: 2}.Output(images, filters))
	// Output: {N:8 C:64 H:112 W:112}
}
