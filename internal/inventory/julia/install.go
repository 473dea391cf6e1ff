// Package julia reads Julia's installations, depots, projects and artifacts as
// Julia's own loader would find them, without starting Julia.
package julia

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Installation is one Julia. Any field may be unknown.
type Installation struct {
	// Program is the real executable, and Dir the folder that holds its bin.
	Program, Dir string
	Version      version.Version

	windows bool
}

// IsProgramName reports whether a file name is that of Julia.
func IsProgramName(name string) bool {
	return name == "julia" || name == "julia.exe" || strings.HasPrefix(name, "julia-1") || strings.HasPrefix(name, "julia1")
}

// Locate returns the Julia that the command `julia` starts in a folder, or "".
func Locate(m *machine.Machine, dir string) string {
	program := m.LookPath("julia")
	if program != "" && !IsLauncher(m, program) {
		return program
	}
	if program = fromJuliaup(m, dir); program == "" && m.IsWindows() {
		release := func(program string) version.Version { return version.Find(path.Base(path.Dir(path.Dir(program)))) }
		// The installer leaves PATH alone by default.
		for _, installed := range m.Glob(m.Home(), "AppData/Local/Programs/Julia*/bin/julia.exe") {
			if program == "" || release(program).Before(release(installed)) {
				program = installed
			}
		}
	}
	return program
}

// IsLauncher reports whether a program is juliaup's, which starts the real Julia.
func IsLauncher(m *machine.Machine, program string) bool {
	actual := strings.ToLower(m.Real(program))
	return strings.TrimSuffix(path.Base(actual), ".exe") == "julialauncher" ||
		strings.Contains(actual, "/windowsapps/") || strings.HasSuffix(actual, "/.juliaup/bin/julia.exe")
}

// fromJuliaup follows the variable, then the folder's override, then the default channel.
func fromJuliaup(m *machine.Machine, dir string) string {
	home := cmp.Or(m.FromNative(m.Getenv("JULIAUP_DEPOT_PATH")), m.Home()+"/.julia") + "/juliaup"
	var config struct {
		Default           string
		InstalledVersions map[string]struct{ Path string }
		InstalledChannels map[string]struct{ Version, Command, Path string }
		Overrides         []struct{ Path, Channel string }
	}
	text, err := m.Keeping(machine.Renamed(64 << 10)).ReadText(home + "/juliaup.json")
	if err != nil || json.Unmarshal([]byte(text), &config) != nil {
		return ""
	}
	name := config.Default
	depth := 0
	for _, override := range config.Overrides {
		if machine.Within(m.FromNative(override.Path), dir) && len(override.Path) > depth {
			name = override.Channel
			depth = len(override.Path)
		}
	}
	channel := config.InstalledChannels[cmp.Or(m.Getenv("JULIAUP_CHANNEL"), name)]
	if installed := cmp.Or(channel.Path, config.InstalledVersions[channel.Version].Path); installed != "" {
		return resolve(home, m.FromNative(installed)) + ProgramIn(m)
	}
	return m.FromNative(channel.Command)
}

// ProgramIn returns the path of Julia below the folder of an installation.
func ProgramIn(m *machine.Machine) string {
	if m.IsWindows() {
		return "/bin/julia.exe"
	}
	return "/bin/julia"
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// OpenInstallation describes the Julia of a program, which may be "".
func OpenInstallation(m *machine.Machine, program string) Installation {
	if program == "" {
		return Installation{windows: m.IsWindows()}
	}
	j := Installation{Program: m.Real(program), windows: m.IsWindows()}
	j.Dir = path.Dir(path.Dir(j.Program))
	header, _ := m.Keeping(headerExcerpt).ReadHead(j.Dir+"/include/julia/julia_version.h", 4<<10)
	if _, rest, ok := strings.Cut(header, "JULIA_VERSION_STRING"); ok {
		j.Version = version.Find(rest).Cut(3)
	}
	for _, stdlib := range m.Glob(j.Dir, "share/julia/stdlib/v*") {
		j.Version = cmp.Or(j.Version, version.Find(path.Base(stdlib)))
	}
	return j
}

// OS returns Julia's name for the system that the installation is for.
func (j Installation) OS() string {
	if j.windows || strings.HasSuffix(j.Program, ".exe") {
		return "windows"
	}
	return "linux"
}

// entries splits a list variable.
func (j Installation) entries(value string) []string {
	if j.OS() == "windows" {
		return strings.Split(value, ";")
	}
	return strings.Split(value, ":")
}

func expandHome(m *machine.Machine, name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return m.Home() + name[1:]
	}
	return name
}

// Depots lists the depots in order. An empty entry of JULIA_DEPOT_PATH stands for the
// defaults, which from Julia 1.11 leave out the user's unless it comes first.
func (j Installation) Depots(m *machine.Machine) (depots []string) {
	value, set := m.LookupEnv("JULIA_DEPOT_PATH")
	if set && value == "" {
		return nil
	}
	add := func(dir string) {
		if !slices.Contains(depots, dir) {
			depots = append(depots, dir)
		}
	}
	for i, entry := range j.entries(value) {
		if entry != "" {
			add(m.Tidy(expandHome(m, entry)))
			continue
		}
		if i == 0 || j.Version.Before("1.11") {
			add(m.Home() + "/.julia")
		}
		if j.Dir != "" {
			add(j.Dir + "/local/share/julia")
			add(j.Dir + "/share/julia")
		}
	}
	return depots
}

// Command returns what to type to start this Julia.
func (j Installation) Command(m *machine.Machine) string {
	if j.Program == "" || m.SameFile(j.Program, Locate(m, m.Cwd)) {
		return "julia"
	}
	return j.Program
}
