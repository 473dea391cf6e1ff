package trial

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// hideFiles puts a folder of links in the place of each folder that has hidden entries.
func hideFiles(t Trial, scratch string) (Trial, error) {
	m := t.Machine
	views := map[string]string{}
	for _, dir := range []string{m.Cwd, t.Folder, m.Home()} {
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
	t.Machine = m.WithEnv(changes)
	if view := views[m.Cwd]; view != "" {
		t.Machine.Cwd = machine.FromHost(view)
	}
	if view := views[t.Folder]; view != "" {
		t.Folder = machine.FromHost(view)
	}
	return t, nil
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
