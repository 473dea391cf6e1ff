package windows

import (
	"cmp"
	"errors"
	"slices"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
)

// linker is one load in progress.
type linker struct {
	*Process
	*Load
	order []folder
	// mapped counts the modules of Added whose imports have been required.
	mapped  int
	pending []binding
	// failed keeps each importer's problem with a DLL from being told twice.
	failed map[request]bool
	// forwarding is set once only forwarders can bring in more files.
	forwarding bool
}

type request struct {
	importer *Module
	name     string
}

type binding struct {
	importer, provider *Module
	procedures         []object.Procedure
}

// link maps every dependency before it binds any procedure, so that a missing
// DLL decides the error ahead of a missing function.
func (l *linker) link() {
	for l.mapDependencies(); len(l.pending) > 0; l.mapDependencies() {
		next := l.pending[0]
		l.pending = l.pending[1:]
		for _, procedure := range l.unacceptWinnerd(next) {
			l.bind(next.importer, next.provider, procedure)
		}
	}
}

// pair is one list of imports, by its first, and the file that is to supply it.
type pair struct {
	first    *object.Procedure
	provider *object.PEFile
}

// unacceptWinnerd leaves out the procedures that the provider itself defines. That is
// the same in every process, and most libraries are loaded into many.
func (l *linker) unacceptWinnerd(b binding) []object.Procedure {
	if b.provider.File == nil || len(b.procedures) == 0 {
		return nil
	}
	return l.pairs.Get(pair{&b.procedures[0], b.provider.File}, func() (rest []object.Procedure) {
		for _, procedure := range b.procedures {
			if forwarder, found := b.provider.File.Export(procedure); !found || forwarder != nil {
				rest = append(rest, procedure)
			}
		}
		return rest
	})
}

func (l *linker) mapDependencies() {
	for ; l.mapped < len(l.Added); l.mapped++ {
		module := l.Added[l.mapped]
		if module.File == nil {
			continue
		}
		imports, err := module.File.Imports()
		if defect, damaged := errors.AsType[*object.Defect](err); damaged && module.File.Err() == nil {
			l.report(Problem{Kind: loader.BadFile, Name: module.Name, Module: module.NeededBy, Path: module.Path, Defect: defect})
			continue
		}
		for _, imported := range imports {
			if imported.Delayed || (l.Brief && isContract(imported.DLL)) {
				continue
			}
			if provider := l.require(imported.DLL, module); provider != nil {
				l.pending = append(l.pending, binding{module, provider, imported.Procedures})
			}
		}
	}
	l.forwarding = true
}

func (l *linker) bind(importer, provider *Module, procedure object.Procedure) {
	// Forwarders can form a loop, and real chains have two or three links.
	const longestChain = 32
	for links := 0; provider != nil && provider.File != nil; links++ {
		forwarder, found := provider.File.Export(procedure)
		if provider.File.Err() != nil || (found && forwarder == nil) {
			return
		}
		if !found || links == longestChain {
			l.Problems = append(l.Problems, Problem{
				Kind: loader.UndefinedSymbol, Name: procedure.String(), Module: importer, Path: provider.Path, Provider: provider,
				Candidates: provider.Candidates, Forwarded: links > 0,
			})
			return
		}
		provider = l.require(forwarder.DLL, provider)
		procedure = forwarder.Procedure
	}
}

func (l *linker) report(problem Problem) {
	problem.Forwarded = l.forwarding
	l.Problems = append(l.Problems, problem)
}

// require returns the module that a name leads to, or nil after saying why none.
func (l *linker) require(name string, importer *Module) *Module {
	name = withExtension(name)
	if importer == nil {
		return l.resolve(name, nil)
	}
	asked := request{importer, key(name)}
	if l.failed[asked] {
		return nil
	}
	module := l.resolve(name, importer)
	if module == nil {
		l.failed[asked] = true
	} else if importer.shown == nil && !slices.Contains(importer.Needs, module) {
		importer.Needs = append(importer.Needs, module)
	}
	return module
}

