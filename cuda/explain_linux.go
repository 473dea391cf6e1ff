package cuda

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// fault is what is wrong with the machine, and what to do about it.
type fault struct {
	cause       cause.ID
	reason, fix string
	commands    []string
}

func (e *Error) blame(f *fault) {
	if f != nil {
		e.Cause = string(f.cause)
		e.Reason = f.reason
		e.Fix = f.fix
		e.Commands = f.commands
	}
}

// examine runs a look at the files. What cannot be examined is left to the real loader to judge.
func examine(look func() *fault) (found *fault) {
	_ = machine.Guard(func() error {
		found = look()
		return nil
	})
	return found
}

func (s *system) check(name, file string, files []string) error {
	found := examine(func() *fault { return s.loadFault(file, files) })
	if found == nil {
		return nil
	}
	e := newError(ErrLoad, name, title(name)+" is not fit to load")
	e.Path = file
	e.blame(found)
	return e
}

func (s *system) explainLoad(e *Error, files []string) {
	e.blame(examine(func() *fault { return s.loadFault(e.Path, files[:slices.Index(files, e.Path)]) }))
}

// loadFault opens a file in the model of this process, after some others.
func (s *system) loadFault(file string, before []string) *fault {
	process := s.search.Process.Fork()
	// A missing driver is no fault of the files, and NVRTC works without any.
	process.Assume = knowledge.ComesWithDriver
	var load *loader.Load
	for _, name := range slices.Concat(before, []string{file}) {
		if load = process.Open(name, process.Program, loader.Mode{}); load.Failed() {
			return s.faultOf(load.Failure())
		}
	}
	switch stem, _ := knowledge.SplitName(file); stem {
	case CuDNN:
		return s.cuDNNFault(process, load.Root)
	case CuBLAS:
		for _, need := range load.Root.Needs {
			if isFileOf("cublasLt", need.Name) && s.differ(load.Root, need.Module, 2) && !s.isBeside(load.Root, need.Module) {
				return s.mixed(load.Root, need.Module)
			}
		}
	}
	return nil
}

// cuDNNFault opens the parts that cuDNN would open later, and abort without.
func (s *system) cuDNNFault(process *loader.Process, dispatcher *loader.Module) *fault {
	_, abi := knowledge.SplitName(dispatcher.File.Soname)
	var first *loader.Module
	for _, part := range nvidia.CuDNNParts(abi.Major()) {
		name := part.Soname()
		load := process.Open(name, dispatcher, loader.Mode{Lazy: true})
		switch {
		case load.Root == nil && part.Recent:
			continue
		case load.Root == nil:
			return s.faultOf(load.Failure())
		case s.search.Release(load.Root.Path).Cut(3).Before(s.search.Release(dispatcher.Path).Cut(3)):
			return s.mixed(dispatcher, load.Root)
		case first != nil && s.differ(first, load.Root, 3):
			return s.mixed(first, load.Root)
		case load.Failed():
			return s.faultOf(load.Failure())
		case first == nil:
			first = load.Root
		}
	}
	return nil
}

// differ compares the first fields of two modules' releases. An unknown release differs from none.
func (s *system) differ(a, b *loader.Module, fields int) bool {
	return nvidia.ReleasesDiffer(s.search.Release(a.Path), s.search.Release(b.Path), fields)
}

func (s *system) isBeside(a, b *loader.Module) bool {
	return s.search.Machine.SameFile(path.Dir(a.Path), path.Dir(b.Path))
}

func (s *system) mixed(head, other *loader.Module) *fault {
	return &fault{
		cause:  cause.MixedLibraryVersions,
		reason: fmt.Sprintf("%s is %s, and %s is %s", head.Path, s.release(head.Path), other.Path, s.release(other.Path)),
		fix:    removal(other.Source, "install every part from one release"),
	}
}

// removal advises to drop the variable's entry that led to a file, if one did.
func removal(source loader.Source, otherwise string) string {
	if source.Via == loader.ViaLibraryPath || source.Via == loader.ViaPreload {
		return "take " + source.Entry + " out of " + source.Setting
	}
	return otherwise
}

func (s *system) faultOf(p *loader.Problem) *fault {
	const reinstall = "use a whole installation of one release"
	switch p.Kind {
	case loader.MissingLibrary, loader.MissingInterpreter:
		return &fault{cause: cause.LibraryMissing, reason: p.Name + " is not found", fix: installAdvice(knowledge.LibraryOf(p.Name), nil)}
	case loader.BadFile:
		return &fault{
			cause:  cause.CorruptFile,
			reason: p.Path + " is " + p.Defect.String(),
			fix:    removal(p.Source, "install that file again"),
		}
	case loader.WrongArchitecture:
		return &fault{
			cause:  cause.WrongArchitecture,
			reason: p.Path + " is " + p.Defect.String(),
			fix:    "install the build for this machine",
		}
	case loader.AddressSpace:
		return overLimit()
	case loader.NoExecMount:
		return &fault{
			cause:  cause.NoExecMount,
			reason: p.MountPoint + " is mounted noexec",
			fix:    "move the libraries to another file system",
		}
	case loader.ExecStack:
		return &fault{cause: cause.ExecStack, reason: p.Path + " asks for an executable stack", fix: "use a newer build of it"}
	case loader.StaticTLS:
		return &fault{cause: cause.StaticTLS, reason: "no static thread-local space is left for " + p.Path, fix: "put it in LD_PRELOAD"}
	case loader.MissingVersion, loader.UndefinedSymbol:
	}
	reason := p.Module.Path + " needs " + p.Name
	for _, need := range p.Module.Needs {
		own := path.Dir(p.Module.Path) + "/" + need.Name
		suspect := need.Module != nil && (p.Provider == nil || p.Provider == need.Module)
		if suspect && s.search.Machine.Exists(own) && !s.search.Machine.SameFile(own, need.Module.Path) {
			reason += ", and gets " + need.Module.Path + " in place of " + own
			return &fault{cause: cause.LibraryShadowed, reason: reason, fix: removal(need.Module.Source, reinstall)}
		}
	}
	switch {
	case strings.HasPrefix(p.Name, "GLIBC_"):
		return &fault{cause: cause.GlibcOld, reason: reason, fix: "use a build for an older glibc, or a newer system"}
	case strings.HasPrefix(p.Name, "GLIBCXX_"), strings.HasPrefix(p.Name, "CXXABI_"):
		return &fault{cause: cause.CxxRuntimeOld, reason: reason, fix: removal(p.Source, "install a newer libstdc++")}
	}
	return &fault{cause: cause.ABIMismatch, reason: reason + ", which nothing defines", fix: reinstall}
}

func overLimit() *fault {
	return &fault{
		cause:  cause.AddressSpaceLimit,
		reason: "a memory limit is below what must be mapped",
		fix:    "raise `ulimit -v` and `ulimit -d`, or use a compute node",
	}
}
