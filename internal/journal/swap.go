package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// A swap is one change to the files of an environment's packages. A name and a version do not say what a
// package holds, since it may have been built here or patched, so the swap keeps the files themselves.
//
// It has a folder beside its entry, and goes through these steps, which an undo takes backwards:
//
//  1. Whatever is to be replaced goes into files/, which is laid out like the environment.
//  2. list.json is written. It says how to tell what is new.
//  3. The new files arrive.
//
// So a swap without a list has added nothing, and is undone by moving files/ back. An undo only deletes and renames,
// which needs neither an installer nor room on the disk.
type swap struct {
	// dir and prefix, the environment, are paths of this machine.
	dir, prefix string
}

// list is what a swap has done. All paths are relative to the environment.
type list struct {
	// Kept counts the files that are held, which shows whether some have been deleted since.
	Kept int `json:"kept"`
	// Added is what is new or has been replaced. A folder comes before what is in it.
	Added []item `json:"added,omitempty"`
	// Folders are those that an installer removed, or made anew with another mode.
	Folders []item `json:"folders,omitempty"`
	// Lost are the files that an installer changed or removed unannounced, so that they were not kept.
	Lost []name `json:"lost,omitempty"`
	// Before is the whole environment. It stands in for the three above until the installer has ended.
	Before []item `json:"before,omitempty"`
}

// item is enough of a file to see that it has been written to.
type item struct {
	Path     name        `json:"path"`
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size,omitempty"`
	Modified int64       `json:"modified,omitempty"`
}

func itemOf(path string, info fs.FileInfo) item {
	found := item{Path: name(path), Mode: info.Mode()}
	if !info.IsDir() {
		found.Size = info.Size()
		found.Modified = info.ModTime().UnixNano()
	}
	return found
}

// matches allows for archives and file systems that round times, or give a link a new one.
func (i item) matches(info fs.FileInfo) bool {
	const coarsestClock = 2 * time.Second
	if info.Mode().Type() != i.Mode.Type() || info.Size() != i.Size {
		return false
	}
	return !info.Mode().IsRegular() || info.ModTime().Sub(time.Unix(0, i.Modified)).Abs() <= coarsestClock
}

// name is a path with Go's escapes in JSON, which has no way to write bytes that are not UTF-8.
type name string

func (n name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (n *name) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	if err != nil || !filepath.IsLocal(path) {
		return fmt.Errorf("%q is no path within an environment", text)
	}
	*n = name(path)
	return nil
}

const keptSuffix = ".kept"

func (e *Entry) keptRoot() string {
	return strings.TrimSuffix(machine.HostPath(e.file), ".json") + keptSuffix
}

// swap returns one of the entry's swaps, which are numbered from 1.
func (e *Entry) swap(number int) swap {
	return swap{dir: filepath.Join(e.keptRoot(), strconv.Itoa(number)), prefix: machine.HostPath(e.Prefix)}
}

// beginSwap puts a new swap on record.
func (j *Journal) beginSwap(entry *Entry) (swap, error) {
	entry.Swaps++
	if err := j.Save(entry); err != nil {
		entry.Swaps--
		return swap{}, err
	}
	s := entry.swap(entry.Swaps)
	if err := makeFolder(s.dir); err != nil {
		return swap{}, err
	}
	return s, entry.reserveRoom()
}

func (s swap) files() string    { return filepath.Join(s.dir, "files") }
func (s swap) listFile() string { return filepath.Join(s.dir, "list.json") }

// installed and held return where a file lies in the environment, and in the journal.
func (s swap) installed(file string) string { return filepath.Join(s.prefix, file) }
func (s swap) held(file string) string      { return filepath.Join(s.files(), file) }

// keptFiles lists what the swap holds, without folders.
func (s swap) keptFiles() (files []string, err error) {
	err = walk(s.files(), func(file string, found fs.DirEntry) error {
		if !found.IsDir() {
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func (s swap) writeList(written *list) error {
	kept, err := s.keptFiles()
	if err != nil {
		return err
	}
	written.Kept = len(kept)
	text, err := json.Marshal(written)
	if err != nil {
		return err
	}
	return replace(s.listFile(), text, accessIn(s.dir, 0o664))
}

// readList returns nil if the swap has added nothing yet, or nothing any more.
func (s swap) readList() (*list, error) {
	file, err := openRegular(s.listFile())
	if machine.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	read := new(list)
	if err := json.NewDecoder(file).Decode(read); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", s.listFile(), err)
	}
	return read, nil
}

// walk visits all that is in a folder, which need not exist, by its relative path. It follows no link within it.
func walk(dir string, visit func(file string, found fs.DirEntry) error) error {
	top := dir + string(filepath.Separator)
	return filepath.WalkDir(top, func(path string, found fs.DirEntry, err error) error {
		switch {
		case machine.IsAbsent(err):
			return nil
		case err != nil || path == top:
			return err
		}
		file, err := filepath.Rel(dir, path)
		return cmp.Or(err, visit(filepath.ToSlash(file), found))
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isFolder is also true of a link to one.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
