package journal

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
)

const scratchName = "scratch"

// Scratch returns a folder for work in progress, on the journal's file system. It does not outlast the lock.
func (j *Journal) Scratch() string { return j.dir + "/" + scratchName }

// sweep removes what a run that was killed has left besides its entry. Failures leave only what takes room.
func (j *Journal) sweep() {
	dir := machine.HostPath(j.dir)
	found, _ := os.ReadDir(dir)
	for _, file := range found {
		suffix := filepath.Ext(file.Name())
		entry := filepath.Join(dir, strings.TrimSuffix(file.Name(), suffix)+".json")
		orphaned := (suffix == keptSuffix || suffix == pulseSuffix) && !exists(entry)
		if orphaned || file.Name() == scratchName || suffix == pendingSuffix {
			_ = os.RemoveAll(filepath.Join(dir, file.Name()))
		}
	}
}

func (e *Entry) reserveFile() string { return filepath.Join(e.keptRoot(), "reserve") }

// reserveRoom sets aside what an undo needs on a full disk: room to write the entry again, and the files that are in it.
func (e *Entry) reserveRoom() error {
	const forFolders = 256 << 10
	info, err := os.Stat(machine.HostPath(e.file))
	if err != nil {
		return err
	}
	if err := makeFolder(e.keptRoot()); err != nil {
		return err
	}
	// A file system that compresses would set nothing aside for zeros.
	filling := make([]byte, 3*info.Size()+forFolders)
	_, _ = rand.Read(filling) // It never fails.
	return replace(e.reserveFile(), filling, accessIn(e.keptRoot(), 0o644))
}

// BeginUndo frees the room that was set aside, and marks the entry as unfinished.
func (j *Journal) BeginUndo(entry *Entry) error {
	if err := removeIfPresent(entry.reserveFile()); err != nil || !entry.Done {
		return err
	}
	entry.Done = false
	err := j.Save(entry)
	entry.Done = err != nil
	return err
}

// Usage is the size of the files that a journal keeps, in bytes.
type Usage struct {
	Held int64
	// Alone is the part that no hard link shares, as with an installer's cache. Dropping the journal frees only this.
	Alone int64
}

// Usage measures what the journal keeps of replaced packages.
func (j *Journal) Usage() (usage Usage) {
	for _, entry := range j.Entries {
		for number := 1; number <= entry.Swaps; number++ {
			// What cannot be read is left out of the sum.
			_ = walk(entry.swap(number).files(), func(_ string, found fs.DirEntry) error {
				if info, err := found.Info(); err == nil && info.Mode().IsRegular() {
					usage.Held += info.Size()
					if hardLinks(info) == 1 {
						usage.Alone += info.Size()
					}
				}
				return nil
			})
		}
	}
	return usage
}

// Drop gives up undoing, and frees all that was kept for it. The variables stay on record, for later fixes to build on.
func (j *Journal) Drop(variables []finding.VariableEdit) error {
	dropped := j.Entries
	if variables != nil {
		if err := j.Save(&Entry{Variables: variables, Permanent: true, Done: true}); err != nil {
			return err
		}
	}
	// The oldest goes first, so that an interruption leaves entries that can still be undone.
	for _, entry := range dropped {
		if err := os.Remove(machine.HostPath(entry.file)); err != nil {
			return err
		}
		j.Entries = j.Entries[1:]
		if err := entry.removeBelongings(); err != nil {
			return err
		}
	}
	return nil
}

// removeBelongings removes what lies beside an entry.
func (e *Entry) removeBelongings() error {
	return cmp.Or(os.RemoveAll(e.keptRoot()), removeIfPresent(e.pulseFile()))
}
