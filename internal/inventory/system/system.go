// Package system reads what is installed outside any environment: CUDA
// toolkits and the distribution's packages.
package system

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// Toolkit is a CUDA toolkit.
type Toolkit struct {
	Dir     string          `json:"path"`
	Version version.Version `json:"version,omitempty"`
	// Via is the variable that points to it, or "".
	Via string `json:"via,omitempty"`
}

// ToolkitVariables name a toolkit's folder to one program or another.
var ToolkitVariables = []string{"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}

// ReleaseVariable begins the variable that Windows' installer keeps for each toolkit, such as CUDA_PATH_V12_4.
const ReleaseVariable = "CUDA_PATH_V"

// Toolkits finds the toolkits that variables, PATH or the usual places hold.
func Toolkits(m *machine.Machine) (toolkits []Toolkit) {
	add := func(dir, via string) {
		known := slices.ContainsFunc(toolkits, func(t Toolkit) bool { return m.SameFile(t.Dir, dir) })
		if toolkit, ok := OpenToolkit(m, dir); ok && !known {
			toolkit.Via = via
			toolkits = append(toolkits, toolkit)
		}
	}
	for _, name := range ToolkitVariables {
		add(m.Getenv(name), name)
	}
	for _, name := range m.Variables() {
		if m.IsWindows() && strings.HasPrefix(name, ReleaseVariable) {
			add(m.Getenv(name), name)
		}
	}
	if nvcc := m.LookPath("nvcc"); nvcc != "" {
		add(path.Dir(path.Dir(nvcc)), "PATH")
	}
	if m.IsWindows() {
		for _, dir := range InstalledToolkits(m) {
			add(dir, "")
		}
		return toolkits
	}
	for _, pattern := range []string{"usr/local/cuda*", "opt/cuda*", "opt/nvidia/hpc_sdk/*/*/cuda/[0-9]*", "usr/lib/cuda"} {
		for _, dir := range m.Glob("/", pattern) {
			add(dir, "")
		}
	}
	return toolkits
}

// ProgramFiles returns the folder of that name on a Windows machine.
func ProgramFiles(m *machine.Machine) string {
	return m.Abs(cmp.Or(m.Getenv("ProgramFiles"), "/Program Files"))
}

// ToolkitsDir returns the folder in which Windows' installer makes one for each release, such as v12.4.
func ToolkitsDir(m *machine.Machine) string {
	return ProgramFiles(m) + "/NVIDIA GPU Computing Toolkit/CUDA"
}

// InstalledToolkits lists those folders, newest first.
func InstalledToolkits(m *machine.Machine) []string {
	dirs := m.Glob(ToolkitsDir(m), "v[0-9]*")
	slices.SortFunc(dirs, func(a, b string) int { return version.Compare(version.Find(path.Base(b)), version.Find(path.Base(a))) })
	return dirs
}

// OpenToolkit reports whether dir holds a toolkit's compiler, headers or runtime.
func OpenToolkit(m *machine.Machine, dir string) (Toolkit, bool) {
	if dir == "" || !m.IsDir(dir) {
		return Toolkit{}, false
	}
	toolkit := Toolkit{Dir: m.Tidy(dir)}
	if base := path.Base(toolkit.Dir); m.IsWindows() && strings.HasPrefix(base, "v") && m.IsDir(toolkit.Dir+"/bin") {
		toolkit.Version = version.Find(base).Cut(2)
	}
	for _, lib := range toolkit.LibraryDirs(m) {
		for _, runtime := range m.Glob(lib, "libcudart.so.*") {
			toolkit.Version = version.Find(path.Base(m.Real(runtime))).Cut(2)
		}
	}
	for _, name := range []string{"version.json", "version.txt"} {
		if text, err := m.ReadHead(machine.Join(dir, name), 512); err == nil && toolkit.Version == "" {
			toolkit.Version = version.Find(text).Cut(2)
		}
	}
	return toolkit, toolkit.Version != "" || slices.ContainsFunc([]string{"bin/nvcc", "bin/ptxas", "bin/nvcc.exe", "include/cuda.h", "nvvm"},
		func(part string) bool { return m.Exists(machine.Join(dir, part)) })
}

// LibraryDirs lists the toolkit's existing library folders.
func (t Toolkit) LibraryDirs(m *machine.Machine) (dirs []string) {
	patterns := []string{"lib64", "lib", "targets/*/lib", "extras/CUPTI/lib64", "nvvm/lib64"}
	if m.IsWindows() {
		// CUDA 13 moved its DLLs into x64.
		patterns = []string{"bin", "bin/x64", "extras/CUPTI/lib64", "nvvm/bin", "nvvm/bin/x64"}
	}
	for _, pattern := range patterns {
		dirs = append(dirs, m.Glob(t.Dir, pattern)...)
	}
	return dirs
}

const dpkgDir = "/var/lib/dpkg"

// DebianOwner returns the name of the Debian package that installed a file, or
// "". Reading every list takes long, so it reads those whose names resemble
// the file's, or NVIDIA's, first.
func DebianOwner(m *machine.Machine, file string) string {
	if !slices.ContainsFunc([]string{"/usr/", "/lib", "/opt/", "/bin/", "/sbin/", "/etc/", "/var/"}, func(top string) bool { return strings.HasPrefix(file, top) }) {
		return ""
	}
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(file)), ".")
	stem, _, _ = strings.Cut(strings.TrimPrefix(stem, "lib"), "_")
	entries, _ := m.ReadDir(dpkgDir + "/info")
	// Lists may name a file by its place before /lib was merged into /usr/lib.
	line := []byte(strings.TrimPrefix(file, "/usr") + "\n")
	for _, likely := range []bool{true, false} {
		for _, entry := range entries {
			name, ok := strings.CutSuffix(entry.Name, ".list")
			if !ok || likely != (strings.Contains(name, stem) || strings.Contains(name, "nvidia") || strings.Contains(name, "cuda")) {
				continue
			}
			list, _ := m.Map(dpkgDir + "/info/" + entry.Name)
			if before, _, found := bytes.Cut(list, line); found && (len(before) == 0 || bytes.HasSuffix(before, []byte("\n")) || bytes.HasSuffix(before, []byte("\n/usr"))) {
				name, _, _ = strings.Cut(name, ":")
				return name
			}
		}
	}
	return ""
}

