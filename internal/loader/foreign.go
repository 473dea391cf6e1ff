package loader

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// Foreign is another system's loader. It stands behind a Process in place of
// glibc's, so that the same plans and rules serve both.
type Foreign interface {
	// Open loads a file. Assume is the Process's, and may be nil.
	Open(name string, caller *Module, search SearchMode, assume func(string) bool) *Load
	// Search yields the places of the latest search for a name.
	Search(name string) iter.Seq[Candidate]
	Loaded(name string) *Module
	Fork() Foreign
}

// SearchMode is a choice of folders for one call on Windows.
type SearchMode string

// The modes. By default a library's own call is Standard, and the program's is
// whatever that kind of program does.
const (
	// Standard is a plain LoadLibrary: the program's folder, the system's, then PATH.
	Standard SearchMode = "standard"
	// Beside is the same with the file's folder in place of the program's.
	Beside SearchMode = "beside"
)

// StartForeign returns the process that another loader has started. The Root of the load is its program.
func StartForeign(m *machine.Machine, foreign Foreign, arch object.Arch, start *Load) *Process {
	p := &Process{
		Machine: m, Program: start.Root, Foreign: foreign, byFile: map[*object.File]*Module{},
		Runtime: &Runtime{Arch: arch, cache: func() *libraryCache { return parseLibraryCache(nil) }},
	}
	p.enter(start)
	return p
}

func (p *Process) openForeign(name string, caller *Module, mode Mode) *Load {
	if mode.Search == "" && caller != p.Program {
		mode.Search = Standard
	}
	load := p.Foreign.Open(name, caller, mode.Search, p.Assume)
	if !load.Failed() {
		p.enter(load)
	}
	return load
}

func (p *Process) enter(load *Load) {
	for _, module := range load.Added {
		p.modules = append(p.modules, module)
		p.byFile[module.File] = module
		p.Mapped += module.File.Span
		p.Writable += module.File.Writable
	}
}

// namedDLL is a Windows file under one name, which is all the soname that it has.
type namedDLL struct {
	file *object.PEFile
	name string
}

// DLL presents a Windows file as any other native file.
func (c *Cache) DLL(file *object.PEFile, name string) *object.File {
	name = path.Base(name)
	return c.dlls.Get(namedDLL{file, strings.ToLower(name)}, func() *object.File {
		view := &object.File{Header: object.Header{
			Defect: file.Defect, Arch: file.Arch, Bits: file.Bits, Kind: file.Kind, Soname: name, Span: file.Span, Writable: file.Writable,
		}}
		if file.Arch != "" {
			view.Format = object.PE
		}
		if file.Defect != nil {
			return view
		}
		view.Contents = dllContents{file}
		for _, imported := range (dllContents{file}).needs() {
			view.Needed = append(view.Needed, imported.DLL)
		}
		return view
	})
}

// PEOf returns the Windows file behind a sound one that DLL gave, or nil.
func PEOf(file *object.File) *object.PEFile {
	contents, _ := file.Contents.(dllContents)
	return contents.PEFile
}

// dllContents answers for a format that has no symbol versions and no lazy binding.
type dllContents struct{ *object.PEFile }

func (d dllContents) needs() []object.DLLImport {
	imports, _ := d.PEFile.Imports() // A load reports the damage.
	return slices.DeleteFunc(slices.Clone(imports), func(imported object.DLLImport) bool { return imported.Delayed })
}

func (d dllContents) Imports() iter.Seq[*object.Symbol] {
	return func(yield func(*object.Symbol) bool) {
		for _, imported := range d.needs() {
			for _, procedure := range imported.Procedures {
				if !yield(&object.Symbol{Name: procedure.String(), Library: imported.DLL}) {
					return
				}
			}
		}
	}
}

func (d dllContents) Lookup(symbol *object.Symbol) object.Definition {
	if _, found := d.Export(object.ParseProcedure(symbol.Name)); found {
		return object.Definition{Answer: machine.Present}
	}
	return object.Definition{}
}

func (dllContents) Use(*object.Symbol) object.Use          { return object.OnLoad }
func (dllContents) NeededVersions() []object.NeededVersion { return nil }
func (dllContents) DefinedVersions() []string              { return nil }
func (dllContents) StaticTLS() []object.TLSUse             { return nil }
func (dllContents) Bytes(string, int) []byte               { return nil }
func (dllContents) Section(string) []byte                  { return nil }
func (dllContents) Spells(string) machine.Answer           { return machine.Undetermined }
