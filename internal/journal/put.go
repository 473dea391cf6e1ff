package journal

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/culprit/culprit/internal/machine"
)

// pendingSuffix marks a file that is about to take another's place. The name is
// fixed, so that undoing can find one that a crash left.
const pendingSuffix = ".culprit-new"

var errSharedInode = errors.New("it belongs to another user and has other hard links, so only its owner can replace it")

// put gives a path a state. A file that is there keeps its owner and permissions.
func put(path string, state State) error {
	path = machine.HostPath(path)
	switch {
	case state.Absent:
		return cmp.Or(removeIfPresent(path+pendingSuffix), removeIfPresent(path))
	case state.Link != "":
		return swapIn(path, func(pending string) error { return os.Symlink(state.Link, pending) })
	}
	old, err := os.Lstat(path)
	if err != nil || !old.Mode().IsRegular() {
		fresh := accessIn(filepath.Dir(path), state.Mode)
		// The folder's group gains nothing that the state does not give to everybody.
		fresh.mode = state.Mode
		return replace(path, state.Content, fresh)
	}
	// Replacing comes first, since a file may be a hard link into a shared cache.
	err = swapIn(path, func(pending string) error {
		return create(pending, bytes.NewReader(state.Content), accessOf(path, old).give)
	})
	switch {
	case !errors.Is(err, errOwnerLost):
		return err
	case hardLinks(old) > 1:
		return &fs.PathError{Op: "replace", Path: path, Err: errSharedInode}
	}
	return overwrite(path, state.Content)
}

// replace writes a file whose owner is of no consequence to what was there before.
func replace(path string, content []byte, wanted access) error {
	return swapIn(path, func(pending string) error { return create(pending, bytes.NewReader(content), wanted.giveWhatItCan) })
}

// swapIn has write make a path's successor, which then takes its place in one step.
func swapIn(path string, write func(pending string) error) error {
	pending := path + pendingSuffix
	if err := removeIfPresent(pending); err != nil {
		return err
	}
	err := write(pending)
	if err == nil {
		err = os.Rename(pending, path)
	}
	if err != nil {
		return errors.Join(err, removeIfPresent(pending))
	}
	syncFolder(filepath.Dir(path))
	return nil
}

func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync() // Some file systems cannot sync a folder, and order its changes anyway.
		dir.Close()
	}
}

// create keeps a new file private until permit says who may use it.
func create(path string, content io.Reader, permit func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, permit(file), file.Sync(), file.Close())
}

// overwrite writes in place, which is the only way to change another user's file and leave it theirs.
func overwrite(path string, content []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, failure := file.WriteAt(content, 0)
	if failure != nil {
		// The old contents need no new room, even on a full disk.
		content = old
		_, err = file.WriteAt(content, 0)
	}
	return cmp.Or(failure, err, file.Truncate(int64(len(content))), file.Sync(), file.Close())
}

// makeFolder creates a folder and those above it, each as open as its parent, so
// that the other users of a shared environment can go on changing it.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !machine.IsAbsent(err) || dir == filepath.Dir(dir) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	if folder, err := os.Open(dir); err == nil {
		// Windows and some file systems have no modes, and the folder serves its creator regardless.
		_ = accessIn(filepath.Dir(dir), fs.ModePerm|fs.ModeSetgid).giveWhatItCan(folder)
		folder.Close()
	}
	return nil
}

func removeIfPresent(path string) error {
	if _, err := os.Lstat(path); machine.IsAbsent(err) {
		return nil
	}
	return os.Remove(path)
}
