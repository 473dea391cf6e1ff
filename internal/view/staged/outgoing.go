package staged

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// Outgoing describes the installed wheels or conda packages of some names, for a change that removes or replaces them.
func Outgoing(inv *inventory.Inventory, names []string, inConda bool) (packages []Package) {
	if inConda {
		for _, pkg := range inv.Conda.Packages {
			if slices.Contains(names, pkg.Name) {
				files := slices.DeleteFunc(append(inv.Conda.AllFiles(pkg), pkg.RecordFile()), leadsOutside)
				packages = append(packages, Package{
					Name: pkg.Name, Version: pkg.Version, Conda: true, Build: pkg.Build, Root: inv.Prefix, Files: files,
				})
			}
		}
		return packages
	}
	var staying []*python.Distribution
	for _, wheel := range inv.Python.Distributions {
		switch {
		case wheel.Site != inv.Python.Site:
		case slices.Contains(names, wheel.Name):
			packages = append(packages, Package{Name: wheel.Name, Version: wheel.Version, Root: inv.Prefix, Files: filesOf(inv, wheel)})
		default:
			staying = append(staying, wheel)
		}
	}
	for i := range packages {
		packages[i].Files = withoutShared(inv, packages[i].Files, staying)
	}
	return packages
}

func leadsOutside(file string) bool { return !fs.ValidPath(file) }

// filesOf lists what is on a wheel's record, and all of its metadata.
func filesOf(inv *inventory.Inventory, wheel *python.Distribution) (files []string) {
	for _, file := range wheel.RecordedFiles() {
		if !machine.Within(wheel.Dir, file.Path) {
			files = append(files, file.Path)
		}
	}
	files = append(files, filesUnder(inv.Machine, wheel.Dir)...)
	for i, file := range files {
		files[i] = strings.TrimPrefix(file, inv.Prefix+"/")
	}
	return slices.DeleteFunc(files, leadsOutside)
}

func filesUnder(m *machine.Machine, dir string) (files []string) {
	entries, _ := m.ReadDir(dir) // What cannot be listed cannot be removed either.
	for _, entry := range entries {
		if entry.Type.IsDir() {
			files = append(files, filesUnder(m, dir+"/"+entry.Name)...)
		} else {
			files = append(files, dir+"/"+entry.Name)
		}
	}
	return files
}

// withoutShared leaves out the files that a wheel which stays lists too, such as the __init__.py of a shared folder.
func withoutShared(inv *inventory.Inventory, files []string, staying []*python.Distribution) []string {
	site := strings.TrimPrefix(inv.Python.Site, inv.Prefix+"/") + "/"
	var tops []string
	for _, file := range files {
		inSite, ok := strings.CutPrefix(file, site)
		if top, _, _ := strings.Cut(inSite, "/"); ok && !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
	}
	shared := map[string]bool{}
	for _, wheel := range staying {
		if slices.ContainsFunc(tops, wheel.Lists) {
			for _, file := range wheel.RecordedFiles() {
				shared[file.Path] = true
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return shared[inv.Prefix+"/"+file] })
}
