package windows

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
)

// show restates a load in the terms that plans and rules know.
func (h *Host) show(load *Load, caller *loader.Module) *loader.Load {
	shown := &loader.Load{Undetermined: load.Undetermined}
	asker := func(module *Module) *loader.Module {
		if module == nil {
			return caller
		}
		return module.shown
	}
	for _, module := range load.Added {
		module.shown = assumed(module.Name, asker(module.NeededBy))
		if module.File != nil {
			module.shown.Path = module.Path
			module.shown.File = h.cache.DLL(module.File, module.Path)
			module.shown.Source = h.source(module.Path, module.Via)
		}
		shown.Added = append(shown.Added, module.shown)
	}
	for _, module := range load.Added {
		for _, need := range module.Needs {
			module.shown.Needs = append(module.shown.Needs, loader.Need{Name: need.Name, Module: need.shown})
		}
	}
	if load.Root != nil {
		shown.Root = load.Root.shown
	}
	for _, p := range load.Problems {
		problem := loader.Problem{Kind: p.Kind, When: loader.AtLoad, Name: p.Name, Module: asker(p.Module), Path: p.Path, Defect: p.Defect}
		if p.Provider != nil {
			problem.Provider = p.Provider.shown
			problem.Source = p.Provider.shown.Source
			problem.Symbol = object.Symbol{Name: p.Name, Library: p.Provider.Name}
		} else if i := slices.IndexFunc(p.Candidates, func(c Candidate) bool { return c.Path == p.Path }); i >= 0 {
			problem.Source = h.source(p.Path, p.Candidates[i].Via)
		}
		shown.Problems = append(shown.Problems, problem)
	}
	return shown
}

func assumed(name string, asker *loader.Module) *loader.Module {
	return &loader.Module{Name: name, Path: name, File: new(object.File), Source: loader.Source{Via: loader.ViaAssumed}, NeededBy: asker}
}

// source gives PATH the part that LD_LIBRARY_PATH has on Linux.
func (h *Host) source(file string, via loader.Via) loader.Source {
	switch dir := path.Dir(file); {
	case via == loader.ViaPath:
		return loader.Source{Via: via}
	case via != ViaPATH:
		return loader.Source{Via: via, Rule: place(via)}
	case slices.Contains(h.prepended, dir), !slices.Contains(h.Path, dir):
		return loader.Source{Via: via, Rule: "what the program adds to PATH"}
	default:
		return loader.Source{Via: loader.ViaLibraryPath, Setting: "PATH", Entry: dir}
	}
}

// place completes "It looked in ...".
func place(via loader.Via) string {
	switch via {
	case ViaDLLFolder:
		return "the folder of the file that is opened"
	case ViaAddDirectory:
		return "the folders of os.add_dll_directory"
	case ViaSetDirectory:
		return "the folder of SetDllDirectory"
	}
	return "the " + Rule(via)
}

func (h *Host) showCandidate(c Candidate) loader.Candidate {
	shown := loader.Candidate{Path: c.Path, Source: h.source(c.Path, c.Via)}
	if c.file != nil {
		shown.File = h.cache.DLL(c.file, c.Path)
	}
	switch c.Outcome {
	case Wins:
		shown.Outcome = loader.Loadable
	case Foreign:
		shown.Outcome = loader.OtherArchitecture
	case Invalid:
		shown.Outcome = loader.Broken
	case Unreadable:
		shown.Outcome = loader.Unknown
		_, shown.Err = h.Store.OpenPE(h.Machine, c.Path)
	default:
		shown.Outcome = loader.NotThere
	}
	return shown
}
