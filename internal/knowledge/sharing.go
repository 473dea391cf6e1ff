package knowledge

import (
	_ "embed"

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

// SharedReleases lists those releases, oldest first, and says when the tables were compiled.
type SharedReleases struct {
	Compiled string
	Releases []SharedRelease
}

//go:embed data/sharing.toml
var sharingText string

var sharing = datafile.Table[SharedReleases]{Text: &sharingText}

// Sharing returns what is known of frameworks that share an environment.
func Sharing() *SharedReleases { return sharing.Get() }
