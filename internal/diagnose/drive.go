package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
)

// wslDrives is where WSL mounts each drive under its letter.
const wslDrives = "/mnt/"

// isDrive reports whether a folder is the drive that Windows is installed on.
func isDrive(m *machine.Machine, dir string) bool {
	return slices.ContainsFunc([]string{"Windows/System32", "windows/system32", "Windows/system32", "WINDOWS/system32", "WINDOWS/System32"},
		func(name string) bool { return m.IsDir(machine.Join(dir, name)) })
}

// driveOf returns the folder of the drive C that goes with a path, or "". That
// is one above the path, as in a Wine prefix, or WSL's for its other drives.
func driveOf(m *machine.Machine, name string) string {
	for dir := name; ; dir = path.Dir(dir) {
		if isDrive(m, dir) {
			return dir
		} else if dir == path.Dir(dir) {
			break
		}
	}
	if (drives{c: wslDrives + "c"}).inside(name) != "" && isDrive(m, wslDrives+"c") {
		return wslDrives + "c"
	}
	return ""
}

// drives shows a folder of a machine as drive C, and under WSL the other drives with it.
type drives struct {
	machine *machine.Machine
	c       string
}

// inside turns a path of the outer machine into one of the view, or returns "".
func (d drives) inside(name string) string {
	letter, rest, _ := strings.Cut(strings.TrimPrefix(name, wslDrives), "/")
	switch {
	case machine.Within(d.c, name):
		return path.Clean("/" + name[len(d.c):])
	case d.c == wslDrives+"c" && strings.HasPrefix(name, wslDrives) && len(letter) == 1:
		return machine.FromWindows(letter + ":/" + rest)
	}
	return ""
}

func (d drives) outside(name string) string {
	if len(name) >= 3 && name[2] == ':' && d.c == wslDrives+"c" {
		return wslDrives + strings.ToLower(name[1:2]) + name[3:]
	}
	return d.c + name
}

// Lstat follows links, which lead to paths of the outer machine.
func (d drives) Lstat(name string) (machine.Info, error) { return d.machine.Stat(d.outside(name)) }
func (d drives) Readlink(string) (string, error)         { return "", nil }
func (d drives) ReadDir(name string) ([]machine.Entry, error) {
	return d.machine.List(d.outside(name))
}
func (d drives) Access(name string, want machine.Permission) error {
	return d.machine.Access(d.outside(name), want)
}
func (d drives) Open(name string) (machine.File, error) {
	file, _, err := d.machine.Open(d.outside(name))
	return file, err
}
func (d drives) Close() {}

// AsWindows returns another system's view of a Windows target, and the target
// in that view. Without a drive C, the paths stay as they are.
func AsWindows(m *machine.Machine, target Target) (*machine.Machine, Target) {
	if m.IsWindows() {
		return m, target
	}
	outer := m
	inside := func(name string) string { return cmp.Or(drives{c: m.Root}.inside(name), name) }
	if c := driveOf(m, target.Path); c != "" && c != "/" {
		view := drives{m, c}
		m = machine.Over(view)
		inside = view.inside
		m.Root = outer.Root + c
		m.Cwd = cmp.Or(inside(outer.Cwd), "/")
		target.Path = inside(target.Path)
		target.Prefix = inside(target.Prefix)
		target.Host = inside(target.Host)
	}
	m = m.AsWindows(nil)
	return withInstallerDefaults(m.WithOnlyEnv(windowsVariables(outer, m, inside)), target), target
}

// windowsVariables carries over what can be taken for Windows' own variables. A
// list of folders may be written for either system; WSL puts Windows' PATH after its own.
func windowsVariables(outer, view *machine.Machine, inside func(string) string) map[string]string {
	env := map[string]string{}
	for _, name := range outer.Variables() {
		value := outer.Getenv(name)
		switch {
		case strings.ContainsAny(value, `;\`) || !strings.Contains(value, "/") || strings.IndexByte(value, ':') == 1:
		case name == "PATH", name == "USERPROFILE", name == "APPDATA", strings.HasPrefix(name, "CUDA_"), strings.HasPrefix(name, "JULIA"):
			var entries []string
			for _, entry := range outer.PathList(name) {
				if !path.IsAbs(entry) {
					entries = append(entries, entry)
				} else if dir := inside(entry); dir != "" && (dir != entry || view.Exists(dir)) {
					entries = append(entries, view.Native(dir))
				}
			}
			if value = strings.Join(entries, ";"); value == "" {
				continue
			}
		default:
			continue
		}
		env[name] = value
	}
	if more := env["WINEPATH"]; more != "" {
		env["PATH"] = strings.TrimSuffix(more+";"+env["PATH"], ";")
	}
	if home := outer.Getenv("HOME"); env["USERPROFILE"] == "" && home != "" && view.IsDir(inside(home)+"/.julia") {
		env["USERPROFILE"] = view.Native(inside(home))
	}
	return env
}

// withInstallerDefaults supposes the variables that Windows has and that cannot
// be seen from outside: the user's folders, and what CUDA's installer sets.
func withInstallerDefaults(m *machine.Machine, target Target) *machine.Machine {
	supposed := map[string]*string{}
	suppose := func(name, value string) {
		if m.Getenv(name) == "" {
			supposed[name] = &value
		}
	}
	home := m.Home()
	if parts := strings.SplitN(target.Path, "/", 4); len(parts) == 4 && strings.EqualFold(parts[1], "Users") {
		home = cmp.Or(home, strings.Join(parts[:3], "/"))
	} else if depots := m.Glob("/Users", "*/.julia"); len(depots) == 1 {
		home = cmp.Or(home, path.Dir(depots[0]))
	}
	if home != "" && windows.Dir(m) != "" {
		suppose("USERPROFILE", m.Native(home))
		suppose("APPDATA", m.Native(home+"/AppData/Roaming"))
	}
	if toolkits := nvidia.InstalledToolkits(m); toolkits != nil && (m.Getenv("PATH") == "" || m.Getenv("WSL_DISTRO_NAME") != "") {
		chosen := toolkits[0]
		dirs := []string{}
		if nvcc := m.LookPath("nvcc"); nvcc != "" {
			chosen = path.Dir(path.Dir(nvcc))
		}
		for _, toolkit := range toolkits {
			dirs = append(dirs, m.Native(toolkit+"/bin/x64"), m.Native(toolkit+"/bin"))
		}
		suppose("CUDA_PATH", m.Native(chosen))
		suppose("PATH", strings.Join(dirs, ";"))
	}
	return m.WithEnv(supposed)
}
