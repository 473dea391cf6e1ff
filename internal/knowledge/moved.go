package knowledge

import (
	"embed"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/gpu/nvidia"
)

// These have moved to package nvidia, and stay until their callers follow.
type (
	Capability     = nvidia.Capability
	Generation     = nvidia.Generation
	CuDNNPart      = nvidia.CuDNNPart
	DriverStatus   = nvidia.DriverStatus
	DriverFeatures = nvidia.DriverFeatures
)

const (
	DriverReservation = nvidia.DriverReservation
	DriverSoname      = nvidia.DriverSoname
)

var (
	CUDAMajorOf        = nvidia.CUDAMajorOf
	CUDAMajorOfCode    = nvidia.CUDAMajorOfCode
	CapabilityOfDevice = nvidia.CapabilityOfDevice
	CapabilityOfModel  = nvidia.CapabilityOfModel
	CapabilityOfTegra  = nvidia.CapabilityOfTegra
	CuDNNParts         = nvidia.CuDNNParts
	DriverLevel        = nvidia.DriverLevel
	DriverSince        = nvidia.DriverSince
	DriverStatusOf     = nvidia.DriverStatusOf
	GPUNames           = nvidia.GPUNames
	JetsonCUDA         = nvidia.JetsonCUDA
	Libraries          = nvidia.Libraries
	LibraryNamed       = nvidia.LibraryNamed
	ParseCapability    = nvidia.ParseCapability
	SplitCUDASuffix    = nvidia.SplitCUDASuffix
	ToolkitFor         = nvidia.ToolkitFor
	ToolkitForPTX      = nvidia.ToolkitForPTX
)

func Decode[T any](files embed.FS, names ...string) *T { return datafile.Decode[T](files, names...) }
