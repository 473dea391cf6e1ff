// Package windows opens files into a modelled process as the Windows loader
// would, and records why each candidate won or lost. Unlike the real loader it
// goes on after a failure, so that one load shows every problem.
package windows

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
)

// Process is a modelled process. It is not safe for concurrent use.
type Process struct {
	*System
	// DefaultFlags is what SetDefaultDllDirectories was given, and DLLDirectory
	// what SetDllDirectory was.
	DefaultFlags Flags
	DLLDirectory string
	// InHost, if set, names DLLs that the program is taken to have loaded.
	InHost func(name string) bool
	// Assume, if set, names DLLs that are taken to exist if no search finds them.
	Assume func(name string) bool

	arch                      object.Arch
	applicationDir, systemDir string
	contracts                 object.APISets
	// prepended and appended are what the program itself has put on PATH.
	added, prepended, appended []string
	// byName has the first module of each base name, and byPath all of them.
	byName, byPath map[string]*Module
}

// Module is a loaded file, or one that is assumed and has no File or Path.
type Module struct {
	Name, Path string
	File       *object.PEFile
	Via        loader.Via
	NeededBy   *Module
	// Candidates are the places that were weighed, this one among them.
	Candidates []Candidate
	// Needs lists what its imports and forwarders resolved to, loaded earlier or not.
	Needs []*Module

	// shown is the module as a Host gave it out. From then on forks share it, and it does not change.
	shown *loader.Module
}

// Code is a Windows error number.
type Code int

// The errors of a load.
const (
	InvalidParameter  Code = 87
	ModuleNotFound    Code = 126
	ProcedureNotFound Code = 127
	BadFormat         Code = 193
)

// Problem is one thing that the loader cannot do.
type Problem struct {
	Kind loader.ProblemKind
	// Name is the DLL or procedure, and Module the one that needs it, if any.
	Name   string
	Module *Module
	// Path is the file that was found wanting, and Defect what is wrong with it.
	Path   string
	Defect *object.Defect
	// Provider is the module that lacks an undefined symbol.
	Provider   *Module
	Candidates []Candidate
	// Forwarded marks a problem that lies behind a forwarded export.
	Forwarded bool
}

// Load is the record of one call.
type Load struct {
	// Code is what GetLastError would give, or 0.
	Code Code
	Root *Module
	// Added lists the new modules in order. A failed load unloads them again.
	Added    []*Module
	Problems []Problem
	// Undetermined lists the files that could not be read.
	Undetermined []loader.Gap
}

// Bare returns a process that has no program folder and has loaded nothing.
func Bare(system *System, arch object.Arch, bits int) *Process {
	return &Process{
		System: system, arch: arch, systemDir: system.system32(bits), contracts: system.apiSets(),
		byName: map[string]*Module{}, byPath: map[string]*Module{},
	}
}

// Start models the start of the program at an absolute path.
func Start(system *System, program string) (*Process, *Load, error) {
	file, err := system.Store.OpenPE(system.Machine, program)
	if err != nil {
		return nil, nil, err
	}
	p := Bare(system, file.Arch, file.Bits)
	p.applicationDir = path.Dir(program)
	load := p.LoadLibrary(program, 0)
	if load.Root != nil {
		load.Root.Via = loader.ViaProgram
	}
	return p, load, nil
}

// AddDLLDirectory adds a folder for SearchUserDirs, ahead of earlier ones.
func (p *Process) AddDLLDirectory(dir string) { p.added = slices.Concat([]string{dir}, p.added) }

// LoadLibrary models LoadLibraryEx.
func (p *Process) LoadLibrary(name string, flags Flags) *Load {
	order, valid := p.folders(name, flags)
	if !valid {
		return &Load{Code: InvalidParameter}
	}
	return p.load(order, object.DLLImport{DLL: name}, nil)
}

// Call models the first calls to a delayed import of a module. Microsoft's
// helper passes no flags, so the module's own folder is not searched.
func (p *Process) Call(importer *Module, imported object.DLLImport) *Load {
	order, _ := p.folders(imported.DLL, 0)
	return p.load(order, imported, importer)
}

func (p *Process) load(order []folder, wanted object.DLLImport, importer *Module) *Load {
	l := &linker{Process: p, Load: new(Load), order: order, failed: map[request]bool{}}
	if l.Root = l.require(wanted.DLL, importer); l.Root != nil {
		l.pending = append(l.pending, binding{importer, l.Root, wanted.Procedures})
		l.link()
	}
	for _, module := range l.Added {
		if module.File != nil && module.File.Err() != nil {
			l.Undetermined = append(l.Undetermined, loader.Gap{Path: module.Path, Err: module.File.Err()})
		}
	}
	if len(l.Problems) == 0 {
		return l.Load
	}
	l.Code = l.Problems[0].code()
	added := map[*Module]bool{}
	for _, module := range l.Added {
		added[module] = true
	}
	maps.DeleteFunc(p.byName, func(_ string, m *Module) bool { return added[m] })
	maps.DeleteFunc(p.byPath, func(_ string, m *Module) bool { return added[m] })
	return l.Load
}

func (p Problem) code() Code {
	switch p.Kind {
	case loader.MissingLibrary:
		return ModuleNotFound
	case loader.UndefinedSymbol:
		return ProcedureNotFound
	}
	return BadFormat
}

// key is the form in which Windows compares names.
func key(name string) string { return strings.ToUpper(name) }