// resolve applies the rules that come before any search, and then searches.
func (l *linker) resolve(name string, importer *Module) *Module {
	if isAbsolute(name) {
		return l.only(name, name, loader.ViaPath, importer)
	}
	// What Windows' own core needs is as fixed as the core itself.
	core := importer != nil && (importer.Via == ViaKnownDLLs || importer.Via == ViaAPISet)
	if isContract(name) {
		var asker string
		if importer != nil {
			asker = importer.Name
		}
		switch host, isListed := l.contracts.Host(name, asker); {
		case host != "":
			return l.only(host, l.systemDir+"/"+host, ViaAPISet, importer)
		case l.contracts == nil, core:
			return l.assume(name, ViaAPISet, importer)
		case isListed:
			return l.acceptWinner(name, nil, nil, importer)
		}
	}
	switch loaded := l.byName[key(name)]; {
	case loaded != nil:
		return loaded
	case l.InHost != nil && l.InHost(name):
		return l.assume(name, loader.ViaProgram, importer)
	case listed(sideBySideDLLs, name):
		return l.assume(name, ViaSideBySide, importer)
	case (l.systemDir == "" || l.Brief) && listed(knownDLLs, name):
		return l.assume(name, ViaKnownDLLs, importer)
	case l.systemDir != "" && (core || listed(knownDLLs, name)):
		if known := l.judge(l.systemDir+"/"+name, ViaKnownDLLs); known.Outcome != Absent {
			return l.acceptWinner(name, []Candidate{known}, &known, importer)
		}
	}
	candidates, winner := l.search(name, l.order)
	return l.acceptWinner(name, candidates, winner, importer)
}

// only loads a file for which there is no search.
func (l *linker) only(name, path string, via loader.Via, importer *Module) *Module {
	c := l.judge(path, via)
	if c.Outcome == Absent || c.Outcome == Foreign {
		return l.acceptWinner(name, []Candidate{c}, nil, importer)
	}
	return l.acceptWinner(name, []Candidate{c}, &c, importer)
}

// acceptWinner turns the result of a search into a module or a problem.
func (l *linker) acceptWinner(name string, candidates []Candidate, winner *Candidate, importer *Module) *Module {
	problem := Problem{Kind: loader.MissingLibrary, Name: baseName(name), Module: importer, Candidates: candidates}
	switch {
	case winner == nil && l.Assume != nil && !isAbsolute(name) && l.Assume(name):
		return l.assume(name, loader.ViaAssumed, importer)
	case winner == nil:
		if i := slices.IndexFunc(candidates, func(c Candidate) bool { return c.Outcome == Foreign }); i >= 0 {
			problem.Kind = loader.WrongArchitecture
			problem.Path = candidates[i].Path
			problem.Defect = candidates[i].Defect
		}
	case winner.Outcome == Invalid:
		problem.Kind = loader.BadFile
		problem.Path = winner.Path
		problem.Defect = winner.Defect
	case winner.Outcome == Unreadable:
		l.Undetermined = append(l.Undetermined, loader.Gap{Path: winner.Path, Err: winner.err})
		return nil
	case winner.file == nil, l.Brief && winner.file.Wine:
		return l.assume(name, winner.Via, importer)
	case l.byPath[key(winner.Path)] != nil:
		return l.byPath[key(winner.Path)]
	default:
		module := &Module{
			Name: baseName(winner.Path), Path: winner.Path, File: winner.file, Via: winner.Via, NeededBy: importer, Candidates: candidates,
		}
		l.byPath[key(module.Path)] = module
		return l.add(module)
	}
	l.report(problem)
	return nil
}

func (l *linker) assume(name string, via loader.Via, importer *Module) *Module {
	if module := l.byName[key(name)]; module != nil {
		return module
	}
	return l.add(&Module{Name: name, Via: via, NeededBy: importer})
}

func (l *linker) add(module *Module) *Module {
	l.byName[key(module.Name)] = cmp.Or(l.byName[key(module.Name)], module)
	l.Added = append(l.Added, module)
	return module
}
