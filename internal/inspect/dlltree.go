package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/version"
)

// WindowsOptions say how a Windows file is opened.
type WindowsOptions struct {
	Flags windows.Flags
	// Added are the folders given to AddDllDirectory, and Path those of PATH.
	Added, Path []string
}

// WindowsLoad is what a Tree has no place for when the loader is Windows'.
type WindowsLoad struct {
	// Error is the number that the load fails with, or 0.
	Error windows.Code `json:"error"`
	// Assumed lists the DLLs that were taken to exist, and were not read.
	Assumed []AssumedDLL `json:"assumed"`
	Files   []DLL        `json:"files"`
}

// AssumedDLL is a DLL that is taken on trust, and who installs it.
type AssumedDLL struct {
	Name string `json:"name"`
	From string `json:"from"`
}

// DLL adds to the Object of the same path.
type DLL struct {
	Path     string          `json:"path"`
	Version  version.Version `json:"version,omitempty"`
	GPUCode  []string        `json:"gpu_code,omitempty"`
	Delayed  bool            `json:"delayed,omitempty"`
	Searched []Place         `json:"searched"`
}

// windowsTree is a tree as it grows.
type windowsTree struct {
	*Tree
	WindowsLoad
	system  *windows.System
	seen    map[string]bool
	modules []*windows.Module
}

// WindowsTreeOf loads a Windows file in the model of that system's loader. The
// system's own DLLs are read only if the machine is a root that holds them.
func WindowsTreeOf(m *machine.Machine, cache *loader.Cache, target diagnose.Target, options WindowsOptions) (*Tree, *WindowsLoad, error) {
	t := &windowsTree{
		Tree:        &Tree{Target: target, Objects: []Object{}, Problems: []Problem{}, Undetermined: []finding.Question{}},
		WindowsLoad: WindowsLoad{Assumed: []AssumedDLL{}, Files: []DLL{}},
		system:      &windows.System{Machine: m, Store: &cache.Objects, Path: options.Path},
		seen:        map[string]bool{},
	}
	if m.Root == "" {
		t.system.Current = m.Cwd
		if m.IsWindows() {
			t.system.Dir = windows.Dir(m)
		}
	} else if dir, err := windows.Locate(m, "/Windows/System32"); err == nil {
		t.system.Dir = path.Dir(dir)
	} else {
		return nil, nil, fmt.Errorf("cannot open Windows/System32 in %s: %s; for a Windows file, --root is the folder of drive C",
			m.Root, machine.Reason(err))
	}
	process, load, err := t.start()
	if err != nil {
		return nil, nil, err
	}
	if t.Target.Kind == diagnose.Library && load.Code == 0 {
		for _, dir := range options.Added {
			process.AddDLLDirectory(dir)
		}
		load = process.LoadLibrary(target.Path, options.Flags)
	}
	t.Error = load.Code
	t.record(load, loader.AtLoad)
	// The list grows meanwhile, since a delayed DLL can delay others.
	for i := 0; i < len(t.modules) && t.Error == 0; i++ {
		imports, _ := t.modules[i].File.Imports() // The load has reported any damage.
		for _, imported := range imports {
			if imported.Delayed {
				t.record(process.Call(t.modules[i], imported), loader.Ignored)
			}
		}
	}
	return t.Tree, &t.WindowsLoad, nil
}

// start returns the process that opens the target, or that is the target.
func (t *windowsTree) start() (*windows.Process, *windows.Load, error) {
	first := cmp.Or(t.Target.Host, t.Target.Path)
	file, err := t.system.Store.OpenPE(t.system.Machine, first)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("cannot read %s: %s", first, machine.Reason(err))
	case t.Target.Host != "" && file.Kind != object.Program:
		return nil, nil, fmt.Errorf("--host takes a Windows program for a Windows file, and %s is %s",
			first, cmp.Or(file.Defect.String(), "a DLL"))
	case file.Kind == object.Program:
		if t.Target.Host == "" {
			t.Target.Kind = diagnose.Program
			t.Target.Host = first
		}
		return windows.Start(t.system, first)
	}
	process := windows.Bare(t.system, file.Arch, file.Bits)
	// Only Python opens what links to its DLL, and it has that loaded by then.
	process.InHost = python.IsDLL
	return process, new(windows.Load), nil
}

