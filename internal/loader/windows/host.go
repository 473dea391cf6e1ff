package windows

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// Host is a Process as a loader.Foreign, for plans to be played on.
type Host struct {
	*Process
	// Restricted is set for Python from 3.8, whose own calls search added folders and not PATH.
	Restricted bool

	cache *loader.Cache
	// orders holds the folders of the latest search for each name.
	orders map[string][]folder
}

// Of returns the Windows loader behind a process, or nil.
func Of(process *loader.Process) *Host {
	host, _ := process.Foreign.(*Host)
	return host
}

// Dir returns the Windows folder of a machine, or "" if it has none.
func Dir(m *machine.Machine) string {
	for _, dir := range []string{m.Getenv("SystemRoot"), "/Windows"} {
		if dir != "" && m.IsDir(dir+"/System32") {
			return m.Abs(dir)
		}
	}
	return ""
}

// StartHost starts a program on a Windows machine. For "", it makes one up that
// has loaded nothing. The process is nil if Windows would refuse the file.
func StartHost(
	m *machine.Machine, cache *loader.Cache, program string, arch object.Arch, assume func(string) bool,
) (*loader.Process, *loader.Load, error) {
	system := &System{Machine: m, Store: &cache.Objects, Dir: Dir(m), Current: m.Cwd, Path: m.PathList("PATH"), Brief: true}
	h := &Host{cache: cache, orders: map[string][]folder{}}
	if program == "" {
		bits := 64
		if arch == "x86" {
			bits = 32
		}
		h.Process = Bare(system, arch, bits)
		main := &loader.Module{
			Name: loader.BareProgram, Path: loader.BareProgram, File: new(object.File), Source: loader.Source{Via: loader.ViaProgram},
		}
		start := &loader.Load{Root: main, Added: []*loader.Module{main}}
		return loader.StartForeign(m, h, arch, start), start, nil
	}
	file, err := cache.Objects.OpenPE(m, program)
	if err != nil {
		return nil, nil, err
	}
	h.Process = Bare(system, file.Arch, file.Bits)
	h.applicationDir = path.Dir(program)
	start := h.Open(program, nil, loader.Standard, assume)
	if start.Root == nil {
		return nil, start, nil
	}
	start.Root.Source = loader.Source{Via: loader.ViaProgram}
	return loader.StartForeign(m, h, file.Arch, start), start, nil
}

// Fork returns a copy that can go its own way.
func (h *Host) Fork() loader.Foreign {
	process := *h.Process
	process.byName = maps.Clone(h.byName)
	process.byPath = maps.Clone(h.byPath)
	return &Host{&process, h.Restricted, h.cache, maps.Clone(h.orders)}
}

// Loaded returns the module that answers to a base name, or nil.
func (h *Host) Loaded(name string) *loader.Module {
	if module := h.byName[key(name)]; module != nil {
		return module.shown
	}
	return nil
}

// AddFolder does what packages do to have a folder searched: os.add_dll_directory
// where Python has it, and otherwise a change of PATH.
func (h *Host) AddFolder(dir string) {
	switch {
	case h.Restricted && !slices.Contains(h.added, dir):
		h.AddDLLDirectory(dir)
	case !h.Restricted && !slices.Contains(h.prepended, dir):
		h.prepended = slices.Concat([]string{dir}, h.prepended)
	}
}

// PrependAdded puts the added folders at the start of the process's own PATH.
func (h *Host) PrependAdded() { h.prepended = slices.Concat(h.added, h.prepended) }

// AppendPath puts a folder at the end of the process's own PATH.
func (h *Host) AppendPath(dir string) { h.appended = append(slices.Clip(h.appended), dir) }

// SearchedPath reports whether PATH took part in the latest search for a name.
func (h *Host) SearchedPath(name string) bool {
	// PATH may be empty, and the current folder is searched exactly when PATH is.
	return slices.ContainsFunc(h.order(name), func(f folder) bool { return f.via == ViaPATH || f.via == ViaCurrent })
}

func (h *Host) flags(name string, search loader.SearchMode) Flags {
	switch {
	case search == loader.Standard:
		return 0
	case search == loader.Beside, !h.Restricted:
		return AlteredSearchPath
	case isAbsolute(name):
		return SearchDefaultDirs | SearchDLLLoadDir
	}
	return SearchDefaultDirs
}

func (h *Host) order(name string) []folder {
	if order, known := h.orders[key(baseName(name))]; known {
		return order
	}
	order, _ := h.folders(name, h.flags(name, ""))
	return order
}

// Open models a LoadLibraryEx from a module's code.
func (h *Host) Open(name string, caller *loader.Module, search loader.SearchMode, assume func(string) bool) *loader.Load {
	order, _ := h.folders(name, h.flags(name, search))
	hidden := slices.IndexFunc(order, func(f folder) bool { return OutOfReach(h.Machine, f.dir) })
	var undetermined []loader.Gap
	h.Assume = func(name string) bool {
		if assume != nil && assume(name) {
			return true
		}
		if hidden >= 0 {
			undetermined = append(undetermined, loader.Gap{Path: order[hidden].dir, Library: name})
		}
		return hidden >= 0
	}
	load := h.load(order, object.DLLImport{DLL: name}, nil)
	shown := h.show(load, caller)
	for _, module := range load.Added {
		if module.Candidates != nil {
			h.orders[key(module.Name)] = order
		}
	}
	for _, problem := range load.Problems {
		h.orders[key(problem.Name)] = order
	}
	shown.Undetermined = append(shown.Undetermined, undetermined...)
	if load.Root == nil && !shown.Failed() {
		// The file could not be read, and so is not judged.
		shown.Root = assumed(baseName(name), caller)
	}
	if load.Root == nil && shown.Failed() {
		shown.Problems[0].Name = name
	}
	return shown
}

// OutOfReach reports whether a path is on a drive that a view of drive C does not show.
func OutOfReach(m *machine.Machine, name string) bool {
	drive, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return m.Root != "" && strings.HasSuffix(drive, ":") && !m.IsDir("/"+drive)
}

// Search yields every place of the latest search for a name, or else of one that the program would make.
func (h *Host) Search(name string) iter.Seq[loader.Candidate] {
	return func(yield func(loader.Candidate) bool) {
		if isAbsolute(name) {
			yield(h.showCandidate(h.judge(name, loader.ViaPath)))
			return
		}
		for _, f := range h.order(name) {
			if f.dir != "" && !yield(h.showCandidate(h.judge(machine.Join(f.dir, name), f.via))) {
				return
			}
		}
	}
}

// PassedOver returns a copy for another processor that was met on the way to a module, or nil.
func (h *Host) PassedOver(module *loader.Module) *loader.Candidate {
	for _, c := range cmp.Or(h.byPath[key(module.Path)], new(Module)).Candidates {
		if c.Outcome == Foreign {
			return new(h.showCandidate(c))
		}
	}
	return nil
}
