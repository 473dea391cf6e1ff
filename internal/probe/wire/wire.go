// Package wire is what culprit and its child culprit-probe say to each other.
//
// The child reads one Request from standard input, and writes one Result for
// each stage to a pipe of its own, since libraries print to the usual two. Unless it is asked to
// run them at once, it runs the stages in order, so silence names the stage that crashed or hangs.
package wire

import (
	"time"

	"github.com/culprit/culprit/internal/gpu/nvidia"
)

// Version changes whenever the two programs could misunderstand each other.
const Version = 3

// The stages, in order. Each of those from NVRTC on is named after its library.
const (
	Driver   = "driver"
	GPU      = "gpu"
	Kernel   = "kernel"
	NVRTC    = "nvrtc"
	CuBLAS   = "cublas"
	CuDNN    = "cudnn"
	CuSPARSE = "cusparse"
)

// Basics counts the stages that all work starts with: the driver's and the GPUs'.
const Basics = 2

// States is a stage that comes alone. It does no work, and asks what state each GPU is in.
const States = "states"

// Request says what to run.
type Request struct {
	Version int
	// Results is the descriptor or handle of the pipe.
	Results uintptr
	Stages  []Stage
	// AtOnce runs the stages side by side. That is faster, but does not tell which of them crashed or hangs.
	AtOnce bool
}

// Stage is a piece of work and the files to open for it, in order.
type Stage struct {
	Name  string
	Files []string
}

// Result is the outcome of a stage. The GPU stage has one for each GPU.
type Result struct {
	Stage string
	// More says that the stage has further results.
	More bool
	// Subject names the GPU, and Version is what the library says of itself.
	Subject, Version string
	// Error is "" for a stage that passed. Unsupported says that the fault is the probe's own.
	Error       string
	Unsupported bool
	// Call is the driver's function that returned Code, if that is the error.
	Call string
	Code int
	// Exclusive says that a GPU admits only one process at a time.
	Exclusive bool
	// Mapped lists the NVIDIA files that are in the process by now.
	Mapped []string
	// Took is set for a stage that ran beside others, whose result does not come as it ends.
	Took time.Duration
	// States answers the stage of that name.
	States []nvidia.State
}