// record adds a load. A delayed one that fails is Ignored, since programs delay
// what they can do without.
func (t *windowsTree) record(load *windows.Load, when loader.When) {
	added := map[*windows.Module]bool{}
	for _, module := range load.Added {
		added[module] = true
	}
	visited := map[*windows.Module]bool{nil: true}
	for queue := append([]*windows.Module{load.Root}, load.Added...); len(queue) > 0; queue = queue[1:] {
		if module := queue[0]; !visited[module] {
			visited[module] = true
			t.add(module, !added[module], when != loader.AtLoad)
			queue = append(queue, module.Needs...)
		}
	}
	for _, problem := range load.Problems {
		t.Problems = append(t.Problems, t.describe(problem, when))
	}
	t.Undetermined = finding.AppendQuestions(t.Undetermined, diagnose.QuestionsAbout(load.Undetermined...)...)
}

func (t *windowsTree) add(module *windows.Module, inHost, delayed bool) {
	key := cmp.Or(module.Path, strings.ToLower(module.Name))
	if t.seen[key] {
		return
	}
	t.seen[key] = true
	if module.File == nil {
		from := cmp.Or(windows.Provider(module.Name), windows.FromWindows)
		if module.Via == loader.ViaProgram {
			from = "Python"
		}
		t.Assumed = append(t.Assumed, AssumedDLL{module.Name, from})
		return
	}
	rule := windows.Rule(module.Via)
	if delayed {
		rule += ", at first call"
	}
	t.AddressSpace += module.File.Span
	t.Objects = append(t.Objects, Object{
		Name: module.Name, Path: module.Path, Via: module.Via, Rule: rule, NeededBy: pathOf(module.NeededBy), InHost: inHost,
	})
	t.Files = append(t.Files, DLL{module.Path, module.File.Version(), gpuTargets(module.File), delayed, places(module.Candidates)})
	// Windows delays hundreds of its own optional parts, which would bury the rest.
	if !machine.Within(t.system.Dir, module.Path) || len(t.modules) == 0 {
		t.modules = append(t.modules, module)
	}
	if i := slices.IndexFunc(module.Candidates, func(c windows.Candidate) bool { return c.Outcome == windows.Unordered }); i >= 0 {
		t.Undetermined = append(t.Undetermined, finding.Question{
			What: fmt.Sprintf("whether %s or %s is loaded: Windows promises no order among added folders",
				module.Path, module.Candidates[i].Path),
		})
	}
}

func (t *windowsTree) describe(problem windows.Problem, when loader.When) Problem {
	described := Problem{
		Kind: problem.Kind, Name: problem.Name, Object: pathOf(problem.Module), When: when,
		File: problem.Path, Detail: problem.Defect.String(),
	}
	if problem.Kind == loader.UndefinedSymbol {
		if file, err := t.system.Store.OpenPE(t.system.Machine, problem.Path); err == nil && file.Version() != "" {
			described.Detail = "version " + string(file.Version())
		}
	}
	// Once a file has been found, only the other copies are news.
	described.Searched = places(slices.DeleteFunc(slices.Clone(problem.Candidates), func(c windows.Candidate) bool {
		return problem.Path != "" && (c.Outcome == windows.Absent || c.Path == problem.Path)
	}))
	return described
}

func pathOf(module *windows.Module) string {
	if module == nil {
		return ""
	}
	return module.Path
}

func places(candidates []windows.Candidate) (list []Place) {
	for _, c := range candidates {
		outcome := string(c.Outcome)
		if c.Defect != nil {
			outcome += "; it is " + c.Defect.String()
		}
		list = append(list, Place{
			Path: c.Path, Rule: windows.Rule(c.Via), Outcome: outcome,
			AbsentFromPATH: c.Via == windows.ViaPATH && c.Outcome == windows.Absent,
		})
	}
	return list
}

func gpuTargets(file *object.PEFile) []string {
	targets := map[string]bool{}
	for bundle := range file.GPUCode() {
		for _, image := range bundle {
			targets[image.String()] = true
		}
	}
	return slices.Sorted(maps.Keys(targets))
}
