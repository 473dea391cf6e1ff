package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
)

// Process is a modelled process. It is not safe for concurrent use, but its
// forks are independent.
type Process struct {
	Machine *machine.Machine
	Runtime *Runtime
	Program *Module
	// Assume, if set, is asked about each library that cannot be found, and then
	// about each symbol that only such a library could define. What it accepts is
	// taken to exist.
	Assume func(name string) bool
	// Foreign is nil where the loader is glibc's.
	Foreign Foreign

	cache                    *Cache
	folders                  *parallel.Memo[string, folder]
	libraryPath, defaultDirs []entry

	modules []*Module
	byName  map[string]*Module
	byFile  map[*object.File]*Module
	// global is the scope that every module can see.
	global []*Module
	// loads are the successful ones, in order.
	loads []*Load
	usage
}

// usage is the part of a process's state that a failed dlopen gives back.
type usage struct {
	// Mapped and Writable count the bytes of loaded files against the
	// address-space and data limits.
	Mapped, Writable int64
	execStack        bool
	tls              staticTLS
}

// ErrNotModelled is wrapped by the error for a program whose loader is not glibc's.
var ErrNotModelled = errors.New("not modelled")

// BareProgram is the Name and Path of the program that StartBare makes up.
const BareProgram = "(a bare program)"

// Start models the start of a program. The Process is nil if the kernel would
// refuse it, or if it is static and so can load nothing. Assume may be nil; it
// becomes the field of that name.
func Start(m *machine.Machine, cache *Cache, program string, assume func(string) bool) (*Process, *Load, error) {
	file, err := cache.Open(m, program)
	if err != nil {
		return nil, nil, err
	}
	main := &Module{Name: program, Path: program, File: file, Source: Source{Via: ViaProgram}, origin: path.Dir(m.Real(program))}
	if problem := refusal(m, main); problem != nil {
		return nil, &Load{Problems: []Problem{*problem}}, nil
	}
	if file.Interpreter == "" {
		return nil, &Load{Root: main, Added: []*Module{main}}, nil
	}
	return start(m, cache, main, assume)
}

// refusal returns the kernel's reason for not running a program, or nil.
func refusal(m *machine.Machine, main *Module) *Problem {
	problem := &Problem{When: AtLoad, Name: main.Path, Path: main.Path}
	if main.File.Contents == nil {
		problem.Kind, problem.Defect = whyUnfit(main.File)
	} else if mount := m.NoExecMount(main.Path); mount != nil {
		problem.Kind = NoExecMount
		problem.MountPoint = mount.Point
	} else {
		return nil
	}
	return problem
}

// whyUnfit says what is wrong with a file that a loader has turned down.
func whyUnfit(file *object.File) (ProblemKind, *object.Defect) {
	switch defect := file.Defect; {
	case defect == nil:
		return WrongArchitecture, &object.Defect{Kind: object.WrongProcessor, Arch: file.Arch, Bits: file.Bits}
	case file.Format == object.PE, file.Format == object.MachO, defect.HasKind(object.WrongByteOrder), defect.HasKind(object.WrongSystem):
		return WrongArchitecture, defect
	}
	return BadFile, file.Defect
}

// StartBare models a program that has no search paths and links only the C
// library, using the loader that the system's own programs use.
func StartBare(m *machine.Machine, cache *Cache) (*Process, *Load, error) {
	interpreters := []string{"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"}
	if shell, err := cache.Open(m, "/bin/sh"); err == nil && shell.Interpreter != "" {
		interpreters = slices.Insert(interpreters, 0, shell.Interpreter)
	}
	for _, interpreter := range interpreters {
		if file, err := cache.Open(m, interpreter); err == nil && file.Contents != nil {
			header := object.Header{Arch: file.Arch, Kind: object.Program, Interpreter: interpreter, Needed: []string{"libc.so.6"}}
			if !cache.runtime(m, interpreter, file).Since("2.34") {
				header.Needed = []string{"libdl.so.2", "libc.so.6"}
			}
			return start(m, cache, &Module{
				Name: BareProgram, Path: BareProgram, File: &object.File{Header: header},
				Source: Source{Via: ViaProgram}, origin: m.Cwd,
			}, nil)
		}
	}
	return nil, nil, fmt.Errorf("a system without glibc's loader (%s) is %w", interpreters[0], ErrNotModelled)
}

