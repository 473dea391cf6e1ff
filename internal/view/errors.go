package view

import "github.com/culprit/culprit/internal/machine"

// ImageError says that a container image was given as a target, a root or a log.
type ImageError struct{ Name string }

func (e *ImageError) Error() string { return e.Name + " looks like a container image" }

// TargetError says that a name is no target, with what is known of it for a hint.
type TargetError struct {
	Err  error
	Name string
	// Missing says that no file has the name.
	Missing bool
	// MayBeLog says that it is a file on this machine, and holds no native code.
	MayBeLog bool
}

func (e *TargetError) Error() string { return e.Err.Error() }

func (e *TargetError) Unwrap() error { return e.Err }

// ErrNoCUDAOnMac ends with no verdict, as there is nothing to check.
var ErrNoCUDAOnMac error = machine.UndecidedError("macOS has no CUDA, so there is nothing to check on this machine. " +
	"What works here is about other machines: `explain` on a log, `check` and `diff` on snapshots, `check --image`, " +
	"`check --root`, and `solve --gpu GPU --driver VERSION`")
