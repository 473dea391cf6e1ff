package loader

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/object"
)

// Open models dlopen(name, mode) called from a module's code. After a failure
// the process is as it was.
func (p *Process) Open(name string, caller *Module, mode Mode) *Load {
	if p.Foreign != nil {
		return p.openForeign(name, caller, mode)
	}
	load := new(Load)
	count := len(p.modules)
	before := p.usage
	if load.Root = p.require(load, name, caller, false); load.Root == nil {
		return load
	}
	if len(load.Added) == 0 && !mode.Global {
		return load
	}
	if len(load.Added) > 0 {
		load.Root.parent = nil
	}
	p.mapDependencies(load, false)
	local := load.Root.Closure()
	load.scope = slices.Concat(p.global, local)
	if mode.DeepBind {
		load.scope = slices.Concat(local, p.global)
	}
	p.link(load, mode)
	if load.Failed() {
		p.unload(count)
		p.usage = before
		return load
	}
	p.loads = append(p.loads, load)
	if mode.Global {
		for _, module := range local {
			if !slices.Contains(p.global, module) {
				p.global = append(p.global, module)
			}
		}
	}
	return load
}

func (p *Process) unload(keep int) {
	for _, module := range p.modules[keep:] {
		delete(p.byFile, module.File)
	}
	maps.DeleteFunc(p.byName, func(_ string, module *Module) bool { return module != p.Program && p.byFile[module.File] == nil })
	p.modules = slices.Clip(p.modules[:keep])
}

// mapDependencies loads what the new modules need, breadth first.
func (p *Process) mapDependencies(load *Load, startup bool) {
	for i := 0; i < len(load.Added); i++ {
		module := load.Added[i]
		module.Needs = make([]Need, 0, len(module.File.Needed))
		for _, name := range module.File.Needed {
			name = p.expand(name, module)
			module.Needs = append(module.Needs, Need{name, p.require(load, name, module, startup)})
		}
		for _, name := range module.File.Auxiliary {
			problems := len(load.Problems)
			if found := p.require(load, p.expand(name, module), module, startup); found != nil {
				module.Needs = append(module.Needs, Need{name, found})
			}
			load.Problems = load.Problems[:problems]
		}
	}
}

// require returns the module that answers to a name, mapping it if it is new.
// It returns nil after adding a problem to the load.
func (p *Process) require(load *Load, name string, from *Module, startup bool) *Module {
	if module := p.byName[name]; module != nil {
		return module
	}
	problem := Problem{Kind: MissingLibrary, When: AtLoad, Name: name, Module: from}
	for candidate := range p.Search(name, from) {
		switch candidate.Outcome {
		case Loadable:
			return p.mapFile(load, name, from, candidate, startup)
		case Broken:
			problem.Path = candidate.Path
			problem.Source = candidate.Source
			problem.Kind, problem.Defect = whyUnfit(candidate.File)
			load.Problems = append(load.Problems, problem)
			return nil
		case OtherArchitecture:
			if problem.Path == "" {
				problem.Path = candidate.Path
				problem.Source = candidate.Source
				_, problem.Defect = whyUnfit(candidate.File)
			}
		case Unknown:
			// What lies here would decide the search, so go on without judging it.
			load.Undetermined = append(load.Undetermined, Gap{Path: candidate.Path, Err: candidate.Err})
			return p.assume(load, name, from)
		case NotThere, Denied, Unreachable:
		}
	}
	if p.Assume != nil && !strings.Contains(name, "/") && p.Assume(name) {
		return p.assume(load, name, from)
	}
	if problem.Path != "" && strings.Contains(name, "/") {
		problem.Kind = WrongArchitecture
	}
	load.Problems = append(load.Problems, problem)
	return nil
}

func (p *Process) assume(load *Load, name string, from *Module) *Module {
	module := &Module{Name: name, Path: name, File: new(object.File), Source: Source{Via: ViaAssumed}, NeededBy: from}
	p.add(module)
	load.Added = append(load.Added, module)
	return module
}

// mapFile follows _dl_map_object_from_fd in glibc's elf/dl-load.c.
func (p *Process) mapFile(load *Load, name string, from *Module, found Candidate, startup bool) *Module {
	file := found.File
	if module := p.byFile[file]; module != nil {
		p.byName[name] = module
		return module
	}
	report := func(fault Problem) {
		fault.When = AtLoad
		fault.Name = name
		fault.Module = from
		fault.Path = found.Path
		fault.Source = found.Source
		load.Problems = append(load.Problems, fault)
	}
	if file.Kind != object.Library {
		report(Problem{Kind: BadFile, Defect: &object.Defect{Kind: object.ProgramAsLibrary}})
		return nil
	}
	if file.NoOpen && !startup {
		report(Problem{Kind: BadFile, Defect: &object.Defect{Kind: object.DlopenForbidden}})
		return nil
	}
	// After these three the file is mapped all the same, to learn what else is wrong.
	if mount := p.Machine.NoExecMount(found.Path); mount != nil {
		report(Problem{Kind: NoExecMount, MountPoint: mount.Point})
	}
	if p.exceedsLimit(file) && !slices.ContainsFunc(load.Problems, func(p Problem) bool { return p.Kind == AddressSpace }) {
		report(Problem{Kind: AddressSpace})
	}
	if file.ExecStack && !p.execStack && !p.mayMakeStackExecutable(startup) {
		report(Problem{Kind: ExecStack})
	}
	module := &Module{Name: name, Path: found.Path, File: file, Source: found.Source, NeededBy: from, parent: from}
	p.add(module)
	load.Added = append(load.Added, module)
	return module
}

// exceedsLimit counts only files. A real process also has stacks and a heap,
// so it fails no later than the model says.
func (p *Process) exceedsLimit(file *object.File) bool {
	limits := p.Machine.Limits
	return (limits.AddressSpace > 0 && p.Mapped+file.Span > limits.AddressSpace) ||
		(limits.Data > 0 && p.Writable+file.Writable > limits.Data)
}

func (p *Process) mayMakeStackExecutable(startup bool) bool {
	const never, atStartup, always = 0, 1, 2
	policy := p.tunable("glibc.rtld.execstack", atStartup)
	return !p.Runtime.Features.RefusesExecStack || policy == always || (startup && policy != never)
}

// tunable returns a number set through GLIBC_TUNABLES.
func (p *Process) tunable(name string, value int64) int64 {
	for setting := range strings.SplitSeq(p.Machine.Getenv("GLIBC_TUNABLES"), ":") {
		if text, ok := strings.CutPrefix(setting, name+"="); ok {
			if n, err := strconv.ParseInt(text, 0, 64); err == nil {
				value = n
			}
		}
	}
	return value
}
