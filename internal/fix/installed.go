package fix

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
)

// owner is a package of the environment's own, with the way to its files.
type owner struct {
	journal.Package
	// record is its metadata, relative to the environment: a wheel's folder, or a conda package's file.
	record string
	// files returns paths that are relative to the environment too.
	files func() []string
	// wheel is nil for a conda package.
	wheel *python.Distribution
}

// owners lists an environment's packages. Metadata that a conda package brings for Python is not another one.
func owners(inv *inventory.Inventory) (found []owner) {
	inConda := inv.Conda != nil && inv.Conda.Dir == inv.Prefix
	if inConda {
		for _, pkg := range inv.Conda.Packages {
			channel := inv.Conda.Record(pkg).Channel
			found = append(found, owner{
				Package: journal.Package{Conda: true, Name: pkg.Name, Version: pkg.Version, Build: pkg.Build, Channel: channel},
				record:  pkg.RecordFile(),
				files:   func() []string { return append(inv.Conda.AllFiles(pkg), pkg.RecordFile()) },
			})
		}
	}
	if inv.Python == nil {
		return found
	}
	for _, d := range inv.Python.Distributions {
		installer := d.Installer()
		if d.Site == inv.Python.Site && (!inConda || installer == "pip" || installer == "uv" || strings.HasPrefix(installer, "uv-")) {
			found = append(found, owner{
				Package: journal.Package{Name: d.Name, Version: d.Version, Local: inv.Machine.Exists(d.Dir + "/direct_url.json")},
				record:  relativeTo(inv, d.Dir),
				files:   func() []string { return wheelFiles(inv, d) },
				wheel:   d,
			})
		}
	}
	return found
}

func installedPackages(inv *inventory.Inventory) (packages []journal.Package) {
	for _, found := range owners(inv) {
		packages = append(packages, found.Package)
	}
	return packages
}

// relativeTo leaves a path outside the environment as it is.
func relativeTo(inv *inventory.Inventory, file string) string {
	return strings.TrimPrefix(file, inv.Prefix+"/")
}

func wheelFiles(inv *inventory.Inventory, d *python.Distribution) (files []string) {
	for _, file := range d.RecordedFiles() {
		files = append(files, relativeTo(inv, file.Path))
	}
	return files
}

// isEdited reports whether a wheel's file is not as its RECORD says. Python writes compiled modules anew by itself.
func isEdited(file python.RecordedFile) bool {
	recorded, hashed := strings.CutPrefix(file.Hash, "sha256=")
	if !hashed || path.Ext(file.Path) == ".pyc" {
		return false
	}
	sum, err := journal.Checksum(machine.HostPath(file.Path))
	return err == nil && base64.RawURLEncoding.EncodeToString(sum) != strings.TrimRight(recorded, "=")
}

// find returns the package of the same name and manager, or the zero value.
func find(list []journal.Package, like journal.Package) journal.Package {
	if i := slices.IndexFunc(list, func(p journal.Package) bool { return p.Conda == like.Conda && p.Name == like.Name }); i >= 0 {
		return list[i]
	}
	return journal.Package{}
}

// sameRelease disregards the channel, which can go by several names.
func sameRelease(one, other journal.Package) bool {
	return one.Version == other.Version && one.Build == other.Build
}

// touchedPackages returns the earlier state of each package that differs between two lists. One that is new has no version.
func touchedPackages(before, after []journal.Package) (touched []journal.Package) {
	for _, pkg := range before {
		if find(after, pkg) != pkg {
			touched = append(touched, pkg)
		}
	}
	for _, pkg := range after {
		if find(before, pkg).Name == "" {
			touched = append(touched, journal.Package{Conda: pkg.Conda, Name: pkg.Name})
		}
	}
	return touched
}
