// Package gpu has the terms in which the rest of the program speaks of any maker's GPUs.
// What is known of each vendor is in a package below this one.
package gpu

// Runtime is the platform that a build's GPU code is written for.
type Runtime string

// The runtimes.
const (
	// NoRuntime is that of a build for the CPU alone.
	NoRuntime Runtime = ""
	CUDA      Runtime = "CUDA"
)

// Target is a GPU architecture by the name that its vendor's compiler gives it, such as "sm_86". The empty Target is unknown.
type Target string
