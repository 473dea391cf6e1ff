package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// A name and a version do not say what a package holds: it may have been built here, or patched.
// So the files of a package that is to be replaced are kept in a folder beside the entry.

// Kept is a package whose files the journal holds.
type Kept struct {
	Conda bool   `json:"conda,omitempty"`
	Name  string `json:"name"`
	// Files counts them, which shows whether some have been deleted since.
	Files int `json:"files"`
}

// Saved returns when the entry was last written.
func (e *Entry) Saved() (time.Time, error) {
	info, err := os.Stat(machine.HostPath(e.file))
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (e *Entry) keptRoot() string {
	return strings.TrimSuffix(machine.HostPath(e.file), ".json") + ".kept"
}

// keptFolder is laid out like the environment.
func (e *Entry) keptFolder(kept Kept) string {
	manager := "wheel-"
	if kept.Conda {
		manager = "conda-"
	}
	return filepath.Join(e.keptRoot(), manager+filepath.Base(kept.Name))
}

// Holds reports whether a package's files have been kept.
func (e *Entry) Holds(pkg Package) bool {
	return slices.ContainsFunc(e.Kept, func(kept Kept) bool { return kept.Conda == pkg.Conda && kept.Name == pkg.Name })
}

// Keep holds on to a package's files, which are given relative to their environment. The entry must have been saved.
func (j *Journal) Keep(entry *Entry, pkg Package, prefix string, files []string) error {
	kept := Kept{Conda: pkg.Conda, Name: pkg.Name}
	folder := entry.keptFolder(kept)
	if err := cmp.Or(os.RemoveAll(folder), makeFolder(entry.keptRoot())); err != nil {
		return err
	}
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		info, err := os.Lstat(filepath.Join(machine.HostPath(prefix), file))
		if machine.IsAbsent(err) || (err == nil && info.IsDir()) {
			continue
		}
		if err := mirror(machine.HostPath(prefix), folder, file); err != nil {
			return err
		}
		kept.Files++
	}
	entry.Kept = append(entry.Kept, kept)
	return j.Save(entry)
}

// keptFiles lists a package's kept files, relative to their environment.
func (e *Entry) keptFiles(kept Kept) (files []string, err error) {
	folder := e.keptFolder(kept)
	err = fs.WalkDir(os.DirFS(folder), ".", func(file string, found fs.DirEntry, err error) error {
		if err == nil && !found.IsDir() {
			files = append(files, file)
		}
		return err
	})
	if err != nil && !machine.IsAbsent(err) {
		return nil, err
	}
	if len(files) < kept.Files {
		return nil, fmt.Errorf("%s has only %d of the %d files that were kept of %s", folder, len(files), kept.Files, kept.Name)
	}
	return files, nil
}

// Differing lists the kept files of a package that the environment now lacks, or has with other contents.
func (e *Entry) Differing(kept Kept, prefix string) ([]string, error) {
	files, err := e.keptFiles(kept)
	return slices.DeleteFunc(files, func(file string) bool {
		return sameContents(filepath.Join(e.keptFolder(kept), file), filepath.Join(machine.HostPath(prefix), file))
	}), err
}

// PutBack gives the environment a package's kept files. It can be repeated.
func (e *Entry) PutBack(kept Kept, prefix string) error {
	files, err := e.Differing(kept, prefix)
	for _, file := range files {
		if err := mirror(e.keptFolder(kept), machine.HostPath(prefix), file); err != nil {
			return err
		}
	}
	return err
}

// mirror gives one tree a file of another, by a hard link where it can, since that takes no room.
func mirror(from, to, file string) error {
	if err := mirrorFolder(from, to, filepath.Dir(file)); err != nil {
		return err
	}
	original := filepath.Join(from, file)
	duplicate := filepath.Join(to, file)
	if err := removeIfPresent(duplicate); err != nil {
		return err
	}
	if target, err := os.Readlink(original); err == nil {
		return os.Symlink(target, duplicate)
	}
	if os.Link(original, duplicate) == nil {
		return nil
	}
	return copyFile(original, duplicate)
}

// mirrorFolder makes each missing folder as open as its original, and no more.
func mirrorFolder(from, to, dir string) error {
	duplicate := filepath.Join(to, dir)
	if _, err := os.Stat(duplicate); !machine.IsAbsent(err) {
		return err
	}
	if dir != "." {
		if err := mirrorFolder(from, to, filepath.Dir(dir)); err != nil {
			return err
		}
	}
	original := filepath.Join(from, dir)
	info, err := os.Stat(original)
	if err != nil {
		return err
	}
	if err := os.Mkdir(duplicate, 0o700); err != nil {
		return err
	}
	if folder, err := os.Open(duplicate); err == nil {
		wanted := accessOf(original, info)
		// Its files have to be added, and one day removed.
		wanted.mode |= 0o700
		_ = wanted.giveWhatItCan(folder) // Windows and some file systems have no modes.
		folder.Close()
	}
	return nil
}

// copyFile also copies the time of the last change, by which Python judges its compiled modules.
func copyFile(original, duplicate string) error {
	source, err := openRegular(original)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(duplicate, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	err = cmp.Or(err, accessOf(original, info).giveWhatItCan(file), file.Sync(), file.Close())
	return cmp.Or(err, os.Chtimes(duplicate, time.Time{}, info.ModTime()))
}

// openRegular refuses anything else unopened, since opening a FIFO can block.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: machine.ErrNotRegular}
	}
	return os.Open(path)
}

func sameContents(one, other string) bool {
	first, firstErr := os.Lstat(one)
	second, secondErr := os.Lstat(other)
	switch {
	case firstErr != nil || secondErr != nil:
		return false
	case os.SameFile(first, second):
		return true
	case first.Mode().Type() != second.Mode().Type() || first.Size() != second.Size():
		return false
	case first.Mode()&fs.ModeSymlink != 0:
		firstTarget, firstErr := os.Readlink(one)
		secondTarget, secondErr := os.Readlink(other)
		return firstErr == nil && secondErr == nil && firstTarget == secondTarget
	}
	firstSum, firstErr := Checksum(one)
	secondSum, secondErr := Checksum(other)
	return firstErr == nil && secondErr == nil && bytes.Equal(firstSum, secondSum)
}

// Checksum returns the SHA-256 of a file of this machine.
func Checksum(path string) ([]byte, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
