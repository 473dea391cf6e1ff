package knowledge

import (
	_ "embed"
	"strings"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/version"
)

// JuliaFacts is what is known about Julia's GPU packages. The data file explains the fields.
type JuliaFacts struct {
	Bad        []BadRelease
	Calls      []ChangedCall              `toml:"call"`
	Backends   []Backend                  `toml:"backend"`
	EagerFlux  EagerFlux                  `toml:"eager_flux"`
	MochaLists map[string]version.Version `toml:"mocha_lists"`
}

// BadRelease is a run of releases that does not work, alone or With another package.
type BadRelease struct {
	Package, With, OS, File, Text      string
	Versions                           version.Spec
	WithVersions                       version.Spec `toml:"with_versions"`
	Reason, Condition, Message, Source string
	Working                            []string
}

// EagerFlux is the run of Flux releases that load cuDNN as they are imported, and the sets on either side of it.
type EagerFlux struct {
	Versions     version.Spec
	Older, Newer []string
	NewerJulia   version.Version `toml:"newer_julia"`
}

// ChangedCall is a cuDNN function that a package calls in a form that is gone.
type ChangedCall struct {
	Package, Function, Instead string
	CuDNN, Arguments           int
	Action, Message, Source    string
	Mended                     version.Version
}

// Backend names the packages that switch the GPU on for another.
type Backend struct {
	Package   string
	Versions  version.Spec
	Needs, Or []string
	// Seen is the newest release that was seen to need them.
	Seen version.Version
}

//go:embed data/julia.toml
var juliaText string

var julia = datafile.Table[JuliaFacts]{Text: &juliaText}

// Julia returns the facts.
func Julia() *JuliaFacts { return julia.Get() }

//go:embed data/julia_stdlibs.toml
var stdlibsText string

var stdlibs = datafile.Table[struct {
	Stdlib []struct{ Name, UUID, History string }
}]{Text: &stdlibsText}

// Stdlib is a standard library of one Julia release.
type Stdlib struct {
	Name    string
	Version version.Version
}

// JuliaStdlibs returns a release's standard libraries by UUID.
func JuliaStdlibs(release version.Version) map[string]Stdlib {
	found := map[string]Stdlib{}
	for _, row := range stdlibs.Get().Stdlib {
		for change := range strings.FieldsSeq(row.History) {
			switch since, v, _ := strings.Cut(change, "="); {
			case release.Cut(3).Before(version.Version(since)):
			case v == "none":
				delete(found, row.UUID)
			case v == "julia":
				found[row.UUID] = Stdlib{row.Name, release}
			default:
				found[row.UUID] = Stdlib{row.Name, version.Version(v)}
			}
		}
	}
	return found
}
