package python

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// ForWindows reports whether a folder is a Windows installation or environment,
// or one that Windows wheels were installed into with --target.
func ForWindows(m *machine.Machine, dir string) bool {
	if program := In(m, dir); program != "" {
		return path.Ext(program) == ".exe"
	}
	return m.IsDir(dir+"/Lib/site-packages") || windowsWheelTags(m, dir) != nil
}

// windowsWheelTags returns the Python tags, such as cp311, of a folder's wheels for Windows.
func windowsWheelTags(m *machine.Machine, site string) (tags []string) {
	for _, file := range m.Glob(site, "*.dist-info/WHEEL") {
		text, _ := m.Keeping(wheelExcerpt{}).ReadHead(file, 1024)
		_, tag, _ := strings.Cut(text, "\nTag: ")
		if tag, _, _ = strings.Cut(tag, "\n"); strings.Contains(tag, "-win") {
			// The second part names the release, unless it is "none".
			parts := strings.Split(tag, "-")
			release := parts[1]
			if release == "none" {
				release = parts[0]
			}
			tags = append(tags, release)
		}
	}
	return tags
}

// OpenWindows describes the Python of a folder that ForWindows accepts. It
// follows CPython's Modules/getpath.py and PC/venvlauncher.c. Executable is ""
// if the folder says nothing of an interpreter, and need not exist otherwise.
func OpenWindows(m *machine.Machine, dir string) (*Interpreter, error) {
	p := &Interpreter{Program: cmp.Or(In(m, dir), dir+"/Scripts/python.exe"), machine: m}
	config := p.readVirtualConfig()
	p.Prefix = dir
	p.Base = dir
	if home := config["home"]; home != "" {
		// A venv's python.exe only starts this one, whose folder is the one that Windows searches.
		p.Base = m.Abs(home)
		p.Executable = p.Base + "/python.exe"
	} else if m.Exists(dir + "/python.exe") {
		p.Executable = p.Program
	}
	p.Stdlib = p.Base + "/Lib"
	p.Site = dir + "/Lib/site-packages"
	if p.Executable == "" && !m.IsDir(p.Site) {
		p.Site = dir
	}
	p.findWindowsRelease(config)
	if p.Version == "" {
		return nil, fmt.Errorf("nothing in %s says which Python it is for", dir)
	}
	if !p.addEmbeddedPath() {
		// Seen from outside, the variable is Linux's own.
		if home := m.Getenv("PYTHONHOME"); home != "" && m.Vantage() == machine.Itself {
			p.moveHome(m.Abs(home), "Lib")
		}
		for _, entry := range m.PathList("PYTHONPATH") {
			p.addPath(entry)
		}
		p.addInstalled(config, func(prefix string) {
			if p.Virtual == "" || prefix == p.Prefix {
				p.addSite(p.Site)
			} else {
				p.addSite(prefix + "/Lib/site-packages")
			}
		})
	}
	for _, site := range p.Path {
		if site != p.Stdlib {
			p.listDistributions(site)
			code, _ := m.Keeping(startUpExcerpt{}).ReadHead(site+"/sitecustomize.py", 64<<10)
			p.noteAddedFolders(code)
		}
	}
	return p, nil
}

// findWindowsRelease takes the interpreter's DLL, or else what the environment records, or else its wheels.
func (p *Interpreter) findWindowsRelease(config map[string]string) {
	var digits string
	if dlls := p.machine.Glob(p.Base, "python3[0-9]*.dll"); dlls != nil && p.Executable != "" {
		digits = strings.TrimPrefix(strings.ToLower(path.Base(dlls[0])), "python")
	} else if v := version.Find(cmp.Or(config["version_info"], config["version"])); v != "" {
		digits = fmt.Sprintf("%d%d", v.Major(), v.Field(1))
	} else {
		for _, tag := range windowsWheelTags(p.machine, p.Site) {
			// A wheel for no one release loads in any.
			digits = cmp.Or(digits, "313")
			if strings.HasPrefix(tag, "cp3") {
				digits = tag[2:]
				break
			}
		}
	}
	if digits = digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))]; len(digits) > 1 {
		p.Version = version.Version(digits[:1] + "." + digits[1:])
		p.name = "python" + string(p.Version)
	}
}

// addEmbeddedPath follows a ._pth file, with which an embedded Python replaces all other sources of sys.path.
func (p *Interpreter) addEmbeddedPath() bool {
	files := p.machine.Glob(p.Prefix, "python*._pth")
	if files == nil {
		return false
	}
	text, _ := p.machine.Keeping(isolatedPathExcerpt{}).ReadText(files[0])
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "import site" {
			p.addSite(p.Site)
		} else if line != "" {
			p.addPath(p.resolve(p.Prefix, line))
		}
	}
	return true
}

// noteAddedFolders finds the folders that start-up code gives, as plain text, to os.add_dll_directory or to the end of PATH.
func (p *Interpreter) noteAddedFolders(code string) {
	if !p.machine.IsWindows() || (!strings.Contains(code, "add_dll_directory") && !strings.Contains(code, "PATH")) {
		return
	}
	call := regexp.MustCompile(`(?m)^[^#\n]*(add_dll_directory\(|environ\[.PATH.\] *\+=) *([rR]?)(?:'([^']+)'|"([^"]+)")`)
	for _, match := range call.FindAllStringSubmatch(code, -1) {
		dir := match[3] + match[4]
		if match[2] == "" {
			dir = unescape(dir)
		}
		rest, appended := strings.CutPrefix(dir, ";")
		if !strings.HasPrefix(match[1], "environ") {
			p.DLLFolders = append(p.DLLFolders, p.machine.Abs(dir))
		} else if appended && rest != "" {
			p.PathFolders = append(p.PathFolders, p.machine.Abs(rest))
		}
	}
}

// unescape reads the inside of a Python string, which keeps the backslash of an unknown escape.
func unescape(text string) string {
	var plain strings.Builder
	for text != "" {
		r, _, rest, err := strconv.UnquoteChar(text, 0)
		if err != nil {
			r = '\\'
			rest = text[1:]
		}
		plain.WriteRune(r)
		text = rest
	}
	return plain.String()
}

// IsDLL reports whether a DLL's name is that of a Python 3 itself.
func IsDLL(name string) bool {
	rest, ok := strings.CutPrefix(strings.ToLower(name), "python3")
	return ok && strings.TrimLeft(rest, "0123456789t") == ".dll"
}

// OwnsDLL reports whether a DLL is one that this interpreter has loaded or keeps beside it.
func (p *Interpreter) OwnsDLL(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".dll")
	return name == "python3" || name == "python"+p.digits() || name == "vcruntime140" ||
		(name == "vcruntime140_1" && !p.Version.Before("3.8"))
}

// digits is "311" for Python 3.11.
func (p *Interpreter) digits() string {
	return strings.ReplaceAll(strings.TrimPrefix(p.name, "python"), ".", "")
}

// IsNativeName reports whether a file is named as the machine's libraries and extension modules are.
func IsNativeName(m *machine.Machine, name string) bool {
	if m.IsWindows() {
		return IsWindowsName(name)
	}
	return IsLibraryName(name)
}

// IsWindowsName reports whether a file name ends in ".dll" or ".pyd".
func IsWindowsName(name string) bool {
	return strings.EqualFold(path.Ext(name), ".dll") || strings.EqualFold(path.Ext(name), ".pyd")
}
