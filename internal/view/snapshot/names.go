package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/culprit/culprit/internal/machine"
)

// failure is an error by its name, since each system has its own numbers. Any
// other text is the reason why the question was undetermined at the time.
type failure string

const absent failure = "ENOENT"

var errnos = []struct {
	name  failure
	errno syscall.Errno
}{
	{absent, syscall.ENOENT}, {"ENOTDIR", syscall.ENOTDIR}, {"EACCES", syscall.EACCES}, {"EPERM", syscall.EPERM},
	{"EROFS", syscall.EROFS}, {"ELOOP", syscall.ELOOP}, {"ENAMETOOLONG", syscall.ENAMETOOLONG},
	{"EINVAL", syscall.EINVAL}, {"ESRCH", syscall.ESRCH},
}

func failureOf(err error) failure {
	if err == nil {
		return ""
	}
	for _, known := range errnos {
		if errors.Is(err, known.errno) && !errors.Is(err, machine.ErrUndetermined) {
			return known.name
		}
	}
	return failure(machine.Reason(err))
}

func (f failure) err() error {
	if f == "" {
		return nil
	}
	for _, known := range errnos {
		if f == known.name {
			return known.errno
		}
	}
	return machine.UndecidedError(f)
}

// notRecorded is the answer to a question that was not asked when the snapshot was taken.
type notRecorded struct{ part part }

// part is what was asked for. It is "" where a path itself is unknown.
type part string

const (
	contents    part = "the contents of"
	nativeFacts part = "the symbols or strings of"
	variable    part = "the variable"
	gpuCodePart part = "the GPU code of"
)

func (notRecorded) Error() string { return "the snapshot does not hold that" }
func (notRecorded) Unwrap() error { return machine.ErrUndetermined }

var errNotRecorded = notRecorded{}

// fileType is the letter that find(1) has for a type of file.
type fileType string

var fileTypes = []struct {
	letter fileType
	mode   fs.FileMode
}{{"d", fs.ModeDir}, {"l", fs.ModeSymlink}, {"p", fs.ModeNamedPipe}, {"s", fs.ModeSocket}, {"c", fs.ModeDevice}}

func typeOf(mode fs.FileMode) fileType {
	for _, known := range fileTypes {
		if mode&known.mode != 0 {
			return known.letter
		}
	}
	return "f"
}

func (t fileType) mode() fs.FileMode {
	for _, known := range fileTypes {
		if t == known.letter {
			return known.mode
		}
	}
	return 0
}

const setUID = 0o4000

func permissionsOf(mode fs.FileMode) uint32 {
	if mode&fs.ModeSetuid != 0 {
		return uint32(mode.Perm()) | setUID
	}
	return uint32(mode.Perm())
}

func (n *node) info() machine.Info {
	mode := n.Type.mode() | fs.FileMode(n.Mode).Perm()
	if n.Mode&setUID != 0 {
		mode |= fs.ModeSetuid
	}
	id := machine.FileID{Device: n.Device, Inode: n.ID}
	return machine.Info{ID: id, Mode: mode, Size: n.Size, UID: n.UID, GID: n.GID, Modified: n.Modified}
}

func bytesKey(name string, n int) string { return fmt.Sprint(name, " ", n) }
