package trial

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// hideFiles puts a folder of links in the place of each folder that has hidden entries.
func hideFiles(t Trial, scratch string) (Trial, error) {
	m := t.Machine
	views := map[string]string{}
	dirs := []string{m.Cwd, t.Folder, m.Home()}
	for _, name := range searchPaths(m) {
		for _, entry := range m.PathList(name) {
			dirs = append(dirs, m.Abs(entry))
		}
	}
	for _, dir := range dirs {
		hasHidden := slices.ContainsFunc(t.Hidden, func(name string) bool { return path.Dir(name) == path.Clean(dir) })
		if views[dir] != "" || !hasHidden {
			continue
		}
		view, err := linkEntries(m, dir, t.Hidden, scratch)
		if err != nil {
			return t, err
		}
		views[dir] = view
	}
	changes := map[string]*string{}
	if view := views[m.Home()]; view != "" {
		changes[homeVariable(m)] = &view
	}
	for _, name := range searchPaths(m) {
		entries := m.PathList(name)
		for i, entry := range entries {
			if view := views[m.Abs(entry)]; view != "" {
				entries[i] = view
				changes[name] = new(strings.Join(entries, ":"))
			}
		}
	}
	t.Machine = m.WithEnv(changes)
	if view := views[m.Cwd]; view != "" {
		t.Machine.Cwd = machine.FromHost(view)
	}
	if view := views[t.Folder]; view != "" {
		t.Folder = machine.FromHost(view)
	}
	return t, nil
}

// searchPaths names the variables in whose folders files can be hidden.
func searchPaths(m *machine.Machine) []string {
	if m.IsWindows() {
		return nil
	}
	return []string{"PYTHONPATH", "LD_LIBRARY_PATH", "PATH"}
}

// homeVariable names the variable that says where the home folder is.
func homeVariable(m *machine.Machine) string {
	if m.IsWindows() {
		return "USERPROFILE"
	}
	return "HOME"
}

func linkEntries(m *machine.Machine, dir string, hidden []string, scratch string) (view string, err error) {
	if view, err = os.MkdirTemp(scratch, "view"); err != nil {
		return "", err
	}
	hidden = slices.Sorted(slices.Values(hidden))
	entries, _ := m.List(dir) // What cannot be listed cannot be found by the trial either.
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if _, isHidden := slices.BinarySearch(hidden, name); isHidden {
			continue
		}
		// Windows lets few users make links. More is then hidden than was asked, and the search names the whole folder.
		_ = os.Symlink(machine.HostPath(name), filepath.Join(view, entry.Name))
	}
	return view, nil
}
