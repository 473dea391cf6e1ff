package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/discover"
	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// system is what the files say about this machine and this program.
type system struct {
	cache   loader.Cache
	program string
	search  *discover.Search
	// set is nil if no installation will do, and rejected says why.
	set      *discover.Set
	rejected []discover.Rejection
}

func newSystem(options Options) (*system, error) {
	s := new(system)
	m := machine.Live()
	s.program, _ = os.Executable() // If it has been deleted, a bare program stands in.
	err := machine.Guard(func() error {
		process, _, err := loader.Start(m, &s.cache, s.program, nil)
		if err != nil || process == nil {
			s.program = ""
			if process, _, err = loader.StartBare(m, &s.cache); process == nil {
				return newError(ErrLoad, Driver, fmt.Sprint("cannot examine the system's loader: ", err))
			}
		}
		s.search = discover.NewSearch(process, &s.cache, options.Dir, gpu.WhatIf{})
		if options.Files == nil {
			return s.choose(slices.DeleteFunc(slices.Clone(options.Need), isDriver))
		}
		return nil
	})
	return s, err
}

// choose fails with the fault of the first installation that has all that is
// needed, unless a later one is sound.
func (s *system) choose(need []string) error {
	var fault error
	s.set, s.rejected = s.search.Choose(func(set *discover.Set) *discover.Rejection {
		if i := slices.IndexFunc(need, func(name string) bool { return set.File(name) == "" }); i >= 0 {
			return &discover.Rejection{Set: set, Cause: cause.LibraryMissing, Reason: "lacks " + title(need[i])}
		}
		for _, name := range need {
			files, err := orderIn(set, name)
			if err == nil {
				err = s.check(name, set.File(name), files)
			}
			if err != nil {
				fault = cmp.Or(fault, err)
				return &discover.Rejection{Set: set, Cause: cause.LibraryMissing, Reason: "cannot load " + title(name)}
			}
		}
		return nil
	})
	if s.set == nil {
		return fault
	}
	return nil
}

func (s *system) String() string {
	if s.set == nil {
		return "no CUDA libraries"
	}
	return s.set.String()
}

func (s *system) locate(name string) string {
	switch {
	case isDriver(name):
		return s.search.DriverFile(nvidia.LibraryNamed(name).Soname(0))
	case s.set == nil:
		return ""
	}
	return s.set.File(name)
}

func (s *system) release(file string) string { return string(s.search.Release(file)) }

func (s *system) order(name string) ([]string, error) { return orderIn(s.set, name) }

// orderIn refuses a library that would have to borrow from another installation.
func orderIn(set *discover.Set, name string) ([]string, error) {
	files, lacking := set.Order(name)
	if lacking == nil {
		return files, nil
	}
	e := newError(ErrLoad, name, title(name)+" is incomplete")
	e.Path = files[len(files)-1]
	e.Cause = string(cause.LibraryMissing)
	e.Reason = fmt.Sprintf("it needs %s, which %s lacks", strings.Join(lacking, " and "), set)
	e.Fix = installAdvice(knowledge.LibraryOf(lacking[0]), set)
	return nil, e
}

func (s *system) absent(name string) error {
	e := newError(ErrAbsent, name, title(name)+" was not found")
	if isDriver(name) {
		e.Cause = string(cause.DriverMissing)
		e.Fix = "install NVIDIA's driver"
		if name == Driver {
			e.kinds = append(e.kinds, ErrNoGPU)
			s.explainStatus(e)
		}
		return e
	}
	e.Cause = string(cause.LibraryMissing)
	e.Fix = installAdvice(nvidia.LibraryNamed(name), s.set)
	if s.search.Dir != "" {
		e.Message += " in " + s.search.Dir
	}
	if s.set != nil {
		e.Reason = "it is not in " + s.set.String()
		e.Fix += ", or list it in Options.Need to choose an installation that has it"
		return e
	}
	var reasons []string
	for _, rejection := range s.rejected {
		reasons = append(reasons, rejection.Set.String()+" "+rejection.Reason)
		if rejection.Cause != cause.LibraryMissing && rejection.Set.File(name) != "" {
			e.Cause = string(rejection.Cause)
			e.Fix = "install the libraries of a CUDA release that suits this driver and GPU"
		}
	}
	e.Reason = strings.Join(reasons, "; ")
	return e
}

func installAdvice(library *knowledge.Library, set *discover.Set) string {
	switch {
	case library == nil || library.Wheel == "":
		return "install it"
	case set != nil && set.Source == discover.Wheels && library.Distribution(set.CUDA) != "":
		return "install the wheel " + library.Distribution(set.CUDA) + " there"
	case set != nil && set.Source == discover.Conda:
		return "install the conda package " + library.Conda + " there"
	case set != nil:
		return "install " + library.Title + " there"
	}
	return "install " + library.Title + ", from NVIDIA's wheels, conda-forge or the CUDA toolkit"
}

// intruder asks the real loader whether another file already answers to the
// name of one of ours. Whatever needs that name would be given the other file.
func (s *system) intruder(name string, files []string) error {
	for _, file := range files {
		opened := s.search.Open(file)
		if opened == nil || opened.Soname == "" || isDriver(name) {
			continue
		}
		if other := alreadyOpen(opened.Soname); other != 0 && other != alreadyOpen(file) {
			e := newError(ErrLoad, name, "another "+opened.Soname+" is in this process already")
			e.Path = file
			e.Cause = string(cause.LibraryShadowed)
			e.Reason = "it would be mixed with the files of " + path.Dir(file)
			e.Fix = "use one installation in a process, and take NVIDIA's libraries out of LD_PRELOAD"
			return e
		}
	}
	return nil
}

func alreadyOpen(name string) uintptr {
	const noLoad = 4 // RTLD_NOLOAD
	handle, _ := purego.Dlopen(name, purego.RTLD_LAZY|noLoad)
	return handle
}

func isFileOf(name, file string) bool {
	stem, _ := knowledge.SplitName(file)
	return stem == name
}

func openFile(file string) (uintptr, error) {
	// Loading a truncated file would end the process with a bus error.
	m := machine.Live()
	defer m.Close()
	if opened, err := new(loader.Cache).Open(m, file); err == nil && opened.Defect != nil {
		return 0, errors.New(file + " is " + opened.Defect.String())
	}
	// The loader keeps its message for each thread, and purego fetches it in a second call.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookUp(handle uintptr, name string) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlsym(handle, name)
}
