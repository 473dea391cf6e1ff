package knowledge

import (
	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

// JuliaHardware returns what Julia's GPU packages need of a machine. The data file explains the fields.
var JuliaHardware = datafile.Lazy[struct {
	RuntimeIgnoresGPU version.Spec `toml:"runtime_ignores_gpu"`
	Limits            []JuliaLimit `toml:"limit"`
}](data, "data/julia_hardware.toml")

// JuliaLimit is what a run of releases needs. A zero field sets no limit.
type JuliaLimit struct {
	Package   string
	Versions  version.Spec
	Driver    version.Spec
	OldestGPU nvidia.Capability `toml:"oldest_gpu"`
	NewestGPU nvidia.Capability `toml:"newest_gpu"`
}
