package knowledge

import (
	_ "embed"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/builds.toml
var buildsText string

var builds = datafile.Table[struct {
	Torch        []TorchRelease
	TorchTargets []struct {
		CUDA, Versions version.Spec
		Targets        []nvidia.Capability
	} `toml:"torch_targets"`
	Series []Series
}]{Text: &buildsText}

// TorchRelease is one release of PyTorch. The data file explains the fields.
type TorchRelease struct {
	Version, CUDA version.Version
	Other         []version.Version
	Python        version.Spec
	With          map[string]version.Version
}

// TorchReleases lists them, oldest first.
func TorchReleases() []TorchRelease { return builds.Get().Torch }

// TorchTargets lists the GPUs that a build has machine code for.
func TorchTargets(release, cuda version.Version) []nvidia.Capability {
	for _, row := range builds.Get().TorchTargets {
		if row.CUDA.Allows(cuda) && row.Versions.Allows(release) {
			return row.Targets
		}
	}
	return nil
}

// Series is a run of one framework's releases for one CUDA major.
type Series struct {
	Framework, Wheel string
	CUDA, From, To   version.Version
	Oldest           nvidia.Capability
	Python           version.Spec
	// Current series go on past To.
	Current bool
	// Only is "linux" or "windows" for a series that the other system lacks.
	Only string
}

// AllSeries lists them.
func AllSeries() []Series { return builds.Get().Series }
