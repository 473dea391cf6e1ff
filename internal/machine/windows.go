package machine

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A Windows machine's paths are slash-absolute like any other's. No file name
// there can hold a colon, so these never collide:
//
//	C:\Users\ada       /Users/ada
//	D:\envs            /D:/envs
//	\\server\share\x   /UNC:/server/share/x
const shares = "/UNC:"

// FromWindows turns a path as Windows writes it into a machine's. A relative
// path stays relative, and a machine's path stays as it is.
func FromWindows(name string) string {
	if rest, ok := strings.CutPrefix(name, `\\?\UNC\`); ok {
		name = `\\` + rest
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, `\\?\`), `\??\`)
	shared := strings.HasPrefix(name, `\\`)
	name = strings.ReplaceAll(name, `\`, "/")
	switch {
	case shared:
		return shares + name[1:]
	case !hasDrive(name):
		return name
	}
	drive := strings.ToUpper(name[:2])
	rest := "/" + strings.TrimLeft(name[2:], "/")
	if drive == "C:" {
		return rest
	}
	return "/" + drive + strings.TrimSuffix(rest, "/")
}

// ToWindows is the reverse of FromWindows.
func ToWindows(name string) string {
	switch {
	case !strings.HasPrefix(name, "/"):
	case Within(shares, name):
		name = "/" + name[len(shares):]
	case hasDrive(name[1:]):
		name = name[1:3] + cmp.Or(name[3:], "/")
	default:
		name = "C:" + name
	}
	return strings.ReplaceAll(name, "/", `\`)
}

func hasDrive(name string) bool {
	return len(name) >= 2 && name[1] == ':' && 'a' <= name[0]|0x20 && name[0]|0x20 <= 'z'
}

// volume returns the drive or share that holds a path, which is "" for drive C.
func volume(name string) string {
	elements := strings.SplitN(name, "/", 5)
	switch {
	case Within(shares, name):
		return strings.Join(elements[:min(len(elements), 4)], "/")
	case len(elements) > 1 && hasDrive(elements[1]):
		return "/" + elements[1]
	}
	return ""
}

// windowsAbs resolves ".." in the text, as Windows does before it looks at the disk.
func (m *Machine) windowsAbs(name string) string {
	converted := FromWindows(name)
	switch {
	case !strings.HasPrefix(converted, "/"):
		converted = Join(m.Cwd, converted)
	case name[0] == '\\' && !strings.HasPrefix(name, `\\`) && !strings.HasPrefix(name, `\??\`):
		converted = volume(m.Cwd) + converted
	}
	top := volume(converted)
	return path.Clean(top + path.Clean("/"+converted[len(top):]))
}

// SplitWindowsList splits at the semicolons that are outside quotes, and keeps each entry as it is written.
func SplitWindowsList(value string) (entries []string) {
	start := 0
	quoted := false
	for i := range len(value) {
		if quoted = quoted != (value[i] == '"'); value[i] == ';' && !quoted {
			entries = append(entries, value[start:i])
			start = i + 1
		}
	}
	return append(entries, value[start:])
}

// IsWindows reports whether the machine follows Windows' ways: names of files
// and variables have no case, lists have semicolons, and "/" is drive C.
func (m *Machine) IsWindows() bool { return m.windows }

// AsWindows returns m as the drive C of a Windows, with exactly the given
// variables. A live Linux is no drive, so its paths go on being shown as they are.
func (m *Machine) AsWindows(env map[string]string) *Machine {
	edited := *m
	if !m.windows {
		// The wrapper hides a follower, which would mind case.
		_, edited.driveless = m.tree.(hostTree)
		edited.files = newFiles(struct{ Tree }{m.tree})
		edited.windows = true
		edited.caseless = true
	}
	return edited.WithOnlyEnv(env)
}

// Native spells a path as the machine's own users and programs do.
func (m *Machine) Native(name string) string {
	if m.windows && !m.driveless {
		return ToWindows(name)
	}
	return name
}

// FromNative reads a path from one of the machine's variables or files.
func (m *Machine) FromNative(name string) string {
	if m.windows {
		return FromWindows(name)
	}
	return name
}

// spelling returns the name under which a folder lists base, whatever its case.
func (f *files) spelling(dir, base string) string {
	names := f.spellings.Get(dir, func() map[string]string {
		entries, _ := f.tree.ReadDir(dir) // The name then stays absent.
		names := make(map[string]string, len(entries))
		for _, entry := range entries {
			folded := strings.ToLower(entry.Name)
			names[folded] = max(names[folded], entry.Name)
		}
		return names
	})
	return cmp.Or(names[strings.ToLower(base)], base)
}

// programNames returns the file names that a command's name stands for.
func (m *Machine) programNames(name string) []string {
	if !m.windows {
		return []string{name}
	}
	listed := strings.ToLower(cmp.Or(m.Getenv("PATHEXT"), ".com;.exe;.bat;.cmd"))
	endings := strings.FieldsFunc(listed, func(r rune) bool { return r == ';' })
	if slices.Contains(endings, strings.ToLower(path.Ext(name))) {
		return []string{name}
	}
	for i, ending := range endings {
		endings[i] = name + ending
	}
	return endings
}
