package fix

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
)

// keep has the journal hold the files of packages that are about to go, as they were before the whole fix.
func (s *Session) keep(inv *inventory.Inventory, outgoing []journal.Package) error {
	for _, pkg := range outgoing {
		if s.entry.Holds(pkg) || find(s.entry.Before, pkg) != pkg {
			continue
		}
		var files []string
		if pkg.Conda {
			files = slices.DeleteFunc(inv.Conda.AllFiles(inv.Conda.Package(pkg.Name)), func(file string) bool {
				return !fs.ValidPath(file)
			})
		} else {
			files, _ = wheelFiles(inv, pkg.Name) // The rehearsal has refused a wheel with files elsewhere.
		}
		if err := s.Journal.Keep(s.entry, pkg, inv.Prefix, files); err != nil {
			return fmt.Errorf("the files of %s could not be kept for an undo: %w", pkg.Name, err)
		}
	}
	return nil
}

// ownWheels returns the environment's own distributions of a name. An interrupted installer can leave two.
func ownWheels(inv *inventory.Inventory, name string) []*python.Distribution {
	if inv.Python == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(inv.Python.Distributions), func(d *python.Distribution) bool {
		return d.Name != name || d.Site != inv.Python.Site
	})
}

// wheelFiles lists what goes when a wheel is removed: the files within the environment, relative to it, and those elsewhere.
// The metadata comes last, so that a removal which is interrupted can be repeated.
func wheelFiles(inv *inventory.Inventory, name string) (within, elsewhere []string) {
	for _, d := range ownWheels(inv, name) {
		var files []string
		for _, file := range d.RecordedFiles() {
			if !machine.Within(d.Dir, file.Path) {
				files = append(files, file.Path)
			}
		}
		// What cannot be listed cannot be removed either.
		_ = fs.WalkDir(os.DirFS(machine.HostPath(d.Dir)), ".", func(file string, found fs.DirEntry, err error) error {
			if err == nil && !found.IsDir() {
				files = append(files, d.Dir+"/"+file)
			}
			return nil
		})
		for _, file := range files {
			if relative, ok := strings.CutPrefix(file, inv.Prefix+"/"); ok {
				within = append(within, relative)
			} else if inv.Machine.Exists(file) {
				elsewhere = append(elsewhere, file)
			}
		}
	}
	return within, elsewhere
}

// editedSince returns the files of a wheel that were written after a time, and are not as its RECORD says.
func editedSince(inv *inventory.Inventory, name string, since time.Time) (edited []string) {
	for _, d := range ownWheels(inv, name) {
		for _, file := range d.RecordedFiles() {
			recorded, hashed := strings.CutPrefix(file.Hash, "sha256=")
			info, err := os.Stat(machine.HostPath(file.Path))
			if !hashed || err != nil || !info.ModTime().After(since) || isCompiled(file.Path) {
				continue
			}
			sum, err := journal.Checksum(machine.HostPath(file.Path))
			if err == nil && base64.RawURLEncoding.EncodeToString(sum) != strings.TrimRight(recorded, "=") {
				edited = append(edited, file.Path)
			}
		}
	}
	return edited
}

const compiledFolder = "__pycache__"

// isCompiled recognises the files that Python writes anew by itself.
func isCompiled(file string) bool { return path.Base(path.Dir(file)) == compiledFolder }

// keptToReturn returns the kept packages that are to be put back, and those that somebody has changed since the fix.
func keptToReturn(
	inv *inventory.Inventory, entry *journal.Entry, after, now []journal.Package,
) (returning []journal.Kept, changed []string, err error) {
	for _, kept := range entry.Kept {
		pkg := journal.Package{Conda: kept.Conda, Name: kept.Name}
		was := find(entry.Before, pkg)
		became := find(after, pkg)
		is := find(now, pkg)
		differing, err := entry.Differing(kept, inv.Prefix)
		if err != nil {
			return nil, nil, err
		}
		differing = slices.DeleteFunc(differing, isCompiled)
		// Each installer writes metadata of its own.
		sameCode := !slices.ContainsFunc(differing, func(file string) bool { return !strings.Contains(file, ".dist-info/") })
		installedAgain := entry.Done && is == was && is != became
		switch {
		case is == was && (len(differing) == 0 || (installedAgain && sameCode)):
		case installedAgain:
			changed = append(changed, "the package "+kept.Name)
		case is == became || is == was || (is.Name == "" && !entry.Done):
			returning = append(returning, kept)
		case was == became && entry.Done:
			changed = append(changed, "the package "+kept.Name)
		}
	}
	return returning, changed, nil
}

// putBack takes away the wheels that replaced the kept ones, and then brings back all the kept files.
// It needs no installer. conda has put its own packages back by now, and only what differs is laid over them.
func (s *Session) putBack(undo *Undoing) error {
	if undo.Returning == nil {
		return nil
	}
	d, err := s.Diagnose(nil)
	if err != nil {
		return err
	}
	for _, kept := range undo.Returning {
		if kept.Conda {
			continue
		}
		files, _ := wheelFiles(d.Inventory, kept.Name) // Nothing outside the environment is touched.
		if err := removeFiles(d.Inventory, files); err != nil {
			return err
		}
	}
	// Of a file that two packages share, the copy that was kept first is the one from before the fix.
	for _, kept := range slices.Backward(undo.Returning) {
		if err := undo.Entry.PutBack(kept, d.Prefix); err != nil {
			return err
		}
	}
	return nil
}

// removeFiles also removes the folders that this empties, which Python would take for packages.
func removeFiles(inv *inventory.Inventory, files []string) error {
	var folders []string
	for _, file := range files {
		file = inv.Prefix + "/" + file
		if err := os.Remove(machine.HostPath(file)); err != nil && !machine.IsAbsent(err) && !inv.Machine.IsDir(file) {
			return err
		}
		for dir := path.Dir(file); dir != inv.Python.Site && machine.Within(inv.Python.Site, dir); dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	for _, dir := range slices.Backward(slices.Compact(folders)) {
		left, err := os.ReadDir(machine.HostPath(dir))
		if err == nil && (len(left) == 0 || (len(left) == 1 && left[0].Name() == compiledFolder)) {
			// A link to a folder is the user's, and stays.
			if inv.Machine.Readlink(dir) == "" {
				_ = os.RemoveAll(machine.HostPath(dir)) // What stays holds no module.
			}
		}
	}
	return nil
}

// recordDiffers reports whether a package that was put back has another RECORD than the one that was kept.
func recordDiffers(entry *journal.Entry, kept journal.Kept, prefix string) bool {
	differing, err := entry.Differing(kept, prefix)
	return err != nil || slices.ContainsFunc(differing, func(file string) bool { return strings.HasSuffix(file, ".dist-info/RECORD") })
}
