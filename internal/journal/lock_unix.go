//go:build unix

package journal

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/culprit/culprit/internal/machine"
)

// lock takes a lock that the kernel drops when its holders have died.
func lock(dir string) (*os.File, error) {
	const attempts = 5
	name := filepath.Join(dir, "lock")
	for range attempts {
		if err := makeFolder(dir); err != nil {
			return nil, err
		}
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o644)
		if machine.IsAbsent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			file.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) {
				return nil, ErrBusy
			}
			return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
		}
		// The last holder removes the file of an empty journal, and a lock on that one guards nothing.
		held, _ := file.Stat()
		if current, err := os.Stat(name); err == nil && os.SameFile(held, current) {
			// Whoever may change the folder may take the lock. Only its creator can say so, and has.
			_ = accessIn(dir, 0o666).giveWhatItCan(file)
			return file, nil
		}
		file.Close()
	}
	return nil, ErrBusy
}

func share(lock *os.File, cmd *exec.Cmd) { cmd.ExtraFiles = []*os.File{lock} }

// discard removes the file while it is still locked.
func discard(lock *os.File) {
	_ = os.Remove(lock.Name()) // One that stays does no harm.
	lock.Close()
}
