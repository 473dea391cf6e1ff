package python

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell/play"
)

// Handover reduces a wrapper's last command to the words by which it is
// followed: the given variables, the interpreter, and the script's arguments.
func Handover(words, variables []string) (kept []string) {
	arguments := words[len(words)-1]
	launched := play.SkipLaunchers(words)
	program := handedTo(launched)
	if program == "" {
		return []string{"other", arguments}
	}
	kept = []string{"exec", "env"}
	if launched.Cleared {
		kept = append(kept, "-i")
	}
	var assignments []string
	for _, name := range variables {
		if value, changed := launched.Variables[name]; value != nil {
			assignments = append(assignments, name+"="+*value)
		} else if changed {
			kept = append(kept, "-u", name)
		}
	}
	return slices.Concat(kept, assignments, []string{program, arguments})
}

// ExcerptOfMetadata keeps a distribution's requirements, without any address.
func ExcerptOfMetadata(metadata string) string {
	var kept strings.Builder
	for _, text := range RequirementLines(metadata) {
		fmt.Fprintln(&kept, "Requires-Dist:", WithoutAddress(text))
	}
	return kept.String()
}

// foldersAddedBy writes code that adds the same folders for modules and DLLs as some start-up code does, and does nothing else.
func foldersAddedBy(m *machine.Machine, code string, clean func(path string) string) string {
	p := &Interpreter{machine: m}
	p.noteAddedFolders(code)
	var kept strings.Builder
	for _, dir := range AddedSites(code) {
		fmt.Fprintf(&kept, "import site; site.addsitedir(%q)\n", m.Native(clean(m.FromNative(dir))))
	}
	for _, dir := range p.DLLFolders {
		fmt.Fprintf(&kept, "import os; os.add_dll_directory(%q)\n", m.Native(clean(dir)))
	}
	for _, dir := range p.PathFolders {
		fmt.Fprintf(&kept, "import os; os.environ['PATH'] += %q\n", ";"+m.Native(clean(dir)))
	}
	return kept.String()
}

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
	d.machine.Keeping(metadataExcerpt{}).Include(d.metadataFile)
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
	for line := range strings.Lines(machine.WithoutBOM(file.Text())) {
		switch {
		case strings.HasPrefix(line, "#"):
		case file.Snapshot.Regexp(`^import\s`).MatchString(line):
			kept.WriteString(foldersAddedBy(file.Machine, line, file.Rename.Path))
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
	for line := range strings.Lines(machine.WithoutBOM(file.Text())) {
		kept.WriteString(file.Rename.Text(file.Snapshot.Regexp(`#.*`).ReplaceAllString(line, "")))
	}
	return kept.String(), true
}

// startUpExcerpt keeps the folders that sitecustomize.py adds.
type startUpExcerpt struct{}

func (startUpExcerpt) Of(file machine.Original) (string, bool) {
	return foldersAddedBy(file.Machine, file.Head(64<<10), file.Rename.Path), true
}

// metadataExcerpt keeps a distribution's requirements.
type metadataExcerpt struct{}

func (metadataExcerpt) Of(file machine.Original) (string, bool) {
	return ExcerptOfMetadata(file.Head(256 << 10)), true
}
