// Package journal changes files so that the change can be taken back.
//
// What is about to happen is written and synced before it happens, and each
// file is replaced in one step. So after a crash at any point, every file is in
// one of the two states that the journal holds. A file keeps its owner and
// permissions, and the journal is no more open than the files that it holds.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Format is the newest version of the entries that this release reads and writes.
const Format = 2

// formatWithoutKept is written where it suffices, so that earlier releases can undo the entry.
// They must not undo one with kept files, since they would install the index's copy instead.
const formatWithoutKept = 1

// Folder is the name of the journal in an environment or a project.
const Folder = ".culprit"

// Entry records one run of `culprit fix`.
type Entry struct {
	Format  int      `json:"format"`
	Summary []string `json:"summary"`
	// Variables are the edits that the written scripts make.
	Variables []finding.VariableEdit `json:"variables,omitempty"`
	// Changes are in the order in which they were made.
	Changes []Change `json:"changes,omitempty"`
	// Folders were created for them, outermost first.
	Folders []string `json:"folders,omitempty"`
	// Before and After list the installed packages, if any were to change.
	// After is nil until the package manager has finished.
	Before []Package `json:"packages_before,omitempty"`
	After  []Package `json:"packages_after,omitempty"`
	// Named are the packages that the manager was asked to change, and to which versions.
	Named map[string]version.Spec `json:"packages_named,omitempty"`
	// Prefix is the environment whose packages were to change, and Swaps counts the changes to their files.
	// Format 1 has neither, since it kept no files.
	Prefix string `json:"prefix,omitempty"`
	Swaps  int    `json:"swaps,omitempty"`
	// Edited are the replaced files that had been changed after their installation, relative to site-packages.
	Edited []string `json:"edited,omitempty"`
	// Permanent marks what is left of entries that were dropped. It cannot be undone.
	Permanent bool `json:"permanent,omitempty"`
	// Done is false for a run that was interrupted.
	Done bool `json:"done"`

	file string
}

// withPaths returns a copy with every path converted. On disk they start from
// the journal's folder, so a copy of an environment never undoes the original.
func (e *Entry) withPaths(convert func(string) string) *Entry {
	converted := *e
	converted.Changes = slices.Clone(e.Changes)
	converted.Folders = slices.Clone(e.Folders)
	for i, change := range e.Changes {
		converted.Changes[i].Path = convert(change.Path)
	}
	for i, folder := range e.Folders {
		converted.Folders[i] = convert(folder)
	}
	if e.Prefix != "" {
		converted.Prefix = convert(e.Prefix)
	}
	return &converted
}

// Saved returns when the entry was last written.
func (e *Entry) Saved() (time.Time, error) {
	info, err := os.Stat(machine.HostPath(e.file))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Package is an installed package, exactly enough to install it again.
type Package struct {
	Conda   bool            `json:"conda,omitempty"`
	Name    string          `json:"name"`
	Version version.Version `json:"version"`
	Build   string          `json:"build,omitempty"`
	Channel string          `json:"channel,omitempty"`
	// Local is a wheel from a file, a folder or a repository. An index may have a stranger of its name.
	Local bool `json:"local,omitempty"`
}

// Journal is the entries of one environment or kernel, and the lock on them.
type Journal struct {
	// Entries are oldest first.
	Entries []*Entry

	dir  string
	lock *os.File
}

// ErrBusy is the error for a journal that another process has open.
var ErrBusy = errors.New("another `culprit fix` is at work on it")

// Read returns the entries in dir without locking it.
func Read(m *machine.Machine, dir string) (entries []*Entry, err error) {
	for _, file := range m.Glob(dir, "[0-9]*.json") {
		text, err := m.Keeping(entryExcerpt{}).ReadText(file)
		if err != nil {
			return nil, err
		}
		entry := &Entry{file: file}
		err = json.Unmarshal([]byte(text), entry)
		if entry.Format > Format {
			return nil, fmt.Errorf("%s was written by a newer culprit, in format %d; this one reads up to %d", file, entry.Format, Format)
		} else if err != nil || entry.Format < 1 {
			return nil, fmt.Errorf("%s is damaged and is not a journal entry", file)
		}
		entries = append(entries, entry.withPaths(func(name string) string {
			if path.IsAbs(name) {
				return name
			}
			return path.Join(dir, name)
		}))
	}
	return entries, nil
}

// entryExcerpt keeps of an entry only whether its run was left unfinished.
type entryExcerpt struct{}

func (entryExcerpt) Of(file machine.Original) (string, bool) {
	var entry Entry
	if json.Unmarshal([]byte(file.Text()), &entry) == nil && !entry.Done {
		return `{"format": 1, "summary": ["a fix"], "done": false}`, true
	}
	return `{"format": 1, "done": true}`, true
}

// Open locks and reads the journal in dir, which it creates if need be.
func Open(dir string) (*Journal, error) {
	j := &Journal{dir: dir}
	var err error
	if j.lock, err = lock(machine.HostPath(dir)); err != nil {
		return nil, err
	}
	if j.Entries, err = Read(machine.Live(), dir); err != nil {
		j.Close()
		return nil, err
	}
	for _, entry := range j.Entries {
		entry.closeIfTooOpen()
	}
	j.sweep()
	return j, nil
}

// ShareLock has a child inherit the lock, so that it keeps others out for as
// long as it works, even if this process is killed.
func (j *Journal) ShareLock(cmd *exec.Cmd) { share(j.lock, cmd) }

// Close unlocks the journal, and leaves no trace of one that is empty.
func (j *Journal) Close() {
	if len(j.Entries) == 0 {
		j.sweep()
		discard(j.lock)
		_ = os.Remove(machine.HostPath(j.dir)) // An empty folder that stays does no harm.
		return
	}
	j.lock.Close()
}

// Last returns the newest entry, or nil.
func (j *Journal) Last() *Entry {
	if len(j.Entries) == 0 {
		return nil
	}
	return j.Entries[len(j.Entries)-1]
}

// Save writes an entry, which becomes the newest if it is new.
func (j *Journal) Save(entry *Entry) error {
	file := entry.file
	if file == "" {
		number := 1
		if last := j.Last(); last != nil {
			number = version.Version(path.Base(last.file)).Major() + 1
		}
		file = fmt.Sprintf("%s/%06d.json", j.dir, number)
	}
	entry.Format = Format
	if entry.Prefix == "" && !entry.Permanent {
		entry.Format = formatWithoutKept
	}
	text, err := json.MarshalIndent(entry.withPaths(func(name string) string {
		if relative, err := filepath.Rel(machine.HostPath(j.dir), machine.HostPath(name)); err == nil {
			return filepath.ToSlash(relative)
		}
		return name
	}), "", " ")
	if err == nil {
		err = replace(machine.HostPath(file), text, entry.access(file))
	}
	if err == nil && entry.file == "" {
		entry.file = file
		j.Entries = append(j.Entries, entry)
	}
	return err
}

// Forget removes the newest entry, once it has been undone.
func (j *Journal) Forget() error {
	if err := os.Remove(machine.HostPath(j.Last().file)); err != nil {
		return err
	}
	_ = j.Last().removeBelongings() // What is left only takes room.
	j.Entries = j.Entries[:len(j.Entries)-1]
	return nil
}
