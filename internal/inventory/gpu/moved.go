package gpu

import "github.com/culprit/culprit/internal/gpu/nvidia"

// These have moved to package nvidia, and stay until their callers follow.
type (
	Device     = nvidia.Device
	Host       = nvidia.Host
	WhatIf     = nvidia.WhatIf
	Platform   = nvidia.Platform
	Selection  = nvidia.Selection
	DiskModule = nvidia.DiskModule
)

const (
	Native               = nvidia.Native
	WSL                  = nvidia.WSL
	Jetson               = nvidia.Jetson
	Windows              = nvidia.Windows
	WSLLibraries         = nvidia.WSLLibraries
	CompatDir            = nvidia.CompatDir
	CompatConfig         = nvidia.CompatConfig
	ApptainerLibraries   = nvidia.ApptainerLibraries
	CapabilitiesVariable = nvidia.CapabilitiesVariable
)

var (
	AcceptedBranches   = nvidia.AcceptedBranches
	Capabilities       = nvidia.Capabilities
	DriverCapabilities = nvidia.DriverCapabilities
	FabricManagerRuns  = nvidia.FabricManagerRuns
	Inspect            = nvidia.Inspect
	InspectWindows     = nvidia.InspectWindows
	IsStub             = nvidia.IsStub
	JetsonCompatDriver = nvidia.JetsonCompatDriver
	OnDisk             = nvidia.OnDisk
	Requirements       = nvidia.Requirements
	SecureBoot         = nvidia.SecureBoot
	Select             = nvidia.Select
)
