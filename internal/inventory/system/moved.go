package system

import "github.com/culprit/culprit/internal/gpu/nvidia"

// These have moved to package nvidia, and stay until their callers follow.
type (
	Toolkit = nvidia.Toolkit
)

const (
	ReleaseVariable = nvidia.ReleaseVariable
)

var (
	InstalledToolkits = nvidia.InstalledToolkits
	OpenToolkit       = nvidia.OpenToolkit
	ToolkitVariables  = nvidia.ToolkitVariables
	Toolkits          = nvidia.Toolkits
	ToolkitsDir       = nvidia.ToolkitsDir
)
