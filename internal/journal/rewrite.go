package journal

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/machine"
)

// While another program is at work, a file beside the entry is touched at each pulse. After a crash its time tells
// what that program wrote from what the user has written since.
const (
	pulseSuffix = ".pulse"
	pulse       = time.Second
	missedPulse = 10 * pulse
)

func (e *Entry) pulseFile() string {
	return strings.TrimSuffix(machine.HostPath(e.file), ".json") + pulseSuffix
}

// withPulse runs some work. The entry must have been saved.
func (e *Entry) withPulse(work func() error) error {
	if err := replace(e.pulseFile(), nil, accessIn(filepath.Dir(e.pulseFile()), 0o664)); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case now := <-time.After(pulse):
				_ = os.Chtimes(e.pulseFile(), now, now) // Without it an undo only spares more.
			}
		}
	}()
	defer close(done)
	return work()
}

// writtenInTime reports whether a file was last written while another program worked for the entry, or before.
func (e *Entry) writtenInTime(path string) bool {
	last, err := os.Stat(e.pulseFile())
	if err != nil {
		return false
	}
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Before(last.ModTime().Add(missedPulse))
}

// Rewrite records some files before and after a program changes them, also if it fails.
// The work is given a function that puts them back, for another attempt.
func (j *Journal) Rewrite(entry *Entry, files []string, work func(startOver func() error) error) error {
	first := len(entry.Changes)
	for _, file := range files {
		change, err := Watch(file)
		if err != nil {
			return err
		}
		entry.Changes = append(entry.Changes, change)
	}
	changes := entry.Changes[first:]
	if err := j.Save(entry); err != nil {
		return err
	}
	if err := entry.reserveRoom(); err != nil {
		return err
	}
	failure := entry.withPulse(func() error { return work(func() error { return revert(changes) }) })
	for i := range changes {
		state, err := changes[i].Now()
		if err != nil {
			return cmp.Or(failure, err)
		}
		changes[i].After = &state
	}
	return cmp.Or(failure, j.Save(entry))
}
