package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/snapshot"
)

const snapshotEnding = ".json.gz"

// piped keeps what came through each pipe, since a snapshot may be read twice.
var piped parallel.Memo[string, []byte]

// readFile reads a snapshot from a regular file, or from a pipe that the shell
// made, as for <(ssh ...). Any other pipe might never be written to.
func readFile[T any](name string, read func(io.Reader) (*T, error)) (result *T, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %s, so %w", name, machine.Reason(err), snapshot.ErrNotSnapshot)
	}
	ofShell := info.Mode()&fs.ModeNamedPipe != 0 && (name == "/dev/stdin" || isDescriptor(name))
	switch err = snapshot.ErrNotSnapshot; {
	case ofShell:
		result, err = read(bytes.NewReader(piped.Get(name, func() []byte { return drain(name) })))
	case info.Mode().IsRegular() && info.Size() == 0:
		err = fmt.Errorf("it is empty, so %w", err)
	case info.Mode().IsRegular():
		if file, closed := os.Open(name); closed == nil {
			defer file.Close()
			result, err = read(file)
		} else {
			err = fmt.Errorf("%s, so %w that can be read", machine.Reason(closed), err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return result, nil
}

// isDescriptor recognises the names that shells give to <(...).
func isDescriptor(name string) bool {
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

func isSnapshot(name string) bool {
	_, err := readFile(name, snapshot.ReadHead)
	return err == nil
}

// isOtherTarget reports whether a name that readFile refused may be an environment or a native file.
func isOtherTarget(name string, err error) bool {
	return errors.Is(err, snapshot.ErrNotSnapshot) && !strings.HasSuffix(name, snapshotEnding)
}

// replaceSnapshot refuses to overwrite any other kind of file, since -o is easily taken for the target.
func replaceSnapshot(name string, data []byte) error {
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if _, err := readFile(name, snapshot.ReadHead); err != nil && (errors.Is(err, snapshot.ErrNotSnapshot) || !strings.HasSuffix(name, snapshotEnding)) {
			return fmt.Errorf("%s exists and is not a snapshot, so it was left alone", name)
		}
	}
	if err := os.WriteFile(name, data, 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %s", name, machine.Reason(err))
	}
	return nil
}

// expandFolders replaces a folder of snapshots with those, and passes over what else lies in it.
func expandFolders(args []string) (names []string) {
	for _, arg := range args {
		entries, _ := os.ReadDir(arg) // Anything else is a target.
		var files []string
		for _, entry := range entries {
			if entry.Name()[0] != '.' && !entry.IsDir() {
				files = append(files, filepath.Join(arg, entry.Name()))
			}
		}
		files = slices.DeleteFunc(files, func(file string) bool { return !strings.HasSuffix(file, snapshotEnding) && !isSnapshot(file) })
		if len(files) == 0 || (len(args) > 1 && diagnose.HoldsTarget(machine.Live(), arg)) {
			files = []string{arg}
		}
		names = append(names, files...)
	}
	return names
}
