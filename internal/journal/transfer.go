package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// move takes a file or a folder elsewhere. It replaces a file that is there, and adds to a folder.
// At every moment each file is whole in one of the two places, so it can be repeated after an interruption.
func move(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return moveFolder(from, to)
	}
	// Renaming does nothing to two links of one file, and a file that could not be taken out cannot be replaced either.
	if there, err := os.Lstat(to); err == nil && there.Mode() == info.Mode() && sameContents(from, to) {
		return os.Remove(from)
	}
	if os.Rename(from, to) == nil {
		return nil
	}
	if err := copyFile(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

// moveFolder goes file by file where a folder cannot be renamed: between file systems, or from a layer of a container's image.
func moveFolder(from, to string) error {
	if !exists(to) && os.Rename(from, to) == nil {
		return nil
	}
	if err := mirrorFolder(from, to); err != nil {
		return err
	}
	children, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := move(filepath.Join(from, child.Name()), filepath.Join(to, child.Name())); err != nil {
			return err
		}
	}
	return os.Remove(from)
}

// linkOrCopy prefers a hard link, which takes no room.
func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to)
}

// mirrorFolders gives one tree a folder of another, and those above it.
func mirrorFolders(from, to, dir string) error {
	if dir != "." && !isFolder(filepath.Join(to, dir)) {
		if err := mirrorFolders(from, to, filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return mirrorFolder(filepath.Join(from, dir), filepath.Join(to, dir))
}

// mirrorFolder makes a missing folder as open as its original, and no more.
func mirrorFolder(original, duplicate string) error {
	if isFolder(duplicate) {
		return nil
	}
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
	if target, err := os.Readlink(original); err == nil {
		return swapIn(duplicate, func(pending string) error { return os.Symlink(target, pending) })
	}
	source, err := openRegular(original)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return swapIn(duplicate, func(pending string) error {
		return cmp.Or(create(pending, source, accessOf(original, info).giveWhatItCan), os.Chtimes(pending, time.Time{}, info.ModTime()))
	})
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
