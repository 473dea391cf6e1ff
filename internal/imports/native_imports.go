package imports

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/python"
)

// An extension module can import others of its wheel, as Cython's do for each cimport. Searching every
// one for their names would be slow, so that is done only where a wheel has lost or damaged one.

// damage is what is known of the extension modules of one wheel. They go by their paths.
type damage struct {
	wheel *python.Distribution
	// broken are gone or cut short, and searched have been searched for what they import.
	broken, searched []string
}

// loadDamagedImports opens the damaged extension modules that a sound one imports.
func (f *follower) loadDamagedImports(m *module) {
	top := topOf(m.name)
	if f.damaged[top] == nil {
		f.damaged[top] = f.findDamage(f.python.Provider(m.file))
	}
	if d := f.damaged[top]; d.broken != nil {
		f.loadDamageFrom(d, m.file, top)
	}
}

func (f *follower) findDamage(wheel *python.Distribution) *damage {
	d := &damage{wheel: wheel}
	if wheel == nil {
		return d
	}
	for relative, size := range wheel.RecordedSizes(f.finder.suffixes[0]) {
		name := path.Join(wheel.Site, relative)
		if info, err := f.machine.Stat(name); err == nil && info.Size >= size {
			continue
		}
		// A file that was only stripped is shorter too, and Python takes a module's source in place of one that is gone.
		file, _ := f.proofs.natives.Open(f.machine, name)
		hasSource := f.machine.Exists(strings.TrimSuffix(name, f.finder.suffixes[0]) + ".py")
		if (file == nil && !hasSource) || (file != nil && file.Defect != nil) {
			d.broken = append(d.broken, name)
		}
	}
	return d
}

func (f *follower) loadDamageFrom(d *damage, name, top string) {
	if f.raised != nil || slices.Contains(d.searched, name) {
		return
	}
	d.searched = append(d.searched, name)
	file, _ := f.proofs.natives.Open(f.machine, name)
	if file == nil || file.Contents == nil || !file.HasString("cython_runtime") {
		return
	}
	for module := range file.Strings(top) {
		imported := path.Join(d.wheel.Site, strings.ReplaceAll(module, ".", "/")+f.finder.suffixes[0])
		if !slices.Contains(d.broken, imported) {
			f.loadDamageFrom(d, imported, top)
		} else if f.raised == nil {
			f.load(Step{Kind: LoadExtension, Module: module, File: imported}, "ImportError")
		}
	}
}
