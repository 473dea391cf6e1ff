package view

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/view/snapshot"
)

// SnapshotEnding ends the names of the snapshots that culprit names itself.
const SnapshotEnding = ".json.gz"

// piped keeps what came through each pipe, since a snapshot may be read twice.
var piped parallel.Memo[string, []byte]

// ReadSnapshot reads a snapshot from a regular file, or from a pipe that the shell
// made, as for <(ssh ...). Any other pipe might never be written to.
func ReadSnapshot(name string) (*snapshot.Snapshot, error) { return readFile(name, snapshot.Read) }

// ReadSnapshotHead is ReadSnapshot for the head alone.
func ReadSnapshotHead(name string) (*snapshot.Head, error) { return readFile(name, snapshot.ReadHead) }

func readFile[T any](name string, read func(io.Reader) (*T, error)) (*T, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %s, so %w", name, machine.Reason(err), snapshot.ErrNotSnapshot)
	}
	file, err := openFile(name, info)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	defer file.Close()
	result, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return result, nil
}

func openFile(name string, info fs.FileInfo) (io.ReadCloser, error) {
	switch {
	case info.Mode()&fs.ModeNamedPipe != 0 && (name == "/dev/stdin" || IsDescriptor(name)):
		data := piped.Get(name, func() []byte { return drain(name) })
		return io.NopCloser(bytes.NewReader(data)), nil
	case !info.Mode().IsRegular():
		return nil, snapshot.ErrNotSnapshot
	case info.Size() == 0:
		return nil, fmt.Errorf("it is empty, so %w", snapshot.ErrNotSnapshot)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s, so %w that can be read", machine.Reason(err), snapshot.ErrNotSnapshot)
	}
	return file, nil
}

// IsDescriptor recognises the names that shells give to <(...).
func IsDescriptor(name string) bool {
	return filepath.Dir(name) == "/dev/fd" || filepath.Dir(name) == "/proc/self/fd"
}

// drain returns what it could read. The reader of snapshots tells if that is too little or too much.
func drain(name string) []byte {
	pipe, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer pipe.Close()
	data, _ := io.ReadAll(io.LimitReader(pipe, snapshot.MaxSize+1))
	return data
}

// IsSnapshot reports whether a file begins as a snapshot does.
func IsSnapshot(name string) bool {
	_, err := ReadSnapshotHead(name)
	return err == nil
}

// IsOtherTarget reports whether a name that ReadSnapshot refused may be an environment or a native file.
func IsOtherTarget(name string, err error) bool {
	return errors.Is(err, snapshot.ErrNotSnapshot) && !strings.HasSuffix(name, SnapshotEnding)
}
