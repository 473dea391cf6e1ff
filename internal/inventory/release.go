package inventory

import (
	"path"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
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
	if v := nvidia.CuDNNPartRelease(stem, file); v != "" {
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
		for _, part := range nvidia.CuDNNParts(abi.Major()) {
			return inv.Release(path.Dir(actual) + "/" + part.Soname())
		}
	}
	return library.StatedRelease(file)
}

// ToolRelease returns the CUDA release of a compiler program such as ptxas, or "".
func (inv *Inventory) ToolRelease(name string) version.Version {
	if file := inv.Open(name); file != nil && file.Contents != nil {
		return nvidia.LibraryNamed("nvrtc").StatedRelease(file)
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
