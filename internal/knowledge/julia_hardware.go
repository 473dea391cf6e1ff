package knowledge

import (
	_ "embed"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/julia_hardware.toml
var juliaHardwareText string

var juliaHardware = datafile.Table[JuliaNeeds]{Text: &juliaHardwareText}

// JuliaHardware returns what Julia's GPU packages need of a machine.
func JuliaHardware() *JuliaNeeds { return juliaHardware.Get() }

// JuliaNeeds is the content of the data file, which explains the fields.
type JuliaNeeds struct {
	RuntimeIgnoresGPU version.Spec `toml:"runtime_ignores_gpu"`
	Limits            []JuliaLimit `toml:"limit"`
}

// JuliaLimit is what a run of releases needs. A zero field sets no limit.
type JuliaLimit struct {
	Package   string
	Versions  version.Spec
	Driver    version.Spec
	OldestGPU nvidia.Capability `toml:"oldest_gpu"`
	NewestGPU nvidia.Capability `toml:"newest_gpu"`
}