func start(m *machine.Machine, cache *Cache, main *Module, assume func(string) bool) (*Process, *Load, error) {
	name := main.File.Interpreter
	if strings.Contains(path.Base(name), "musl") {
		return nil, nil, fmt.Errorf("%s uses the musl C library, whose loader is %w", main.Path, ErrNotModelled)
	}
	load := &Load{Root: main, Added: []*Module{main}}
	file, err := cache.Open(m, name)
	if err != nil || file.Contents == nil || file.Arch != main.File.Arch {
		problem := Problem{Kind: MissingInterpreter, When: AtLoad, Name: name, Module: main}
		if errors.Is(err, machine.ErrUndetermined) {
			return nil, nil, err
		} else if err == nil {
			problem.Path = name
			problem.Kind, problem.Defect = whyUnfit(file)
		}
		load.Problems = append(load.Problems, problem)
		return nil, load, nil
	}
	p := &Process{
		Machine: m, Runtime: cache.runtime(m, name, file), Program: main, Assume: assume, cache: cache,
		folders: new(parallel.Memo[string, folder]), byName: map[string]*Module{}, byFile: map[*object.File]*Module{},
	}
	if p.Runtime.Version == "" {
		return nil, nil, fmt.Errorf("%s uses %s, which is not glibc's loader and is %w", main.Path, name, ErrNotModelled)
	}
	for _, dir := range p.Runtime.DefaultDirs {
		p.defaultDirs = append(p.defaultDirs, entry{dir, dir})
	}
	p.add(main)
	// The kernel opened the program, so the loader knows it by neither path nor inode.
	delete(p.byName, main.Path)
	delete(p.byFile, main.File)
	interpreter := &Module{Name: path.Base(name), Path: name, File: file, Source: Source{Via: ViaInterpreter}, NeededBy: main}
	p.add(interpreter)

	// A set-user-ID program ignores its caller's search path and preloads.
	info, _ := m.Stat(main.Path)
	secure := info.Mode&fs.ModeSetuid != 0 && info.UID != m.UID
	if !secure {
		p.libraryPath = p.parseList(m.Getenv("LD_LIBRARY_PATH"), ":;", main)
		p.preload(load, "LD_PRELOAD", m.Getenv("LD_PRELOAD"))
	}
	list, _ := m.Keeping(ListExcerpt).ReadText(p.Runtime.preloadPath)
	p.preload(load, p.Runtime.preloadPath, withoutComments(list))

	roots := slices.Clone(load.Added)
	p.mapDependencies(load, true)
	p.global = closure(roots)
	load.scope = p.global
	p.tls.start(p, load.Added)
	p.link(load, Mode{Lazy: true})
	load.Added = append(load.Added, interpreter)
	p.loads = append(p.loads, load)
	return p, load, nil
}

// withoutComments turns the text of ld.so.preload into LD_PRELOAD's form.
func withoutComments(text string) string {
	var names []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.FieldsFunc(line, func(r rune) bool { return r == '\t' || r == '\n' })...)
	}
	return strings.Join(names, " ")
}

func (p *Process) preload(load *Load, setting, list string) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ' ' || r == ':' }) {
		problems := len(load.Problems)
		added := len(load.Added)
		source := Source{Via: ViaPreload, Entry: name, Setting: setting}
		module := p.require(load, name, p.Program, true)
		if len(load.Added) > added {
			module.Source = source
		}
		for i := problems; i < len(load.Problems); i++ {
			load.Problems[i].When = Ignored
			load.Problems[i].Source = source
		}
	}
}

// add enters a module under the names that it answers to. Earlier modules keep theirs.
func (p *Process) add(m *Module) {
	if m.origin == "" {
		absolute := p.Machine.Abs(m.Path)
		m.origin = absolute[:max(strings.LastIndexByte(absolute, '/'), 1)]
	}
	if m.File.RunPath != nil {
		m.runpath = p.parseList(*m.File.RunPath, ":", m)
	} else if m.File.RPath != nil {
		m.rpath = p.parseList(*m.File.RPath, ":", m)
	}
	p.modules = append(p.modules, m)
	p.byFile[m.File] = m
	for _, name := range []string{m.Name, m.Path, m.File.Soname} {
		if name != "" && p.byName[name] == nil {
			p.byName[name] = m
		}
	}
	p.Mapped += m.File.Span
	p.Writable += m.File.Writable
	p.execStack = p.execStack || m.File.ExecStack
}

// Loaded returns the module that answers to a name, or nil.
func (p *Process) Loaded(name string) *Module {
	if p.Foreign != nil {
		return p.Foreign.Loaded(name)
	}
	return p.byName[name]
}

// Has reports whether a file is loaded.
func (p *Process) Has(file *object.File) bool { return p.byFile[file] != nil }

// Fork returns a copy of the process that can go its own way.
func (p *Process) Fork() *Process {
	fork := *p
	fork.modules = slices.Clip(p.modules)
	fork.global = slices.Clip(p.global)
	fork.loads = slices.Clip(p.loads)
	fork.byName = maps.Clone(p.byName)
	fork.byFile = maps.Clone(p.byFile)
	fork.tls.holders = slices.Clip(p.tls.holders)
	if p.Foreign != nil {
		fork.Foreign = p.Foreign.Fork()
	}
	return &fork
}
