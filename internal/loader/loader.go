// Package loader opens files into a modelled process as glibc's dynamic loader
// would, and records every decision. It runs nothing and knows nothing about
// CUDA.
//
// It differs from the real loader in one way, on purpose: where glibc stops at
// the first failure, the model notes it and looks for the others. The first
// fatal Problem of a Load is the one that glibc would report.
package loader

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
)

// Cache holds what does not change between views of one machine, so that
// trying an edit costs much less than the first look. The zero value is ready.
type Cache struct {
	Objects object.Store

	runtimes  parallel.Memo[*object.File, *Runtime]
	providers parallel.Memo[*object.File, *providerSet]
	dlls      parallel.Memo[namedDLL, *object.File]
}

// Open reads a file through the cache, as the machine's own loader would.
func (c *Cache) Open(m *machine.Machine, path string) (*object.File, error) {
	if m.IsWindows() {
		file, err := c.Objects.OpenPE(m, path)
		if err != nil {
			return nil, err
		}
		return c.DLL(file, path), nil
	}
	return c.Objects.Open(m, path)
}

// Module is a file loaded into a process.
type Module struct {
	// Name is what was asked for. Path is the file as opened, with its links
	// and ".." intact.
	Name, Path string
	File       *object.File
	// Source says which rule found the file.
	Source Source
	// NeededBy is the module that asked first, or nil for the program.
	NeededBy *Module
	// Needs holds the outcome of each of File.Needed.
	Needs []Need

	// parent passes its RPATH down. A module opened by dlopen has none.
	parent         *Module
	origin         string
	rpath, runpath []entry
}

// Assumed reports whether the module stands in for a library that is absent
// here but was declared present.
func (m *Module) Assumed() bool { return m.Source.Via == ViaAssumed }

// Need is one dependency of a module. Module is nil if it could not be loaded.
type Need struct {
	Name   string
	Module *Module
}

// Closure returns the module and all that it depends on, breadth first.
func (m *Module) Closure() []*Module { return closure([]*Module{m}) }

func closure(modules []*Module) []*Module {
	seen := make(map[*Module]bool, 32)
	for _, module := range modules {
		seen[module] = true
	}
	for i := 0; i < len(modules); i++ {
		for _, need := range modules[i].Needs {
			if need.Module != nil && !seen[need.Module] {
				seen[need.Module] = true
				modules = append(modules, need.Module)
			}
		}
	}
	return modules
}

// Via is a rule by which the loader finds a file.
type Via string

// The rules. Those from ViaRPath to ViaDefault are tried in this order.
const (
	ViaProgram     Via = "program"
	ViaInterpreter Via = "interpreter"
	ViaPreload     Via = "preload"
	ViaPath        Via = "path"
	ViaRPath       Via = "rpath"
	ViaLibraryPath Via = "ld_library_path"
	ViaRunPath     Via = "runpath"
	ViaCache       Via = "cache"
	ViaDefault     Via = "default"
	ViaAssumed     Via = "assumed"
)

// Source is the rule and the list entry that led to a file.
type Source struct {
	Via Via
	// Entry is the list entry as written, before $ORIGIN is expanded.
	Entry string
	// Owner is the module whose RPATH or RUNPATH holds the entry.
	Owner *Module
	// Setting is the variable or file that holds the entry, if one does.
	Setting string
	// Rule puts a rule of a Foreign loader into words.
	Rule string
}

// String names the rule as people know it.
func (s Source) String() string {
	if s.Rule != "" {
		return s.Rule
	}
	switch s.Via {
	case ViaRPath, ViaRunPath:
		return "the " + strings.ToUpper(string(s.Via)) + " of " + path.Base(s.Owner.Path)
	case ViaCache:
		return "ld.so.cache"
	case ViaDefault:
		return "the default folders"
	case ViaLibraryPath, ViaPreload:
		return s.Setting
	case ViaProgram, ViaInterpreter, ViaPath, ViaAssumed:
	}
	return string(s.Via)
}

// Mode holds the flags of dlopen. The zero Mode is RTLD_NOW | RTLD_LOCAL.
type Mode struct {
	Global, Lazy, DeepBind bool
	// Search matters only on Windows, where each call chooses its folders.
	Search SearchMode
}

// Load is the outcome of starting a program or of one dlopen.
type Load struct {
	// Root is the module asked for, or nil if it could not be mapped.
	Root *Module
	// Added lists the new modules in load order. If the load failed, they have
	// left the process again.
	Added    []*Module
	Problems []Problem
	// Undetermined lists what could not be found out.
	Undetermined []Gap

	// scope is where the new modules look for symbols, in order.
	scope []*Module
}

// Gap is something that a load rests on, and that the machine could not show.
type Gap struct {
	Path string
	// At most one of these is set. Err is why the file cannot be read, Symbol one that
	// the file needs and that may be defined, and Library one that the folder may hold.
	Err             error
	Symbol, Library string
}

// Failure returns the problem that the real loader would stop at, or nil.
func (l *Load) Failure() *Problem {
	if i := slices.IndexFunc(l.Problems, func(p Problem) bool { return p.When == AtLoad }); i >= 0 {
		return &l.Problems[i]
	}
	return nil
}

// Failed reports whether the load is refused.
func (l *Load) Failed() bool { return l.Failure() != nil }

// ProblemKind names a way in which loading goes wrong.
type ProblemKind string

// The kinds of problem.
const (
	MissingLibrary     ProblemKind = "missing-library"
	MissingInterpreter ProblemKind = "missing-interpreter"
	MissingVersion     ProblemKind = "missing-version"
	UndefinedSymbol    ProblemKind = "undefined-symbol"
	BadFile            ProblemKind = "bad-file"
	WrongArchitecture  ProblemKind = "wrong-architecture"
	AddressSpace       ProblemKind = "address-space"
	NoExecMount        ProblemKind = "noexec-mount"
	ExecStack          ProblemKind = "exec-stack"
	StaticTLS          ProblemKind = "static-tls"
)

// When says at which moment a problem strikes.
type When string

// The moments.
const (
	AtLoad When = "load"
	// AtCall is for a lazily bound function: the process dies if it calls it.
	AtCall When = "call"
	// Ignored is for a preload that the loader complains about and skips.
	Ignored When = "ignored"
)

// Problem is one thing that the loader cannot do.
type Problem struct {
	Kind ProblemKind
	When When
	// Name is the library, version or symbol concerned.
	Name string
	// Module is the one that needs it. It is nil only for the program itself.
	Module *Module
	// Path is the file at fault, if there is one, and Source what led to it.
	Path   string
	Source Source
	// Defect is what is wrong with that file, if anything is.
	Defect *object.Defect
	// MountPoint is set for a NoExecMount.
	MountPoint string
	// Symbol is set for an UndefinedSymbol. Provider is the module that was
	// expected to have the symbol or version, if the files say which.
	Symbol   object.Symbol
	Provider *Module
}

// Modules yields the loaded modules in load order.
func (p *Process) Modules() iter.Seq[*Module] { return slices.Values(p.modules) }
