package knowledge

import (
	_ "embed"
	"slices"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/system_libraries.toml
var systemLibrariesText string

var systemLibraries = datafile.Table[struct{ Library []SystemLibrary }]{Text: &systemLibrariesText}

// SystemLibrary names the packages that have a library. A name that is not known is "". The data file explains the fields.
type SystemLibrary struct {
	Files                       []string
	Debian, Fedora, Arch, Conda string
	Release                     version.Version
	Display                     bool
}

// SystemLibraryWith returns what is known of a library's file, which is the zero value if nothing is.
func SystemLibraryWith(file string) SystemLibrary {
	for _, library := range systemLibraries.Get().Library {
		if slices.Contains(library.Files, file) {
			return library
		}
	}
	return SystemLibrary{}
}
