package journal

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// WayBack is what it takes to undo an entry's swaps. Its paths are relative to the environment.
type WayBack struct {
	// Changed are the files that would be removed or replaced, and that somebody has written since the fix.
	Changed []string
	// Lost are the files that an installer changed unannounced, and that cannot be brought back.
	Lost []string

	entry *Entry
	// brought holds the files and folders that the fix put in.
	brought map[string]bool
	// steps has the last swap first.
	steps []stepBack
}

type stepBack struct {
	swap
	// list is nil if the swap has nothing in the environment.
	list *list
	// surveyed says that an installer was interrupted, so that the list was worked out just now.
	surveyed bool
	kept     []string
}

// Brought reports whether the fix put a file or a folder into the environment.
func (w *WayBack) Brought(file string) bool { return w.brought[file] }

// WayBack reads the entry's swaps, and changes nothing.
func (e *Entry) WayBack() (*WayBack, error) {
	way := &WayBack{entry: e, brought: map[string]bool{}}
	// Only the last swap to touch a file says what it should be now.
	seen := map[string]bool{}
	for number := e.Swaps; number > 0; number-- {
		step, err := way.read(e.swap(number))
		if err != nil {
			return nil, err
		}
		way.noteChanges(step, seen)
		way.steps = append(way.steps, step)
	}
	return way, nil
}

func (w *WayBack) read(s swap) (step stepBack, err error) {
	step.swap = s
	if step.kept, err = s.keptFiles(); err != nil {
		return step, err
	}
	if step.list, err = s.readList(); err != nil {
		return step, err
	}
	if step.list == nil && w.entry.Done {
		return step, fmt.Errorf("%s has been deleted, and with it the way back", s.listFile())
	} else if step.list == nil {
		return step, nil
	}
	if step.list.Before != nil {
		step.surveyed = true
		step.list, _, err = s.compare(step.list.Before)
		return step, err
	}
	if len(step.kept) < step.list.Kept && w.entry.Done {
		err = fmt.Errorf("%s has only %d of the %d files that were kept", s.files(), len(step.kept), step.list.Kept)
	}
	return step, err
}

func (w *WayBack) noteChanges(step stepBack, seen map[string]bool) {
	note := func(file string, isOurs func(fs.FileInfo) bool) {
		if seen[file] || isBytecode(file) {
			return
		}
		seen[file] = true
		if info, err := os.Lstat(step.installed(file)); err == nil && !info.IsDir() && !isOurs(info) {
			w.Changed = append(w.Changed, file)
		}
	}
	if step.list != nil {
		for _, added := range step.list.Added {
			file := string(added.Path)
			inTime := !step.surveyed || w.entry.writtenInTime(step.installed(file))
			w.brought[file] = w.brought[file] || inTime
			note(file, func(info fs.FileInfo) bool { return inTime && added.matches(info) })
		}
		for _, file := range step.list.Lost {
			w.Lost = append(w.Lost, string(file))
		}
	}
	for _, file := range step.kept {
		note(file, func(fs.FileInfo) bool { return sameContents(step.held(file), step.installed(file)) })
	}
}

// Go removes what the swaps added and brings back what they kept, except for the spared files, which stay as they are.
// It can be interrupted at any point, and a new WayBack then goes on from there. The entry must not be marked as done.
func (w *WayBack) Go(spared map[string]bool) error {
	for _, step := range w.steps {
		for _, file := range step.kept {
			// A pending file is a copy that was interrupted, whose original is still in place.
			if (spared[file] && exists(step.installed(file))) || strings.HasSuffix(file, pendingSuffix) {
				if err := os.Remove(step.held(file)); err != nil {
					return err
				}
			}
		}
		if err := step.removeAdded(spared); err != nil {
			return err
		}
		if exists(step.files()) {
			if err := move(step.files(), step.prefix); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeAdded deletes the list last, and before any kept file returns to a path that is on it.
func (s stepBack) removeAdded(spared map[string]bool) error {
	if s.list == nil {
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(s.list.Added), func(added item) bool { return spared[string(added.Path)] })
	for _, file := range bytecodeOf(s.prefix, pathsOf(added)) {
		if err := os.Remove(s.installed(file)); err != nil {
			return err
		}
	}
	sourceFolders := map[string]bool{}
	for _, gone := range slices.Backward(added) {
		file := string(gone.Path)
		if gone.Mode.IsDir() {
			s.removeAddedFolder(file)
			continue
		}
		if err := cmp.Or(removeFile(s.installed(file)+pendingSuffix), removeFile(s.installed(file))); err != nil {
			return err
		}
		if strings.HasSuffix(file, ".py") {
			sourceFolders[path.Dir(file)] = true
		}
	}
	for dir := range sourceFolders {
		removeIfEmpty(s.installed(dir + "/" + bytecodeFolder))
	}
	for _, folder := range s.list.Folders {
		dir := s.installed(string(folder.Path))
		if err := cmp.Or(os.MkdirAll(dir, folder.Mode), os.Chmod(dir, folder.Mode)); err != nil {
			return err
		}
	}
	if err := os.Remove(s.listFile()); err != nil {
		return err
	}
	syncFolder(s.dir)
	return nil
}

// removeAddedFolder leaves a folder that has gained other files than Python's own.
func (s stepBack) removeAddedFolder(dir string) {
	left, _ := os.ReadDir(s.installed(dir)) // It may be gone already.
	if len(left) == 1 && left[0].Name() == bytecodeFolder {
		_ = os.RemoveAll(s.installed(dir + "/" + bytecodeFolder)) // What stays holds no module.
	}
	removeIfEmpty(s.installed(dir))
}

// removeFile leaves a folder of that name, which is not what was added.
func removeFile(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	return removeIfPresent(path)
}

func removeIfEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir) // It fails unless the folder is empty.
	}
}
