package knowledge

import "github.com/culprit/culprit/internal/version"

// JuliaHardware returns what Julia's GPU packages need of a machine. The data file explains the fields.
var JuliaHardware = table[struct {
	RuntimeIgnoresGPU version.Spec `toml:"runtime_ignores_gpu"`
	Limits            []JuliaLimit `toml:"limit"`
}]("julia_hardware.toml")

// JuliaLimit is what a run of releases needs. A zero field sets no limit.
type JuliaLimit struct {
	Package   string
	Versions  version.Spec
	Driver    version.Spec
	OldestGPU Capability `toml:"oldest_gpu"`
	NewestGPU Capability `toml:"newest_gpu"`
}
