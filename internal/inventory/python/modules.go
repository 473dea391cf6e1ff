package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// has reports whether a folder of Path holds a name, from the listing that was
// read anyway.
func (p *Interpreter) has(dir, name string) bool {
	entries, _ := p.machine.ReadDir(dir)
	_, found := machine.Search(entries, name)
	inAnyCase := func(e machine.Entry) bool { return strings.EqualFold(e.Name, name) }
	return found || (p.machine.IsWindows() && slices.ContainsFunc(entries, inAnyCase))
}

// Find returns the files that match a pattern such as "torch/lib/*.so", from
// the first folder of Path that has any.
func (p *Interpreter) Find(pattern string) []string {
	for _, dir := range p.Path {
		if found := p.FindIn(dir, pattern); found != nil {
			return found
		}
	}
	return nil
}

// FindIn is Find for one folder of Path.
func (p *Interpreter) FindIn(dir, pattern string) []string {
	top, _, _ := strings.Cut(pattern, "/")
	if dir == p.Stdlib || (!strings.ContainsAny(top, "*?[") && !p.has(dir, top)) {
		return nil
	}
	return p.machine.Glob(dir, pattern)
}

// SiteOf returns the folder of Path that a file lies in, or "". A nil
// Interpreter has none.
func (p *Interpreter) SiteOf(file string) (site string) {
	if p == nil {
		return ""
	}
	for _, dir := range p.Path {
		if machine.Within(dir, file) && len(dir) > len(site) {
			site = dir
		}
	}
	return site
}

// Accepts reports whether the interpreter would import a file of this name as
// an extension module, going by its ABI tag.
func (p *Interpreter) Accepts(name string, arch object.Arch) bool {
	_, suffix, _ := strings.Cut(path.Base(name), ".")
	return slices.Contains(p.Suffixes(arch), "."+suffix)
}

// Suffixes lists the endings of extension modules, in the order in which they are tried.
func (p *Interpreter) Suffixes(arch object.Arch) []string {
	tag := p.digits()
	if p.machine.IsWindows() {
		platform := cmp.Or(map[object.Arch]string{object.AMD64: "win_amd64", object.ARM64: "win_arm64"}[arch], "win32")
		return []string{".cp" + tag + "-" + platform + ".pyd", ".pyd"}
	}
	if p.Version.Before("3.8") {
		tag += "m"
	}
	processor := "x86_64"
	if arch == object.ARM64 {
		processor = "aarch64"
	}
	platform := "-" + processor + "-linux-gnu.so"
	own := ".cpython-" + tag + platform
	// Source: _PyImport_DynLoadFiletab in CPython's Python/dynload_shlib.c.
	switch {
	case p.Version.Before("3.15"):
		return []string{own, ".abi3.so", ".so"}
	case p.freeThreaded():
		return []string{own, ".abi3t" + platform, ".abi3t.so", ".so"}
	}
	return []string{own, ".abi3" + platform, ".abi3.so", ".abi3t" + platform, ".abi3t.so", ".so"}
}

// Ending is what the names of extension modules end in: "so" or "pyd".
func (p *Interpreter) Ending() string {
	if p.machine.IsWindows() {
		return "pyd"
	}
	return "so"
}

// ExtensionDir is the folder of the standard library's extension modules.
func (p *Interpreter) ExtensionDir() string {
	if p.machine.IsWindows() {
		return p.Base + "/DLLs"
	}
	return path.Join(cmp.Or(p.execPrefix, p.Base), strings.TrimPrefix(p.Stdlib, p.Base), "lib-dynload")
}

// Extension returns the file of an extension module, given its path without a
// suffix, or "".
func (p *Interpreter) Extension(stem string, arch object.Arch) string {
	for _, suffix := range p.Suffixes(arch) {
		if _, err := p.machine.Stat(stem + suffix); !machine.IsAbsent(err) || p.machine.Readlink(stem+suffix) != "" {
			return stem + suffix
		}
	}
	return ""
}

// ModuleName returns the name by which a file under Path is imported, or "".
func (p *Interpreter) ModuleName(file string) string {
	site := p.SiteOf(file)
	if site == "" || site == file {
		return ""
	}
	dir, base := path.Split(file[len(site)+1:])
	stem, _, _ := strings.Cut(base, ".")
	return strings.ReplaceAll(strings.TrimPrefix(dir, "lib-dynload/"), "/", ".") + stem
}

// IsExtension reports whether a native file is a Python extension module.
func IsExtension(name string, file *object.File) bool {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return file.Defines("PyInit_"+stem) || file.Defines("PyModExport_"+stem)
}

// Headers returns the path where Python.h belongs.
func (p *Interpreter) Headers() string { return p.Base + "/include/" + p.name + "/Python.h" }
