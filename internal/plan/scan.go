package plan

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
)

// Survey is the result of opening every native file of an environment.
type Survey struct {
	Files int
	// Loaded holds the files that load.
	Loaded map[string]bool
	// Failures holds an outcome for each file that does not load.
	Failures []*Outcome
	// Unlistable folders may hide more files.
	Unlistable []*fs.PathError
}

// Scan opens every native file in the context that its host would give it.
func (t *Simulator) Scan() *Survey {
	survey := &Survey{Loaded: map[string]bool{}}
	names := t.nativeFiles(survey)
	byName := map[string][]string{}
	for _, name := range names {
		key := t.fold(path.Base(name))
		byName[key] = append(byName[key], name)
	}
	var contexts parallel.Memo[*Framework, *loader.Process]
	outcomes := make([]*Outcome, len(names))
	native := make([]bool, len(names))
	loaded := make([]bool, len(names))
	parallel.Each(len(names), func(i int) {
		name := names[i]
		file := t.Inventory.Open(names[i])
		native[i] = t.worthOpening(name, file)
		if !native[i] {
			return
		}
		var base *Framework
		if file != nil && t.Inventory.Python != nil {
			base = t.baseOf(name, file)
		}
		context := contexts.Get(base, func() *loader.Process {
			if base == nil {
				return t.Host
			} else if failed(t.importAlone(base).outcomes) {
				return nil // Its own failure is the finding.
			}
			return t.used(base).process
		})
		loaded[i] = context != nil
		if context == nil || context.Has(file) {
			return
		}
		process := context.Fork()
		t.addBundled(process, name, false)
		load := t.openAmongSiblings(process, name, byName, 0)
		if load.Failed() && t.guesses(name) {
			t.addBundled(process, name, true)
			load = t.openAmongSiblings(process, name, byName, 0)
		}
		if load.Failed() {
			f := t.ForFile(name, true)
			f.Wanted = false
			f.Stages[0].When = Scan
			outcomes[i] = &Outcome{Framework: f, Stage: f.Stages[0], Process: process, Failed: load}
		}
	})
	for i, outcome := range outcomes {
		if native[i] {
			survey.Files++
		}
		survey.Loaded[names[i]] = loaded[i] && outcome == nil
		if outcome != nil {
			survey.Failures = append(survey.Failures, outcome)
		}
	}
	return survey
}

// worthOpening leaves out files that nothing here would load: linker scripts,
// programs, and builds for other systems or other Python releases.
func (t *Simulator) worthOpening(name string, file *object.File) bool {
	py := t.Inventory.Python
	has := func(tag string) bool { return strings.Contains(path.Base(name), tag) }
	tagged := has(".cpython-") || has(".abi3-") || has(".abi3t") || (t.Inventory.OnWindows() && has("-win"))
	switch {
	case t.Inventory.OnWindows() && windows.IsSystemName(path.Base(name)):
		return false
	case tagged && (py == nil || !py.Accepts(name, t.Host.Runtime.Arch)):
		return false
	case file == nil, tagged:
		return true
	case file.Defect.HasKind(object.Empty), file.Defect.HasKind(object.LFSPointer):
		return true
	case file.Defect != nil:
		return (file.Format == object.ELF || file.Arch != "") && file.Kind != object.Other
	}
	return file.Contents != nil && file.Arch == t.Host.Runtime.Arch && file.Kind == object.Library
}

// fold gives a name the form in which the loader compares it.
func (t *Simulator) fold(name string) string {
	if t.Inventory.OnWindows() {
		return strings.ToLower(name)
	}
	return name
}

// openAmongSiblings opens a file, first opening any dependency that it cannot
// find but that the environment holds: packages preload those from Python.
func (t *Simulator) openAmongSiblings(process *loader.Process, name string, byName map[string][]string, depth int) *loader.Load {
	const maxDepth = 8
	for {
		load := process.Open(name, process.Program, loader.Mode{Global: depth > 0})
		progress := false
		for _, problem := range load.Problems {
			if problem.Kind != loader.MissingLibrary || depth == maxDepth || process.Loaded(problem.Name) != nil {
				continue
			}
			for _, sibling := range byName[t.fold(problem.Name)] {
				if sibling != name && !progress {
					t.openAmongSiblings(process, sibling, byName, depth+1)
					progress = process.Loaded(problem.Name) != nil
				}
			}
			if !progress {
				return load
			}
			break
		}
		if !progress {
			return load
		}
	}
}

// nativeFiles walks the environment a level at a time, without following links
// to folders.
func (t *Simulator) nativeFiles(survey *Survey) (names []string) {
	inv := t.Inventory
	level := t.scanRoots()
	var mu sync.Mutex
	seen := map[string]bool{}
	for len(level) > 0 {
		var next []string
		parallel.Each(len(level), func(i int) {
			entries, err := inv.Machine.ReadDir(level[i])
			mu.Lock()
			defer mu.Unlock()
			if err != nil && !machine.IsAbsent(err) {
				survey.Unlistable = append(survey.Unlistable, &fs.PathError{Op: "list", Path: level[i], Err: err})
			}
			for _, entry := range entries {
				isLibrary := entry.Type&^fs.ModeSymlink == 0 && python.IsNativeName(inv.Machine, entry.Name)
				if !isLibrary && (!entry.Type.IsDir() || skipped(level[i] == inv.Prefix, entry.Name)) {
					continue
				}
				name := machine.Join(level[i], entry.Name)
				if seen[name] {
					continue
				}
				seen[name] = true
				if isLibrary {
					names = append(names, name)
				} else {
					next = append(next, name)
				}
			}
		})
		level = next
	}
	slices.Sort(names)
	return names
}

// scanRoots lists the environment's folder, and the folders of sys.path outside it.
func (t *Simulator) scanRoots() (dirs []string) {
	inv := t.Inventory
	if inv.Isolated() {
		dirs = append(dirs, inv.Prefix)
	}
	if inv.Python == nil {
		return dirs
	}
	for _, dir := range inv.Python.Path {
		inside := inv.Isolated() && machine.Within(inv.Prefix, dir)
		if !inside && dir != inv.Python.Stdlib {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// skipped reports whether a folder holds nothing that the environment loads.
func skipped(top bool, name string) bool {
	switch name {
	case "__pycache__", "include", "stubs", "sysroot", "compiler_compat", ".git", "node_modules":
		return true
	case "share", "conda-meta", "pkgs", "envs", "etc", "man", ".culprit":
		return top
	}
	return strings.HasSuffix(name, ".dist-info")
}