// DebianPackage returns the first installed package whose name begins with prefix.
func DebianPackage(m *machine.Machine, prefix string) (name string, v version.Version) {
	status, _ := m.Map(dpkgDir + "/status")
	for stanza := range bytes.SplitSeq(status, []byte("\n\n")) {
		if !bytes.HasPrefix(stanza, []byte("Package: "+prefix)) || !bytes.Contains(stanza, []byte(" ok installed")) {
			continue
		}
		field := func(key string) string {
			_, rest, _ := strings.Cut("\n"+string(stanza), "\n"+key+": ")
			value, _, _ := strings.Cut(rest, "\n")
			return value
		}
		if name = field("Package"); !strings.Contains(name[len(prefix):], "dev") {
			return name, version.Find(field("Version"))
		}
	}
	return "", ""
}

// Container returns the kind of container that the machine is, or "".
func Container(m *machine.Machine) string {
	switch {
	case m.Exists("/.singularity.d"):
		return "Apptainer"
	case m.Getenv("KUBERNETES_SERVICE_HOST") != "":
		return "Kubernetes"
	case m.Exists("/run/.containerenv"):
		return "Podman"
	case m.Exists("/.dockerenv"):
		return "Docker"
	}
	return ""
}

// InstallCommand returns the command that installs a package of the system, given its names on Debian and on Fedora.
func InstallCommand(m *machine.Machine, debian, fedora string) shell.Command {
	if !m.IsDir(dpkgDir) && m.Exists("/etc/redhat-release") {
		return shell.Run("sudo", "dnf", "install", fedora)
	}
	return shell.Run("sudo", "apt-get", "install", debian)
}

// GroupName returns the name of a group, or its number if it has none.
func GroupName(m *machine.Machine, id string) string {
	groups, _ := m.ReadText("/etc/group")
	for line := range strings.Lines(groups) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == id {
			return fields[0]
		}
	}
	return id
}
