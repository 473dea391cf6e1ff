package python

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Distribution is an installed wheel. Its name and version come from the name
// of its metadata folder; the rest is read on demand.
type Distribution struct {
	Name    string
	Version version.Version
	// Site is the folder that holds it, and Dir its metadata folder.
	Site, Dir string

	// NativeFiles lists the shared libraries on record, relative to Site.
	NativeFiles func() []string
	// Requirements is set by packaging.Attach.
	Requirements func() []Requirement

	machine      *machine.Machine
	record       func() []byte
	tops         func() []string
	metadataFile string
}

// Normalize returns the canonical form of a distribution's name.
func Normalize(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '.' {
			return '-'
		}
		return r
	}, strings.ToLower(name))
}

func (p *Interpreter) listDistributions(site string) {
	entries, err := p.machine.ReadDir(site)
	p.noteUnlistable(site, err)
	for _, entry := range entries {
		stem, ok := strings.CutSuffix(entry.Name, ".dist-info")
		metadata := "/METADATA"
		if !ok {
			stem, ok = strings.CutSuffix(entry.Name, ".egg-info")
			metadata = "/PKG-INFO"
		}
		// pip marks a folder that it failed to remove with a leading tilde.
		if !ok || entry.Name[0] == '~' {
			continue
		}
		name, rest, _ := strings.Cut(stem, "-")
		number, _, _ := strings.Cut(rest, "-")
		d := &Distribution{Name: Normalize(name), Version: version.Version(number), Site: site, machine: p.machine}
		d.Dir = site + "/" + entry.Name
		d.metadataFile = d.Dir + metadata
		d.record = sync.OnceValue(func() []byte {
			data, _ := p.machine.Keeping(recordExcerpt{}).Map(d.Dir + "/RECORD")
			return data
		})
		d.tops = sync.OnceValue(d.recordedTops)
		d.NativeFiles = sync.OnceValue(d.nativeFiles)
		p.Distributions = append(p.Distributions, d)
	}
}

// Distribution returns the first of the named distributions that is installed,
// or nil. A nil Interpreter has none.
func (p *Interpreter) Distribution(names ...string) *Distribution {
	if p == nil {
		return nil
	}
	for _, name := range names {
		if i := slices.IndexFunc(p.Distributions, func(d *Distribution) bool { return d.Name == name }); i >= 0 {
			return p.Distributions[i]
		}
	}
	return nil
}

// Metadata returns the start of the distribution's METADATA file, which holds its headers.
func (d *Distribution) Metadata() string {
	text, _ := d.machine.Keeping(metadataExcerpt{}).ReadHead(d.metadataFile, 256<<10)
	return text
}

// Installer returns the tool that installed the distribution, such as "pip" or "conda".
func (d *Distribution) Installer() string {
	text, _ := d.machine.Keeping(installerExcerpt).ReadHead(d.Dir+"/INSTALLER", 64)
	return strings.TrimSpace(text)
}

// RecordedSize returns the size on record for a path relative to Site, which is
// -1 if none is given, and whether the path is on record at all.
func (d *Distribution) RecordedSize(relative string) (size int64, listed bool) {
	record := d.record()
	start := []byte("\n" + relative + ",")
	rest, listed := bytes.CutPrefix(record, start[1:])
	if !listed {
		_, rest, listed = bytes.Cut(record, start)
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	size, err := strconv.ParseInt(string(bytes.TrimSpace(line[bytes.LastIndexByte(line, ',')+1:])), 10, 64)
	if err != nil || !listed {
		return -1, listed
	}
	return size, true
}

func (d *Distribution) nativeFiles() (files []string) {
	endings := Endings(d.machine)
	// The CSV reader takes this buffer as its own, where it would make a new one for each line.
	buffer := bufio.NewReader(nil)
	for line := range bytes.Lines(d.record()) {
		if !slices.ContainsFunc(endings, func(ending string) bool { return bytes.Contains(line, []byte(ending)) }) {
			continue
		}
		buffer.Reset(bytes.NewReader(line))
		if fields, err := csv.NewReader(buffer).Read(); err == nil && IsNativeName(d.machine, fields[0]) {
			files = append(files, fields[0])
		}
	}
	return files
}

// Endings lists what the names of a machine's native files hold.
func Endings(m *machine.Machine) []string {
	if m.IsWindows() {
		return []string{".dll", ".pyd"}
	}
	return []string{".so"}
}

// IsLibraryName reports whether a file name ends in ".so" and perhaps a version.
func IsLibraryName(name string) bool {
	return strings.HasSuffix(strings.TrimRight(name, "0123456789."), ".so")
}

// Owners returns the distributions whose records list a file, which need not
// exist. Likely ones are tried first, and alone if any fits.
func (p *Interpreter) Owners(file string, likely func(*Distribution) bool) (owners []*Distribution) {
	site := p.SiteOf(file)
	if site == "" || site == file {
		return nil
	}
	for _, wanted := range []bool{true, false} {
		for _, d := range p.Distributions {
			if d.Site != site || likely(d) != wanted {
				continue
			}
			if _, listed := d.RecordedSize(file[len(site)+1:]); listed {
				owners = append(owners, d)
			}
		}
		if owners != nil {
			break
		}
	}
	return owners
}
