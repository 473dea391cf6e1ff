package python

import (
	"bytes"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

const (
	venvExcerpt      machine.Matches  = `(?im)^ *(?:home|version|version_info|uv|include-system-site-packages) *=.*`
	installerExcerpt machine.Verbatim = 64
	pyenvExcerpt     machine.Renamed  = 4096
)

// IncludeRecords has a snapshot keep what describes the distribution.
func (d *Distribution) IncludeRecords() {
	d.machine.Keeping(recordExcerpt{}).Include(d.Dir + "/RECORD")
	d.machine.Keeping(installerExcerpt).Include(d.Dir + "/INSTALLER")
	d.machine.Keeping(wheelExcerpt{}).Include(d.Dir + "/WHEEL")
	d.machine.Keeping(metadataExcerpt{}).Include(d.Dir + "/METADATA")
}

// recordExcerpt keeps the files of interest in a RECORD, without their hashes.
type recordExcerpt struct{}

func (recordExcerpt) Of(file machine.Original) (string, bool) {
	data, _ := file.Machine.Map(file.Path)
	site := path.Dir(path.Dir(file.Path)) + "/"
	var kept []byte
	for line := range bytes.Lines(data) {
		// The fields are a path, a hash and a size.
		size := bytes.LastIndexByte(line, ',')
		hash := bytes.LastIndexByte(line[:max(size, 0)], ',')
		if hash > 0 && (file.Snapshot.IsOfInterest(site, bytes.Trim(line[:hash], `"`)) || NamesPackage(line[:hash])) {
			kept = append(append(kept, line[:hash+1]...), line[size:]...)
		}
	}
	return string(kept), true
}

// wheelExcerpt keeps a wheel's tags.
type wheelExcerpt struct{}

func (wheelExcerpt) Of(file machine.Original) (string, bool) {
	return strings.Join(file.Snapshot.Regexp(`\nTag: [\w.-]*`).FindAllString(file.Head(1024), -1), ""), true
}

// pthExcerpt keeps the folders that a .pth file names or that its code adds.
type pthExcerpt struct{}

func (pthExcerpt) Of(file machine.Original) (string, bool) {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(file.Text(), "\ufeff")) {
		switch {
		case strings.HasPrefix(line, "#"):
		case file.Snapshot.Regexp(`^import\s`).MatchString(line):
			kept.WriteString(ExcerptOfStartUp(file.Machine, line, file.Rename.Path))
		default:
			kept.WriteString(file.Rename.Text(line))
		}
	}
	return kept.String(), true
}

// isolatedPathExcerpt keeps a ._pth file without its comments.
type isolatedPathExcerpt struct{}

func (isolatedPathExcerpt) Of(file machine.Original) (string, bool) {
	var kept strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(file.Text(), "\ufeff")) {
		kept.WriteString(file.Rename.Text(file.Snapshot.Regexp(`#.*`).ReplaceAllString(line, "")))
	}
	return kept.String(), true
}

// startUpExcerpt keeps the folders that sitecustomize.py adds.
type startUpExcerpt struct{}

func (startUpExcerpt) Of(file machine.Original) (string, bool) {
	return ExcerptOfStartUp(file.Machine, file.Head(64<<10), file.Rename.Path), true
}

// metadataExcerpt keeps a distribution's requirements.
type metadataExcerpt struct{}

func (metadataExcerpt) Of(file machine.Original) (string, bool) {
	return ExcerptOfMetadata(file.Head(256 << 10)), true
}
