package imports

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/object"
)

// supplyOutsideSource looks at what a package has besides Python code: its extension modules,
// which can add to any of its modules, and its stubs, which say what they end up with.
func (f *follower) supplyOutsideSource(a absence) supply {
	switch {
	case a.name != "":
		return f.supplyOfName(f.modules[a.module], a.name)
	case a.module != "":
		return f.supplyOfModule(a.module)
	}
	return unsupplied
}

func (f *follower) supplyOfName(lacking *module, name string) (best supply) {
	if lacking.replaced && f.tableMayList(lacking, name) {
		return likelySupplied
	}
	// One that answers for its missing names has the last word on them.
	if _, answers := lacking.scope.names["__getattr__"]; answers || lacking.replaced {
		return unsupplied
	}
	if top := f.modules[topOf(lacking.name)]; (top != nil && top.becomesExtension) || f.stubHas(lacking, name) {
		return likelySupplied
	}
	for _, extension := range f.extensionsOf(topOf(lacking.name)) {
		files := f.nativeCode(extension)
		if !holdsText(files, lacking.name) {
			continue
		}
		// A stub can outlive the code that it describes.
		declared := f.stubHas(extension, name)
		switch {
		case declared && slices.ContainsFunc(files, func(file *object.File) bool { return file.HasString(name) }):
			return likelySupplied
		case declared, holdsText(files, name):
			best = possiblySupplied
		}
	}
	return best
}

// supplyOfModule covers the submodules that pybind11 and PyO3 put into sys.modules.
func (f *follower) supplyOfModule(name string) supply {
	parentName, last := splitLast(name)
	parent := f.modules[parentName]
	if parent == nil {
		return unsupplied
	}
	for _, extension := range f.extensionsOf(topOf(name)) {
		isImported := slices.ContainsFunc(parent.events, func(e event) bool { return e.imported == extension })
		// Rust's texts have no ends to go by.
		if files := f.nativeCode(extension); isImported && len(files) > 0 && files[0].HasString(last) {
			return possiblySupplied
		}
	}
	return unsupplied
}

// stubHas reports whether a module's stub declares a name at its top level.
func (f *follower) stubHas(m *module, name string) (has bool) {
	stem := path.Join(path.Dir(m.file), topOf(path.Base(m.file)))
	if m.file == "" {
		stem = m.place()
	}
	for _, stub := range []string{stem + ".pyi", stem + "/__init__.pyi"} {
		_ = f.sources.peek(f.machine, stub, func(code string) { // Most modules have none.
			code = "\n" + code
			defined, _ := defines(code, name)
			has = has || defined || containsAny(code, "\n"+name+":", "\n"+name+" =")
		})
	}
	return has
}

// extensionsOf lists the extension modules of a top-level package that have been imported.
func (f *follower) extensionsOf(top string) (extensions []*module) {
	for name, m := range f.modules {
		if m.origin == fromExtension && topOf(name) == top {
			extensions = append(extensions, m)
		}
	}
	return extensions
}

// nativeCode returns an extension module's file, and then the libraries of its wheel that it needs.
func (f *follower) nativeCode(extension *module) (files []*object.File) {
	add := func(name string) {
		if file, _ := f.proofs.natives.Open(f.machine, name); file != nil && file.Contents != nil {
			files = append(files, file)
		}
	}
	add(extension.file)
	if wheel := f.python.Provider(extension.file); wheel != nil && files != nil {
		for _, relative := range wheel.NativeFiles() {
			// Those that auditwheel has brought along know nothing of Python.
			if slices.Contains(files[0].Needed, path.Base(relative)) && !strings.Contains(relative, ".libs/") {
				add(path.Join(wheel.Site, relative))
			}
		}
	}
	return files
}

// holdsText reports whether a constant string of some file is a text, or ends with it, as the linker may have arranged.
func holdsText(files []*object.File, text string) bool {
	return slices.ContainsFunc(files, func(file *object.File) bool {
		for found := range file.Strings(text) {
			if found == text {
				return true
			}
		}
		return false
	})
}
