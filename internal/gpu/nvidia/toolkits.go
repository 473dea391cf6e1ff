package nvidia

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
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

// DefaultToolkit is where Linux's installers link the toolkit. Each release is at that path with a hyphen and its number.
const DefaultToolkit = "/usr/local/cuda"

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

// programFiles returns the folder of that name on a Windows machine.
func programFiles(m *machine.Machine) string {
	return m.Abs(cmp.Or(m.Getenv("ProgramFiles"), "/Program Files"))
}

// ToolkitsDir returns the folder in which Windows' installer makes one for each release, such as v12.4.
func ToolkitsDir(m *machine.Machine) string {
	return programFiles(m) + "/NVIDIA GPU Computing Toolkit/CUDA"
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
		text, err := m.Keeping(machine.FirstVersion(512)).ReadHead(machine.Join(dir, name), 512)
		if err == nil && toolkit.Version == "" {
			toolkit.Version = version.Find(text).Cut(2)
		}
	}
	parts := []string{"bin/nvcc", "bin/ptxas", "bin/nvcc.exe", "include/cuda.h", "nvvm"}
	exists := func(part string) bool { return m.Exists(machine.Join(dir, part)) }
	return toolkit, toolkit.Version != "" || slices.ContainsFunc(parts, exists)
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
