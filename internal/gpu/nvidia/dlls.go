package nvidia

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/version"
)

// IsDLL reports whether a file name ends in ".dll", in any case.
func IsDLL(file string) bool { return strings.EqualFold(path.Ext(file), ".dll") }

// isNumberedDLL reports whether a DLL is named in NVIDIA's way. Other makers' digits, as in msvcp140_1.dll, are no version.
func isNumberedDLL(base string) bool {
	if !IsDLL(base) {
		return false
	}
	// The parts of cuDNN, and libraries that are newer than the table, begin so too.
	return strings.EqualFold(base[:2], "cu") || strings.EqualFold(base[:2], "nv") || libraryOfDLL(base) != nil
}

func libraryOfDLL(base string) *Library {
	stem := dllStem(base)
	for _, library := range Libraries() {
		if strings.EqualFold(library.Name, stem) || strings.EqualFold(library.DLLs["any"], base) {
			return library
		}
	}
	return nil
}

// IsDLLOf reports whether a file is the DLL of a library, in any version. The library need not be in the table.
func IsDLLOf(name, file string) bool {
	base := path.Base(file)
	if !IsDLL(base) {
		return false
	}
	if library := libraryOfDLL(base); library != nil {
		return strings.EqualFold(library.Name, name)
	}
	return strings.EqualFold(dllStem(base), name)
}

// dllStem gives the "nvrtc" of "nvrtc64_120_0.dll".
func dllStem(base string) string {
	head, _ := cutDLL(base)
	stem := strings.ToLower(head)
	for _, ending := range []string{"_", "64", "32"} {
		stem = strings.TrimSuffix(stem, ending)
	}
	return stem
}

// cutDLL takes "nvrtc64_120_0.dll" apart into "nvrtc64_" and "120". The digits
// are "" if there are none, and N where a plan leaves them open.
func cutDLL(base string) (head, digits string) {
	name := base[:len(base)-len(".dll")]
	for at := 1; at < len(name); at++ {
		if name[at-1] == '_' && (name[at:] == "N" || strings.Trim(name[at:], "0123456789_.") == "") {
			digits, _, _ = strings.Cut(name[at:], "_")
			return name[:at], digits
		}
	}
	return name, ""
}

// splitDLL reads NVIDIA's names, which run the major and minor together: 75 is 7.5, 110 is 11.0 and 12 is 12.
func splitDLL(base string) (stem string, suffix version.Version) {
	if !isNumberedDLL(base) {
		return strings.ToLower(base[:len(base)-len(".dll")]), ""
	}
	stem = dllStem(base)
	if library := libraryOfDLL(base); library != nil {
		stem = library.Name
	}
	_, digits := cutDLL(base)
	if n, _ := strconv.Atoi(digits); n >= 30 {
		return stem, version.Of(n/10, n%10)
	}
	return stem, version.Version(digits)
}

// DLL returns the library's name on Windows in a CUDA major, or "" if it has none there.
func (l *Library) DLL(cudaMajor int) string {
	major := strconv.Itoa(cudaMajor)
	if name := cmp.Or(l.DLLs[major], l.DLLs["any"]); name != "" {
		return name
	}
	if suffix := cmp.Or(l.Sonames[major], l.Sonames["any"]); suffix != "" {
		return l.Name + "64_" + suffix + ".dll"
	}
	return ""
}

// DLLDirs is WheelDirs for the wheels of Windows.
func (l *Library) DLLDirs(cudaMajor int) []string {
	if l.Dir == "" {
		return nil
	}
	return []string{"nvidia/" + l.Dir + "/bin", fmt.Sprintf("nvidia/cu%d/bin/x86_64", cudaMajor), l.Dir + "/bin"}
}

// AnyMajor returns a pattern for a versioned library's name in every major, or "" for any other name.
func AnyMajor(name string) string {
	if stem, _, versioned := strings.Cut(name, ".so."); versioned {
		return stem + ".so.*"
	}
	if isNumberedDLL(name) {
		if head, digits := cutDLL(name); digits != "" {
			return head + "*.dll"
		}
	}
	return ""
}
