package inventory

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/conda"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/inventory/system"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/version"
)

// Manager is a kind of package.
type Manager string

// The kinds of package.
const (
	Conda  Manager = "conda"
	Wheel  Manager = "wheel"
	Debian Manager = "dpkg"
)

// Package is an installed package of any kind.
type Package struct {
	Manager Manager         `json:"manager"`
	Name    string          `json:"name"`
	Version version.Version `json:"version,omitempty"`
	Build   string          `json:"build,omitempty"`
	Channel string          `json:"channel,omitempty"`

	// Wheel is set for a wheel; Record and Prefix for a conda package.
	Wheel  *python.Distribution `json:"-"`
	Record *conda.Package       `json:"-"`
	Prefix *conda.Prefix        `json:"-"`
}

// String gives the name and version, and where a package that is not a wheel came from.
func (p Package) String() string {
	text := strings.TrimSpace(p.Name + " " + string(p.Version))
	switch {
	case p.Channel != "":
		return text + ", " + p.Channel
	case p.Manager != Wheel && p.Manager != Pkg:
		return text + ", " + string(p.Manager)
	}
	return text
}

// OfWheel describes a distribution as a package.
func OfWheel(d *python.Distribution) Package {
	return Package{Manager: Wheel, Name: d.Name, Version: d.Version, Wheel: d}
}

// OfConda describes a conda package, which reads the start of its record.
func OfConda(prefix *conda.Prefix, pkg *conda.Package) Package {
	described := withoutChannel(prefix, pkg)
	described.Channel = prefix.Record(pkg).Channel
	return described
}

func withoutChannel(prefix *conda.Prefix, pkg *conda.Package) Package {
	return Package{Manager: Conda, Name: pkg.Name, Version: pkg.Version, Build: pkg.Build, Record: pkg, Prefix: prefix}
}

// Requires returns what the package declares about the versions of others. An
// optional requirement counts, as it states what the package was built with.
func (p Package) Requires() (requirements []python.Requirement) {
	if p.Wheel != nil {
		return slices.DeleteFunc(slices.Clone(p.Wheel.Requirements()), func(r python.Requirement) bool { return r.Conditional })
	}
	if p.Record != nil {
		record := p.Prefix.Record(p.Record)
		for _, text := range slices.Concat(record.Depends, record.Constrains) {
			name, spec := conda.ParseRequirement(text)
			requirements = append(requirements, python.Requirement{Name: name, Spec: spec})
		}
	}
	return requirements
}

// Owner returns the package that a file came from, or nil.
func (inv *Inventory) Owner(file string) *Package {
	if owners := inv.Owners(file); owners != nil {
		return &owners[0]
	}
	return nil
}

// Owners returns every package whose records list a file, which need not exist.
// The one whose copy is on disk comes first.
func (inv *Inventory) Owners(file string) []Package {
	return inv.owners.Get(inv.spelt(inv.Machine.Tidy(file)), func() []Package {
		owners := slices.Clone(inv.listedBy(file))
		for i, owner := range owners {
			if owner.Manager == Conda {
				owners[i] = OfConda(owner.Prefix, owner.Record)
			}
		}
		return owners
	})
}

// listedBy is Owners without conda's channels, for which a record must be decoded.
func (inv *Inventory) listedBy(file string) []Package {
	file = inv.spelt(inv.Machine.Tidy(file))
	return inv.listers.Get(file, func() []Package {
		if artifact := inv.ArtifactOf(file); artifact != nil {
			return []Package{OfJulia(artifact.Owner)}
		}
		owners := inv.wheelOwners(file)
		// conda writes a wheel's records too, but its own say more.
		installedByConda := len(owners) == 1 && inv.Conda != nil && owners[0].Wheel.Installer() == "conda"
		if owners == nil || installedByConda {
			if packages := inv.condaOwners(file); packages != nil {
				return packages
			}
		}
		if owners == nil && !inv.Holds(file) && !inv.OnWindows() {
			if name := system.DebianOwner(inv.Machine, inv.Machine.Real(file)); name != "" {
				return []Package{{Manager: Debian, Name: name}}
			}
		}
		return owners
	})
}

