package nvidia

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/culprit/culprit/internal/datafile"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

//go:embed data/libraries.toml
var librariesText string

var libraries = datafile.Table[struct {
	Library   []*Library
	CuDNNPart []CuDNNPart `toml:"cudnn_part"`
}]{Text: &librariesText}

// Library is one of NVIDIA's libraries. The data file explains the fields.
type Library struct {
	Name, Title string
	// Family groups libraries that must come from one release.
	Family string
	// Driver libraries come with the kernel module, never with a package.
	Driver bool
	// Capability is what NVIDIA_DRIVER_CAPABILITIES must list for a container to get it.
	Capability string
	Sonames    map[string]string
	// DLLs gives the file's name on Windows, where it does not follow from Sonames.
	DLLs    map[string]string
	Needs   []string
	Symbols []string
	// Banner begins a string in the file that states its version.
	Banner string

	Wheel, Wheel13, Dir, Conda string
	Suffixed, Tracks           bool
}

// The names of the library through which everything reaches the GPU.
const (
	DriverSoname = "libcuda.so.1"
	// DriverLinkName is for the linker, and is often not installed.
	DriverLinkName = "libcuda.so"
	DriverDLL      = "nvcuda.dll"
)

// Libraries lists them all.
func Libraries() []*Library { return libraries.Get().Library }

// LibraryNamed returns a library by its Name, or nil.
func LibraryNamed(name string) *Library {
	if i := slices.IndexFunc(Libraries(), func(l *Library) bool { return l.Name == name }); i >= 0 {
		return Libraries()[i]
	}
	return nil
}

// SplitName takes "libcudnn-74a4c495.so.9.1.0" apart into "cudnn" and "9.1.0".
// Wheels that bundle a library add such a hash. A DLL gets the stem that it has on Linux.
func SplitName(file string) (stem string, suffix version.Version) {
	if IsDLL(file) {
		return splitDLL(path.Base(file))
	}
	stem, rest, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "lib"), ".so")
	if at := len(stem) - 9; at > 0 && (stem[at] == '-' || stem[at] == '.') && strings.Trim(stem[at+1:], "0123456789abcdef") == "" {
		stem = stem[:at]
	}
	return stem, version.Version(strings.TrimPrefix(rest, "."))
}

// LibraryOf returns the library that a file name belongs to, or nil. The parts
// of cuDNN belong to cuDNN.
func LibraryOf(file string) *Library {
	if !strings.HasPrefix(path.Base(file), "lib") && !IsDLL(file) {
		return nil
	}
	stem, _ := SplitName(file)
	if strings.HasPrefix(stem, "cudnn_") {
		stem = "cudnn"
	}
	return LibraryNamed(stem)
}

// IsDriverLibrary reports whether a file name is one that the driver installs.
func IsDriverLibrary(file string) bool {
	library := LibraryOf(file)
	return library != nil && library.Driver
}

// ComesWithDriver reports whether a name is that of one of the driver's files,
// or of a symbol in one: cuInit is, and cudaMalloc and cudnnCreate are not.
func ComesWithDriver(name string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return IsDriverLibrary(name) || isDriverFunction(name) ||
		slices.ContainsFunc([]string{"cudbg", "cuvid", "nvml", "NvEnc", "__cuda_CallJit"}, begins)
}

func isDriverFunction(symbol string) bool {
	rest, ok := strings.CutPrefix(symbol, "cu")
	return ok && rest != "" && unicode.IsUpper(rune(rest[0]))
}

// LibraryExporting returns the library whose symbols are named like this one, or nil.
func LibraryExporting(symbol string) (found *Library) {
	if isDriverFunction(symbol) {
		found = LibraryNamed("cuda")
	}
	longest := 0
	for _, library := range Libraries() {
		for _, prefix := range library.Symbols {
			if len(prefix) > longest && strings.HasPrefix(symbol, prefix) {
				found = library
				longest = len(prefix)
			}
		}
	}
	return found
}

// Soname returns the library's name in a CUDA major, or "" if it has none there.
func (l *Library) Soname(cudaMajor int) string {
	if suffix := cmp.Or(l.Sonames[strconv.Itoa(cudaMajor)], l.Sonames["any"]); suffix != "" {
		return "lib" + l.Name + ".so." + suffix
	}
	return ""
}

