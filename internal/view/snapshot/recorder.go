package snapshot

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// recorder is a tree that notes every answer that passes through it.
type recorder struct {
	machine.Tree
	mu    sync.Mutex
	notes map[string]*note
	// spellings is nil unless the machine is a Windows one.
	spellings *spellings
	// traces reads Python's source past the recorder, so that none of it is kept.
	traces *imports.Cache
}

func (r *recorder) Traces() *imports.Cache { return r.traces }

// note is a node before it is pruned and redacted.
type note struct {
	node
	id machine.FileID
	// named is set if the path was asked about.
	named, listed bool
	// excerpts are what the readers of a file have declared.
	excerpts map[machine.Excerpt]bool
	entries  []machine.Entry
	patterns []string
}

func (r *recorder) update(name string, change func(*note)) {
	name = r.spellings.of(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.notes[name] == nil {
		r.notes[name] = new(note)
	}
	change(r.notes[name])
}

func (r *recorder) Lstat(name string) (machine.Info, error) {
	info, err := r.Tree.Lstat(name)
	if r.spellings.of(name) != name {
		if machine.IsAbsent(err) && !r.spellings.anyCase.Load() && r.spellings.isListed(name) {
			// Only the spelling was wrong, and the machine asks again.
			return info, err
		}
		r.spellings.anyCase.CompareAndSwap(false, err == nil)
	}
	r.update(name, func(n *note) {
		n.Error = failureOf(err)
		if err != nil {
			return
		}
		n.Type = typeOf(info.Mode)
		n.Mode = permissionsOf(info.Mode)
		n.id = info.ID
		n.UID = info.UID
		n.GID = info.GID
		if info.Mode.IsRegular() {
			n.Size = info.Size
			n.Modified = info.Modified
		}
	})
	return info, err
}

func (r *recorder) Readlink(name string) (string, error) {
	link, err := r.Tree.Readlink(name)
	r.update(name, func(n *note) {
		n.Link = link
		n.Unreadable = failureOf(err)
	})
	return link, err
}

func (r *recorder) ReadDir(dir string) ([]machine.Entry, error) {
	entries, err := r.Tree.ReadDir(dir)
	// That says nothing about reading it as a file.
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, err
	}
	r.update(dir, func(n *note) {
		n.entries = slices.Clone(entries)
		n.listed = err == nil
		n.Unreadable = failureOf(err)
	})
	return entries, err
}

func (r *recorder) Access(name string, want machine.Permission) error {
	err := r.Tree.Access(name, want)
	r.update(name, func(n *note) {
		if n.Access == nil {
			n.Access = map[uint32]failure{}
		}
		n.Access[uint32(want)] = failureOf(err)
		n.named = true
	})
	return err
}

func (r *recorder) Open(name string) (machine.File, error) {
	file, err := r.Tree.Open(name)
	r.update(name, func(n *note) { n.Unreadable = failureOf(err) })
	return file, err
}

func (r *recorder) Keep(name string, excerpt machine.Excerpt) {
	r.update(name, func(n *note) {
		if n.excerpts == nil {
			n.excerpts = map[machine.Excerpt]bool{}
		}
		n.excerpts[excerpt] = true
	})
}

func (r *recorder) Named(name string) { r.update(name, func(n *note) { n.named = true }) }

func (r *recorder) Matching(dir, pattern string) error {
	r.update(dir, func(n *note) {
		if !slices.Contains(n.patterns, pattern) {
			n.patterns = append(n.patterns, pattern)
		}
	})
	return nil
}

// listSearchedFolders lists each folder in which a library was sought in vain.
// One listing is smaller than those answers, and also holds for other names.
func (r *recorder) listSearchedFolders() {
	searched := map[string]bool{}
	for name, n := range r.notes {
		// On Windows the listing also gives each name its spelling.
		if (n.Error == absent && python.IsLibraryName(name)) || r.spellings != nil {
			searched[path.Dir(name)] = true
		}
	}
	for dir := range searched {
		if n := r.notes[dir]; n != nil && !n.listed {
			_, _ = r.ReadDir(dir) // The note has the error.
		}
	}
}

// covers reports whether a name would be in the listing if the folder had it.
func (l *listing) covers(name string) bool {
	if l.windows && isVolume(name) {
		return false
	}
	return l.Whole || isLibrary(name, l.windows) || slices.ContainsFunc(l.Patterns, func(pattern string) bool {
		if l.windows {
			pattern = strings.ToLower(pattern)
			name = strings.ToLower(name)
		}
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// isLibrary takes in Linux's libraries on Windows too, where one is a fault to be named.
func isLibrary(name string, windows bool) bool {
	return python.IsLibraryName(name) || (windows && python.IsWindowsName(name))
}

// isVolume recognises the other drives and the shares, which lie below "/" and are not listed there.
func isVolume(name string) bool { return strings.HasSuffix(name, ":") }

// prune returns the nodes that are worth keeping. A walk through an environment
// sees thousands of folders and names that say nothing about libraries, and
// may say much about their owner. Wanted names further entries to keep.
func (r *recorder) prune(wanted func(dir string, entry machine.Entry) bool) map[string]*node {
	kept := map[string]*node{}
	windows := r.spellings != nil
	var keep func(name string)
	keep = func(name string) {
		n := r.notes[name]
		if n == nil || kept[name] != nil {
			return
		}
		kept[name] = &n.node
		keep(path.Dir(name))
		if !n.listed {
			return
		}
		n.Listing = &listing{Entries: map[string]fileType{}, Patterns: slices.Sorted(slices.Values(n.patterns)), windows: windows}
		for _, entry := range n.entries {
			if n.Listing.covers(entry.Name) || wanted(name, entry) {
				n.Listing.Entries[entry.Name] = typeOf(entry.Type)
				keep(machine.Join(name, entry.Name))
			}
		}
	}
	for name, n := range r.notes {
		onlyWalked := n.listed && !n.named && n.patterns == nil
		if !onlyWalked || slices.ContainsFunc(n.entries, func(e machine.Entry) bool { return isLibrary(e.Name, windows) }) {
			keep(name)
		}
	}
	r.completeListings(kept)
	dropListedAbsences(kept)
	return kept
}

// completeListings enters each kept node in its folder's listing, and marks the listings that then lack nothing.
func (r *recorder) completeListings(kept map[string]*node) {
	for name, n := range kept {
		if n.Listing == nil {
			continue
		}
		// Only listed names are entered: Windows also answers to short ones, such as PROGRA~1.
		for _, entry := range r.notes[name].entries {
			if child := kept[machine.Join(name, entry.Name)]; child != nil {
				n.Listing.Entries[entry.Name] = typeOf(entry.Type)
			}
		}
		if len(n.Listing.Entries) == len(r.notes[name].entries) {
			n.Listing.Whole = true
			n.Listing.Patterns = nil
		}
	}
}

// dropListedAbsences leaves out the absent paths that a listing already shows to be absent.
func dropListedAbsences(kept map[string]*node) {
	for name, n := range kept {
		if dir := kept[path.Dir(name)]; n.Error == absent && dir != nil && dir.Listing != nil && dir.Listing.covers(path.Base(name)) {
			delete(kept, name)
		}
	}
}

func isFolder(entry machine.Entry) bool { return entry.Type&(fs.ModeDir|fs.ModeSymlink) != 0 }
