package knowledge

import (
	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/version"
)

// SharedRelease is what a framework's releases ask of an environment that they
// share with others. The data file explains the fields.
type SharedRelease struct {
	Framework     string
	Version       version.Version
	CUDA          int
	CuDNN, Python version.Spec
}

// Sharing returns those releases, oldest first, and when the tables were compiled.
var Sharing = datafile.Lazy[struct {
	Compiled string
	Releases []SharedRelease
}](data, "data/sharing.toml")
