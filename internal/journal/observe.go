package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// conda and pixi rewrite files as they install them, and run scripts, so their packages cannot simply be moved in.
// The journal lets them work, and finds what they did by comparing the environment before and after.

// Protection says how a file is kept from an installer.
type Protection int

// The protections.
const (
	// Unprotected is for a file that the installer has no reason to touch.
	Unprotected Protection = iota
	// Linked is for one that it may delete or replace. Its compiled modules are kept too.
	Linked
	// Copied is for one that it may write to in place, such as a log.
	Copied
)

// Observe keeps what an installer may replace, runs it, and records what it did, also if it fails.
// The installer must not outlive this process.
func (j *Journal) Observe(entry *Entry, protect func(file string, size int64) Protection, install func() error) error {
	s, err := j.beginSwap(entry)
	if err != nil {
		return err
	}
	before, err := s.survey()
	if err != nil {
		return err
	}
	if err := s.protect(before, protect); err != nil {
		return err
	}
	if err := s.writeList(&list{Before: before}); err != nil {
		return err
	}
	return cmp.Or(entry.withPulse(install), s.conclude(before))
}

// survey lists an environment. A base environment also holds the cache of packages and other environments, which are no part of it.
func (s swap) survey() (items []item, err error) {
	err = walk(s.prefix, func(file string, found fs.DirEntry) error {
		if found.IsDir() && slices.Contains([]string{Folder, "pkgs", "envs", "conda-bld"}, file) {
			return fs.SkipDir
		}
		info, err := found.Info()
		if machine.IsAbsent(err) {
			return nil
		} else if err != nil {
			return err
		}
		items = append(items, itemOf(file, info))
		if found.IsDir() && !canList(s.installed(file)) {
			return fs.SkipDir
		}
		return nil
	})
	return items, err
}

// canList is false for another user's private folder, which the installer cannot change either.
func canList(dir string) bool {
	folder, err := os.Open(dir)
	if err == nil {
		folder.Close()
	}
	return !errors.Is(err, fs.ErrPermission)
}

func (s swap) protect(before []item, protect func(file string, size int64) Protection) error {
	ways := map[string]func(from, to string) error{}
	for _, found := range before {
		if !found.Mode.IsRegular() && found.Mode&fs.ModeSymlink == 0 {
			continue
		}
		file := string(found.Path)
		switch protection := protect(file, found.Size); {
		case protection == Linked:
			ways[file] = linkOrCopy
		case protection == Copied && !isBytecode(file):
			ways[file] = copyFile
		}
	}
	for _, file := range bytecodeOf(s.prefix, slices.Collect(maps.Keys(ways))) {
		ways[file] = linkOrCopy
	}
	for file, transfer := range ways {
		// What cannot be read counts as lost if it does change.
		if err := s.keep(file, transfer); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// conclude replaces the list of everything by that of the differences, and lets go of the files that were kept in vain.
func (s swap) conclude(before []item) error {
	differences, untouched, err := s.compare(before)
	if err != nil {
		return err
	}
	for _, file := range untouched {
		if err := os.Remove(s.held(file)); err != nil {
			return err
		}
	}
	return s.writeList(differences)
}

// compare returns how the environment differs from a survey, and the kept files that it still has.
func (s swap) compare(before []item) (differences *list, untouched []string, err error) {
	after, err := s.survey()
	if err != nil {
		return nil, nil, err
	}
	was := byPath(before)
	is := byPath(after)
	differences = new(list)
	for _, now := range after {
		file := string(now.Path)
		old, existed := was[now.Path]
		kept := existed && !old.Mode.IsDir() && exists(s.held(file))
		switch {
		case now == old && !kept, now.Mode.IsDir() && old.Mode.IsDir():
		case now == old && sameContents(s.held(file), s.installed(file)):
			untouched = append(untouched, file)
		case !existed || kept || old.Mode.IsDir():
			differences.Added = append(differences.Added, now)
		}
	}
	for _, old := range before {
		switch {
		case is[old.Path] == old:
		case old.Mode.IsDir():
			differences.Folders = append(differences.Folders, old)
		case !s.holdsIntact(old) && !isBytecode(string(old.Path)):
			differences.Lost = append(differences.Lost, old.Path)
		}
	}
	// A folder would come back empty, and Python would take it for a package.
	differences.Folders = slices.DeleteFunc(differences.Folders, func(folder item) bool {
		isInside := func(file name) bool { return strings.HasPrefix(string(file), string(folder.Path)+"/") }
		return slices.ContainsFunc(differences.Lost, isInside)
	})
	return differences, untouched, nil
}

// holdsIntact is false also for a file that was linked, and has then been written to in place.
func (s swap) holdsIntact(old item) bool {
	info, err := os.Lstat(s.held(string(old.Path)))
	return err == nil && old.matches(info)
}

func byPath(items []item) map[name]item {
	found := make(map[name]item, len(items))
	for _, listed := range items {
		found[listed.Path] = listed
	}
	return found
}