// CUDAMajors lists the CUDA majors in which the library has this suffix, oldest
// first. It is empty where the suffix says nothing about CUDA.
func (l *Library) CUDAMajors(suffix version.Version) (majors []int) {
	for major, known := range l.Sonames {
		if n, err := strconv.Atoi(major); err == nil && version.Version(known).Major() == suffix.Major() {
			majors = append(majors, n)
		}
	}
	slices.Sort(majors)
	return majors
}

// CUDAMajorOf returns the CUDA major that a library's file name proves, or 0.
func CUDAMajorOf(file string) int {
	library := LibraryOf(file)
	if library == nil {
		return 0
	}
	_, suffix := SplitName(file)
	if majors := library.CUDAMajors(suffix); len(majors) == 1 {
		return majors[0]
	}
	if library.Name == "cudart" {
		return suffix.Major()
	}
	return 0
}

// Distribution returns the name of the wheel for a CUDA major, or "".
func (l *Library) Distribution(cudaMajor int) string {
	switch {
	case l.Wheel == "" || cudaMajor < 11:
		return ""
	case cudaMajor >= 13 && !l.Suffixed:
		return cmp.Or(l.Wheel13, l.Wheel)
	}
	return fmt.Sprintf("%s-cu%d", l.Wheel, cudaMajor)
}

// ShipsIn reports whether a wheel or conda package is one that carries the library.
func (l *Library) ShipsIn(name string) bool {
	stem, _ := SplitCUDASuffix(name)
	return l.Wheel != "" && (stem == l.Wheel || stem == l.Wheel13 || name == l.Conda || name == "lib"+l.Conda)
}

// SplitCUDASuffix takes "nvidia-cublas-cu12" apart into "nvidia-cublas" and 12.
func SplitCUDASuffix(distribution string) (stem string, cudaMajor int) {
	if at := strings.LastIndex(distribution, "-cu"); at > 0 {
		if major, err := strconv.Atoi(distribution[at+3:]); err == nil {
			return distribution[:at], major
		}
	}
	return distribution, 0
}

// WheelDirs lists the folders under site-packages where wheels put the library,
// in the order in which PyTorch tries them.
func (l *Library) WheelDirs(cudaMajor int) []string {
	if l.Dir == "" {
		return nil
	}
	dirs := []string{"nvidia/" + l.Dir + "/lib", fmt.Sprintf("nvidia/cu%d/lib", cudaMajor), l.Dir + "/lib"}
	if l.Name == "nvvm" {
		dirs[0] += "64"
	}
	return dirs
}

// InWheel reports whether a path lies in one of NVIDIA's wheels, or leads there from a neighbour.
func InWheel(file string) bool {
	return strings.Contains(file, "-packages/nvidia/") || strings.Contains(file, "/../nvidia/")
}

// BuiltinsOf returns the name under which NVRTC opens the builtins of its own minor release, or "".
func BuiltinsOf(nvrtc *object.File, windows bool) string {
	prefix := "libnvrtc-builtins.so."
	if windows {
		prefix = "nvrtc-builtins64_"
	}
	for text := range nvrtc.Strings(prefix) {
		name, _, _ := strings.Cut(text, " ")
		return strings.TrimRight(name, ".\n")
	}
	return ""
}

// CuDNNPart is one of the libraries behind libcudnn.
type CuDNNPart struct {
	Major    int
	Name     string
	OpenedBy string `toml:"opened_by"`
	Recent   bool
}

// LinkName returns the part's name on Linux, without a version.
func (p CuDNNPart) LinkName() string { return "libcudnn_" + p.Name + ".so" }

// Soname returns its name on Linux.
func (p CuDNNPart) Soname() string { return fmt.Sprintf("%s.%d", p.LinkName(), p.Major) }

// DLL returns its name on Windows.
func (p CuDNNPart) DLL() string { return fmt.Sprintf("cudnn_%s64_%d.dll", p.Name, p.Major) }

// CuDNNParts lists the parts of a major release. It is empty for one that has
// none, or that is newer than the table.
func CuDNNParts(major int) []CuDNNPart {
	return slices.DeleteFunc(slices.Clone(libraries.Get().CuDNNPart), func(p CuDNNPart) bool { return p.Major != major })
}
