package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// State is what is at a path: a file, a link, or nothing.
type State struct {
	Content []byte      `json:"content,omitempty"`
	Mode    fs.FileMode `json:"mode,omitempty"`
	Link    string      `json:"link,omitempty"`
	Absent  bool        `json:"absent,omitempty"`
}

func (s State) equal(other State) bool {
	return s.Absent == other.Absent && s.Link == other.Link && bytes.Equal(s.Content, other.Content)
}

// Change is one path's state before and after. After is nil while a package
// manager may be rewriting the file.
type Change struct {
	Path   string `json:"path"`
	Before State  `json:"before"`
	After  *State `json:"after"`
}

// Watch begins the record of a path that is about to change. A link to a file
// stays a link, and what changes is the file behind it.
func Watch(path string) (Change, error) {
	before, err := look(behindLinks(path))
	if err == nil && before.Link != "" {
		err = &fs.PathError{Op: "replace", Path: machine.HostPath(path), Err: errBrokenLink}
	}
	return Change{Path: path, Before: before}, err
}

var errBrokenLink = errors.New("it is a link that leads nowhere")

// behindLinks returns the path itself if it leads nowhere.
func behindLinks(path string) string {
	if live := machine.Live(); live.Readlink(path) != "" && live.Exists(path) {
		return live.Real(path)
	}
	return path
}

// file returns where the change is made.
func (c Change) file() string {
	if c.Before.Absent || c.Before.Link != "" || (c.After != nil && c.After.Link != "") {
		return c.Path
	}
	return behindLinks(c.Path)
}

// Now returns the present state of what was changed.
func (c Change) Now() (State, error) { return look(c.file()) }

func look(path string) (State, error) {
	path = machine.HostPath(path)
	info, err := os.Lstat(path)
	switch {
	case machine.IsAbsent(err):
		return State{Absent: true}, nil
	case err != nil:
		return State{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return State{Link: target}, err
	case !info.Mode().IsRegular():
		return State{}, &fs.PathError{Op: "replace", Path: path, Err: machine.ErrNotRegular}
	}
	content, err := os.ReadFile(path)
	return State{Content: content, Mode: info.Mode().Perm()}, err
}

// File is a state that a path is to have.
type File struct {
	Path string
	State
	// CopyOf names another file whose contents it holds, and which may be private.
	CopyOf string
}

// record returns the change that would give a file its state.
func (f File) record() (change Change, err error) {
	if f.Link != "" {
		change.Path = f.Path
		change.Before, err = look(f.Path)
	} else {
		change, err = Watch(f.Path)
	}
	f.Mode = cmp.Or(change.Before.Mode, f.Mode, 0o644)
	if change.Before.Absent && f.CopyOf != "" && !openToAll(f.CopyOf, f.Path) {
		f.Mode = 0o600
	}
	change.After = &f.State
	return change, err
}

// Write records the files in an entry, and then writes them.
func (j *Journal) Write(entry *Entry, files []File) error {
	for _, file := range files {
		change, err := file.record()
		if err != nil {
			return err
		}
		entry.Changes = append(entry.Changes, change)
		at := len(entry.Folders)
		for dir := path.Dir(file.Path); !slices.Contains(entry.Folders, dir); dir = path.Dir(dir) {
			if _, err := os.Stat(machine.HostPath(dir)); !machine.IsAbsent(err) {
				break
			}
			entry.Folders = slices.Insert(entry.Folders, at, dir)
		}
	}
	if err := j.Save(entry); err != nil {
		return err
	}
	for _, change := range entry.Changes[len(entry.Changes)-len(files):] {
		if err := makeFolder(machine.HostPath(path.Dir(change.Path))); err != nil {
			return err
		}
		if err := put(change.file(), *change.After); err != nil {
			return err
		}
	}
	return nil
}

// Conflicts lists the files that someone else has changed since.
func (e *Entry) Conflicts() (paths []string) {
	for _, change := range e.Changes {
		now, err := change.Now()
		ours := func(c Change) bool {
			return c.Path == change.Path && (c.After == nil || now.equal(*c.After) || now.equal(c.Before) || c.halfWritten(now))
		}
		if (err != nil || !slices.ContainsFunc(e.Changes, ours)) && !slices.Contains(paths, change.Path) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// halfWritten recognises an undo that was killed between the two steps of overwrite.
func (c Change) halfWritten(now State) bool {
	restored := c.Before.Content
	fixed := c.After.Content
	return len(restored) < len(fixed) && bytes.Equal(now.Content, slices.Concat(restored, fixed[len(restored):]))
}

// Unclaimed returns the files that were changed after an interruption, either
// by the package manager or by the user, each under the name that Restore keeps it by.
func (e *Entry) Unclaimed() (kept []File) {
	for _, change := range e.Changes {
		now, err := change.Now()
		changed := err == nil && change.After == nil && !change.Before.Absent && !now.Absent && !now.equal(change.Before)
		if changed && !e.writtenInTime(machine.HostPath(change.file())) {
			name := fmt.Sprintf("%s.before-undo-%08x", change.Path, crc32.ChecksumIEEE(now.Content))
			if !openToAll(change.Path, name) {
				now.Mode = 0o600
			}
			kept = append(kept, File{Path: name, State: now})
		}
	}
	return kept
}

// Reverts lists the changes that Restore takes back. A file that has appeared
// since an interruption may be the user's, and stays.
func (e *Entry) Reverts() (first []Change) {
	for _, change := range e.Changes {
		listed := slices.ContainsFunc(first, func(c Change) bool { return c.Path == change.Path })
		if !listed && (change.After != nil || !change.Before.Absent) {
			first = append(first, change)
		}
	}
	return first
}

// Restore puts every file back as it was before the entry. It can be repeated.
func (e *Entry) Restore() error {
	if err := removeIfPresent(e.reserveFile()); err != nil {
		return err
	}
	for _, file := range e.Unclaimed() {
		if err := put(file.Path, file.State); err != nil {
			return err
		}
	}
	if err := revert(e.Reverts()); err != nil {
		return err
	}
	for _, dir := range slices.Backward(e.Folders) {
		_ = os.Remove(machine.HostPath(dir)) // One that has gained other files stays.
	}
	return nil
}

func revert(changes []Change) error {
	// Removing comes first, as it makes room on a full disk.
	bySize := func(a, b Change) int { return len(a.Before.Content) - len(b.Before.Content) }
	for _, change := range slices.SortedStableFunc(slices.Values(changes), bySize) {
		err := removeIfPresent(machine.HostPath(change.file()) + pendingSuffix)
		if now, _ := change.Now(); err == nil && !now.equal(change.Before) {
			err = put(change.file(), change.Before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
