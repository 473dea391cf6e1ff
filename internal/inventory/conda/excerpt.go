package conda

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

const publicChannels = `conda-forge defaults anaconda main bioconda nvidia pytorch pytorch-nightly pytorch-lts
	rapidsai rapidsai-nightly numba pyg xformers intel`

// IncludeRecords has a snapshot keep the record of every package.
func (p *Prefix) IncludeRecords() {
	for _, file := range p.machine.Glob(p.Dir, "conda-meta/*.json") {
		p.machine.Keeping(recordExcerpt{}).Include(file)
	}
}

// prefixOf returns the prefix of a file in conda-meta, without listing its packages.
func prefixOf(file machine.Original) *Prefix {
	return &Prefix{Dir: path.Dir(path.Dir(file.Path)), machine: file.Machine}
}

// recordExcerpt keeps a package's channel, its requirements and its files of interest.
type recordExcerpt struct{}

func (recordExcerpt) Of(file machine.Original) (string, bool) {
	prefix := prefixOf(file)
	pkg := &Package{file: file.Path}
	var excerpt struct {
		Record
		Files []string `json:"files"`
	}
	excerpt.Record = prefix.Record(pkg)
	// The name of any other may be a person's, a company's or a token.
	if !slices.Contains(strings.Fields(publicChannels), excerpt.Channel) {
		excerpt.Channel = "another-channel"
	}
	// On Windows, Python and its DLLs lie at the top, and so have no slash.
	mark := "/"
	if file.Machine.IsWindows() {
		mark = "."
	}
	excerpt.Files = slices.DeleteFunc(prefix.Files(pkg, mark), func(name string) bool {
		return !file.Snapshot.IsOfInterest(prefix.Dir+"/", []byte(name))
	})
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(excerpt) // Strings always encode.
	return text.String(), true
}

// historyExcerpt keeps the name of the program that made the prefix.
type historyExcerpt struct{}

func (historyExcerpt) Of(file machine.Original) (string, bool) {
	return "# cmd: " + prefixOf(file).Manager(), true
}
