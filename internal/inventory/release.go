package inventory

import (
	"encoding/binary"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// Release returns the version of a library without running it, or "". What the
// file says about itself comes before its name, and that before its package.
func (inv *Inventory) Release(name string) version.Version {
	actual := inv.Machine.Real(name)
	library := knowledge.LibraryOf(name)
	stem, named := knowledge.SplitName(actual)
	file := inv.Open(name)
	if file == nil || file.Contents == nil {
		return ""
	}
	if inv.OnWindows() {
		return inv.dllRelease(name, library, file)
	}
	if library == nil {
		return named
	}
	if v := cudnnRelease(stem, file); v != "" {
		return v
	}
	// Wheels keep only the soname, and CUPTI's files are named by date.
	_, abi := knowledge.SplitName(file.Soname)
	if named.Fields() > 1 && (named != abi || named.Fields() > 2) && (library.Name != "cupti" || named.Major() == abi.Major()) {
		return named
	}
	if library.Driver {
		return ""
	}
	if owner := inv.shipper(name, library); owner != nil {
		return owner.Version
	}
	if library.Name == "cudnn" && stem == "cudnn" {
		for _, part := range knowledge.CuDNNParts(abi.Major()) {
			return inv.Release(path.Dir(actual) + "/libcudnn_" + part.Name + ".so." + string(abi))
		}
	}
	return statedRelease(library, file)
}

// ToolRelease returns the CUDA release of a compiler program such as ptxas, or "".
func (inv *Inventory) ToolRelease(name string) version.Version {
	if file := inv.Open(name); file != nil && file.Contents != nil {
		return statedRelease(knowledge.LibraryNamed("nvrtc"), file)
	}
	return ""
}

// Details gives a file's version and package in a few words, or "".
func (inv *Inventory) Details(name string) string {
	release := inv.Release(name)
	owner := inv.Owner(name)
	if release.Fields() < 2 {
		release = ""
	}
	switch {
	case owner == nil:
		return string(release)
	case release == "" || owner.Version.StartsWith(release) || (owner.Version != "" && knowledge.LibraryOf(name) == nil):
		return owner.String()
	}
	return string(release) + "; " + owner.String()
}

// shipper returns a file's package, if that is the library's own and the file is unchanged.
func (inv *Inventory) shipper(name string, library *knowledge.Library) *Package {
	owners := inv.listedBy(name)
	if owners == nil || !library.ShipsIn(owners[0].Name) || !inv.intact(&owners[0], name) {
		return nil
	}
	return &owners[0]
}

// intact reports whether a wheel's file still has the size on record.
func (inv *Inventory) intact(owner *Package, name string) bool {
	if owner.Wheel == nil {
		return true
	}
	info, _ := inv.Machine.Stat(name)
	size, _ := owner.Wheel.RecordedSize(strings.TrimPrefix(inv.spelt(inv.Machine.Tidy(name)), owner.Wheel.Site+"/"))
	return size < 0 || size == info.Size
}

// cudnnRelease reads the constant by which cuDNN's parts check each other.
func cudnnRelease(stem string, file *object.File) version.Version {
	if !strings.HasPrefix(stem, "cudnn_") {
		return ""
	}
	for _, symbol := range []string{stem + "_version", stem + "_infer_version"} {
		if data := file.Bytes(symbol, 4); len(data) == 4 {
			n := binary.LittleEndian.Uint32(data)
			if major := n >> 16; major >= 8 && major < 64 {
				return version.Of(int(major), int(n>>8&0xff), int(n&0xff))
			}
		}
	}
	return ""
}

func statedRelease(library *knowledge.Library, file *object.File) (release version.Version) {
	if library.Name == "nvJitLink" {
		// It exports one copy of each function for every minor release up to its own.
		for symbol := range file.Exports("__nvJitLinkCreate_") {
			if v := ReleaseInSymbol(symbol); version.Compare(v, release) > 0 {
				release = v
			}
		}
	}
	if release == "" && library.Banner != "" {
		for text := range file.Strings(library.Banner) {
			if release = version.Find(text); release != "" {
				break
			}
		}
	}
	return release
}

// ReleaseInSymbol returns the 12.2 of "__nvJitLinkCreate_12_2", or "".
func ReleaseInSymbol(symbol string) version.Version {
	_, numbers, _ := strings.Cut(strings.TrimLeft(symbol, "_"), "_")
	if !strings.HasPrefix(symbol, "__nvJitLink") {
		return ""
	}
	return version.Find(strings.ReplaceAll(numbers, "_", "."))
}
