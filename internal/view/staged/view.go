package staged

import (
	"maps"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

const compiledFolder = "__pycache__"

// Over returns a machine as it would be after the change. The staged files are read from the live one.
func (c *Change) Over(m *machine.Machine) *machine.Machine {
	var changes []machine.Change
	for _, file := range slices.Sorted(maps.Keys(c.gone(m))) {
		changes = append(changes, machine.Remove(c.Prefix+"/"+file))
	}
	live := machine.Live()
	for _, pkg := range c.Add {
		changes = append(changes, machine.Merge(c.Prefix, live, pkg.Root))
	}
	return m.WithChanges(changes...)
}

// gone returns the paths that the removals take, relative to the environment. A folder
// that they empty goes too, or Python would take it for a package, and stands for all that was in it.
func (c *Change) gone(m *machine.Machine) map[string]bool {
	gone := map[string]bool{}
	folders := map[string]bool{}
	for _, pkg := range c.Remove {
		for _, file := range pkg.Files {
			gone[file] = true
			addFoldersAbove(folders, file)
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		entries, err := m.ReadDir(c.Prefix + "/" + dir)
		stays := func(entry machine.Entry) bool { return entry.Name != compiledFolder && !gone[dir+"/"+entry.Name] }
		if err != nil || slices.ContainsFunc(entries, stays) || m.Readlink(c.Prefix+"/"+dir) != "" || path.Base(dir) == "site-packages" {
			continue
		}
		gone[dir] = true
		for _, entry := range entries {
			delete(gone, dir+"/"+entry.Name)
		}
	}
	return gone
}

func addFoldersAbove(folders map[string]bool, file string) {
	for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
		folders[dir] = true
	}
}