func (inv *Inventory) wheelOwners(file string) (owners []Package) {
	if inv.Python == nil {
		return nil
	}
	site := inv.Python.SiteOf(file)
	library := knowledge.LibraryOf(file)
	relative := strings.TrimPrefix(file, site+"/")
	top, _, _ := strings.Cut(python.Normalize(relative), "/")
	likely := func(d *python.Distribution) bool {
		if library != nil && top == "nvidia" {
			return library.ShipsIn(d.Name)
		}
		return d.Name == top || strings.HasPrefix(d.Name, top+"-")
	}
	info, _ := inv.Machine.Stat(file)
	for _, d := range inv.Python.Owners(file, likely) {
		at := len(owners)
		if size, _ := d.RecordedSize(relative); size == info.Size {
			at = 0
		}
		owners = slices.Insert(owners, at, OfWheel(d))
	}
	return owners
}

// condaOwners also names files of other environments, since a path variable
// often leads into one.
func (inv *Inventory) condaOwners(file string) (owners []Package) {
	m := inv.Machine
	prefix := inv.Conda
	if m.Exists(file) {
		file = m.Real(file)
	}
	if prefix == nil || !strings.HasPrefix(file, m.Real(prefix.Dir)+"/") {
		dir := Enclosing(m, file)
		if prefix = conda.Open(m, dir); dir == "" || prefix == nil {
			return nil
		}
	}
	stem, _ := knowledge.SplitName(file)
	likely := []string{"lib" + stem, stem}
	if library := knowledge.LibraryOf(file); library != nil {
		likely = []string{"lib" + library.Conda, library.Conda, "cudatoolkit"}
	}
	for _, pkg := range prefix.Owners(strings.TrimPrefix(file, m.Real(prefix.Dir)+"/"), likely...) {
		owners = append(owners, withoutChannel(prefix, pkg))
	}
	return owners
}

// RecordedOwner returns a package whose records list a library that is not on
// disk, and the path that it should have.
func (inv *Inventory) RecordedOwner(name string) (*Package, string) {
	library := knowledge.LibraryOf(name)
	likely := func(pkg string) bool { return library == nil || library.ShipsIn(pkg) || pkg == "cudatoolkit" }
	for _, missing := range inv.MissingFiles(likely) {
		if inv.SameName(path.Base(missing.Path), name) {
			return &missing.Owner, missing.Path
		}
	}
	return nil, ""
}

// MissingFile is a library that is on record and not on disk.
type MissingFile struct {
	Path  string
	Owner Package
}

// MissingFiles compares the records of the chosen packages with the disk.
func (inv *Inventory) MissingFiles(chosen func(name string) bool) (missing []MissingFile) {
	absent := func(file string) bool { return !inv.Machine.Exists(file) && inv.Machine.Readlink(file) == "" }
	if inv.Conda != nil {
		for _, pkg := range inv.Conda.Packages {
			if !chosen(pkg.Name) {
				continue
			}
			for _, relative := range inv.Conda.Files(pkg, python.Endings(inv.Machine)[0]) {
				// pip may have replaced what conda put in site-packages; wheels' records cover that.
				file := inv.Conda.Dir + "/" + relative
				if python.IsNativeName(inv.Machine, relative) && !strings.Contains(relative, "site-packages/") && absent(file) {
					missing = append(missing, MissingFile{file, OfConda(inv.Conda, pkg)})
				}
			}
		}
	}
	if inv.Python != nil {
		for _, d := range inv.Python.Distributions {
			if !chosen(d.Name) {
				continue
			}
			for _, relative := range d.NativeFiles() {
				if file := fmt.Sprintf("%s/%s", d.Site, relative); absent(file) && d.Installer() != "conda" {
					missing = append(missing, MissingFile{file, OfWheel(d)})
				}
			}
		}
	}
	return missing
}

// Overwritten counts a wheel's libraries whose size on disk is not the one on record.
func (inv *Inventory) Overwritten(d *python.Distribution) (count int) {
	for _, relative := range d.NativeFiles() {
		if !inv.intact(new(OfWheel(d)), d.Site+"/"+relative) {
			count++
		}
	}
	return count
}

// InstalledByConda reports whether a wheel's records came with a conda package.
// Old packages still name pip as their installer.
func (inv *Inventory) InstalledByConda(d *python.Distribution, pkg *conda.Package) bool {
	if installer := d.Installer(); installer != "pip" && installer != "uv" {
		return true
	}
	return version.Compare(d.Version, pkg.Version) == 0 && inv.Machine.Exists(d.Dir+"/direct_url.json")
}
