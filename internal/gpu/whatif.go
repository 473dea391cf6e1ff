package gpu

import (
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// WhatIf describes another machine's GPU and driver. Either may be unset.
type WhatIf struct {
	Target Target
	Driver version.Version
	// JetsonLinux is set if the driver was given as a Jetson's. Driver is then the desktop one of the same CUDA release.
	JetsonLinux version.Version
	// Model is the GPU's name, if it was given by one.
	Model string
	// Count is the number of GPUs, and Processor the machine's, where a snapshot of it says.
	Count     int
	Processor object.Arch
	// Image says that the inspected machine is a container image, and the other its host.
	Image bool
}

// Any reports whether the question is about another machine.
func (w WhatIf) Any() bool { return w != WhatIf{} }
