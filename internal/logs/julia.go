package logs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/version"
)

// NameVersions turns the folder names in Julia's stack traces into versions.
// The look-up answers "" for one that it does not know.
func (f *Facts) NameVersions(lookUp func(name, slug string) version.Version) {
	for _, setup := range f.setups {
		for _, seen := range setup.facts {
			if seen.Kind != slug {
				continue
			}
			if release := lookUp(seen.name, seen.want); release != "" {
				seen.pattern = &pattern{Kind: pkg}
				seen.have = string(release)
				seen.want = ""
				seen.quote = seen.name + " " + seen.have + ", by the registry: " + seen.quote
			}
		}
	}
}

// juliaAdd is the command that installs these packages in the current project.
func juliaAdd(specs ...string) shell.Command {
	return shell.Run("julia", "--project", "-e", `using Pkg; pkg"add `+strings.Join(specs, " ")+`"`)
}

// conflict reads Pkg's tree for the packages that hold the others back.
func conflict(q *inquiry) {
	s := q.favour(cause.PackageIncompatible, certain, "their bounds leave none")
	var holders []string
	for _, f := range q.setup.facts {
		if f.Kind != constraint || f.line < q.line || f.epoch != q.epoch {
			continue
		}
		if len(s.cited) < 4 {
			s.cite(f)
		}
		if f.name != "" && f.name != q.name && !slices.Contains(holders, f.name) {
			holders = append(holders, f.name)
		}
	}
	if len(holders) == 0 {
		return
	}
	q.culprit = holders[len(holders)-1]
	s.why = "it is held back by " + strings.Join(holders, ", ")
	if set := q.wantedWorkingSet(); set != nil {
		s.adviseSet("name the packages that move with it in the same `add`", set)
		return
	}
	replaced := func(name string) bool { return name == "CuArrays" || name == "CUDAnative" || name == "CUDAapi" }
	if i := slices.IndexFunc(holders, replaced); i >= 0 && q.name == "CUDA" {
		q.culprit = holders[i]
		s.Advise("remove " + holders[i] + ", which CUDA.jl has replaced")
		return
	}
	s.Advise("name " + strings.Join(holders, ", ") + " in the same `add`, so that Pkg may move them too, or remove what is not needed")
}

// wantedWorkingSet returns the known set that has the release which Pkg refused to add, or nil.
func (q *inquiry) wantedWorkingSet() []string {
	asked := q.find(constraint, func(f *fact) bool { return f.have != "" && f.line > q.line && f.epoch == q.epoch })
	if asked == nil {
		return nil
	}
	for _, bad := range knowledge.Julia().Bad {
		for _, spec := range bad.Working {
			name, release, _ := strings.Cut(spec, "@")
			if name == q.name && name == bad.With && asked.version().Fields() > 1 && version.Version(release).StartsWith(asked.version()) {
				return q.workingSetInUse(bad)
			}
		}
	}
	return nil
}

// workingSetInUse leaves the faulty package out of its working set, unless the log shows that it is in use.
func (q *inquiry) workingSetInUse(bad knowledge.BadRelease) []string {
	if q.uses(bad.Package) != nil {
		return bad.Working
	}
	return slices.DeleteFunc(slices.Clone(bad.Working), func(spec string) bool { return strings.HasPrefix(spec, bad.Package+"@") })
}

// badRelease returns the known fault that gives this message, or nil.
func badRelease(message string) *knowledge.BadRelease {
	all := knowledge.Julia().Bad
	if i := slices.IndexFunc(all, func(bad knowledge.BadRelease) bool { return bad.Message == message }); i >= 0 {
		return &all[i]
	}
	return nil
}

// mayBe reports whether the log leaves it open that a package is one of these releases.
func (f *fact) mayBe(releases version.Spec) bool {
	return f.version() == "" || releases.Allows(f.version())
}

// uses returns a fact that shows a Julia package in use, or nil.
func (q *inquiry) uses(name string) *fact {
	return cmp.Or(q.find(pkg, named(name)), q.find(frame, named(name)), q.find(juliaPackage, named(name)))
}

// adviseSet gives the command that installs a set of NAME@RANGE.
func (s *suspect) adviseSet(purpose string, specs []string) {
	s.Advise(purpose+": "+strings.ReplaceAll(strings.Join(specs, ", "), "@", " "), juliaAdd(specs...))
}

// blame makes a known fault the certain cause.
func (q *inquiry) blame(id cause.ID, bad *knowledge.BadRelease, because ...*fact) {
	q.favour(id, certain, bad.Reason, because...).adviseSet("move to releases without that fault", bad.Working)
}

func buildKnet() shell.Command { return shell.Run("julia", "-e", `using Pkg; Pkg.build("Knet")`) }

// unbound covers a library's handle that was never defined, which hides an earlier failure.
func unbound(q *inquiry) {
	q.what = "the variable " + q.name + " is not defined"
	bad := badRelease("UndefVarError: " + q.name + " not defined")
	var own, with *fact
	if bad != nil {
		own = q.find(pkg, named(bad.Package))
		with = q.find(pkg, named(bad.With))
	}
	mayClash := bad != nil && bad.With != "" && own.mayBe(bad.Versions) && with.mayBe(bad.WithVersions)
	switch {
	case mayClash && q.find(frame, named("CUDNN_jll")) == nil:
		q.culprit = bad.With
		q.blame(cause.PackageIncompatible, bad, own, with)
	case bad != nil && bad.Package == "Knet" && q.uses("Knet") != nil:
		q.what = "Knet's own library, libknet8, did not load"
		q.culprit = "libknet8"
		if windows := q.onWindows(); windows != nil && own != nil && own.mayBe(bad.Versions) {
			q.blame(cause.WrongArchitecture, bad, own, windows)
			return
		}
		q.favour(cause.StaleBuild, 60, "it was not built, or not found when Knet was precompiled").Advise("compile it again", buildKnet())
		q.suppose(odds{cause.ToolkitNotFound, 30})
	case containsAny(q.name, "libcu", "libnv"):
		q.strength = status
		q.suppose(odds{cause.StaleBuild, 50}, odds{cause.LibraryMissing, 25}, odds{cause.PackageIncompatible, 20})
	case containsAny(q.name, "cuda", "cudnn", "cublas", "cuarray"):
		q.strength = vague
		q.suppose(odds{cause.PackageIncompatible, 60}, odds{cause.BackendNotImported, 25})
	}
}

// changedCall returns the first known call that passes a test and whose package is in use, or nil.
func (q *inquiry) changedCall(test func(knowledge.ChangedCall) bool) *knowledge.ChangedCall {
	for _, call := range knowledge.Julia().Calls {
		if test(call) && q.uses(call.Package) != nil {
			return &call
		}
	}
	return nil
}

// adviseMended names the first release that has a call mended, or a later one if that has a known fault.
func (s *suspect) adviseMended(call *knowledge.ChangedCall) {
	specs := []string{call.Package + "@" + string(call.Mended)}
	for _, bad := range knowledge.Julia().Bad {
		if bad.Package == call.Package && bad.Versions.Allows(call.Mended) {
			specs = bad.Working
		}
	}
	s.adviseSet("update to a "+call.Package+" that no longer calls it", specs)
}

// refusedByCuDNN covers a package's own wording of CUDNN_STATUS_NOT_SUPPORTED.
func refusedByCuDNN(q *inquiry) {
	call := q.changedCall(func(call knowledge.ChangedCall) bool { return call.Message == q.want })
	if call == nil {
		return
	}
	q.what = "cuDNN refuses a call from " + call.Package
	q.culprit = call.Package
	own := q.find(pkg, named(call.Package))
	major, cudnn := q.cuDNNMajor()
	if !own.mayBe(version.Spec("<"+call.Mended)) || (cudnn != nil && major != call.CuDNN) {
		q.favour(cause.ABIMismatch, 1, "each "+call.Package+" is written for one cuDNN major, and this is probably another", cudnn, own).
			Advise("use the cuDNN that this " + call.Package + "'s manual names, or the " + call.Package + " for this cuDNN")
		return
	}
	why := fmt.Sprintf("cuDNN %d changed the signature of %s, and %s before %s passes the old arguments",
		call.CuDNN, call.Function, call.Package, call.Mended)
	if cudnn == nil {
		why = "most likely " + why
	}
	s := q.favour(cause.ABIMismatch, 1, why, cudnn, own)
	if cudnn == nil {
		s.Add("confirm", fmt.Sprintf("the log does not show the cuDNN; it is %d if the toolkit's folder has libcudnn.so.%[1]d", call.CuDNN))
	}
	s.Advise(fmt.Sprintf("update %s to %s or later", call.Package, call.Mended), shell.Run("julia", "-e", "Pkg.update()"))
	s.Advise(fmt.Sprintf("go back to cuDNN %d", call.CuDNN-1))
}

// cuDNNMajor returns the major of the cuDNN that the log shows, and the fact that gives it, which may be nil.
func (q *inquiry) cuDNNMajor() (int, *fact) {
	for _, f := range q.known {
		library, suffix := splitLibrary(f.path)
		switch {
		case f.Kind == file && library != nil && library.Name == "cudnn" && suffix != "":
			return suffix.Major(), f
		case f.Kind == cudnnVersion:
			// The digit leads in both 4.0.7 and 4004.
			return f.version()[:1].Major(), f
		}
	}
	return 0, nil
}

// refusedDriver covers CUDA.jl's own check, which some releases make against a newer driver too.
func refusedDriver(q *inquiry) {
	if oldest := version.Version(q.want); q.version().Before(oldest) {
		q.favour(cause.DriverOld, certain, "it needs one for CUDA "+q.want+" or later")
		return
	}
	q.favour(cause.PackageIncompatible, certain, "this release is older than the driver").
		Advise("update CUDA.jl; on the machine with the GPU, this names a release that suits it", shell.Run("culprit", "solve", "CUDA"))
}

// notFoundByLibdl covers the empty name that find_library returns, whatever went wrong.
func notFoundByLibdl(q *inquiry) {
	q.suspect(cause.LibraryMissing).Advise("install the library on the system: a package that calls find_library does not bring its own")
	mocha := q.uses("Mocha")
	if mocha == nil {
		return
	}
	if q.onWindows() == nil {
		why := "Mocha asks for libcudnn.so and libcublas.so without a version, and one of those names is not on the search path"
		q.favour(cause.LibraryNotOnPath, 20, why).
			Advise("put the folder that has them on LD_LIBRARY_PATH before Julia starts, and make any link that is absent")
		return
	}
	s := q.favour(cause.SonameMajorMismatch, 100, "the DLL of this cuDNN or cuBLAS has a name that is not on Mocha's fixed list", mocha)
	lists := knowledge.Julia().MochaLists
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		listed = append(listed, fmt.Sprintf("%s for %s", lists[name], name))
	}
	s.Advise("use a Mocha that lists it: " + strings.Join(listed, ", "))
	s.Advise(`add the DLL's name to the find_library call in Mocha's src\cuda\cudnn.jl or cublas.jl`)
}

// addJuliaContext says what Julia makes of a library that failed while a package was being imported.
func (q *inquiry) addJuliaContext(s *suspect) {
	if q.path == "" || q.find(juliaInit) == nil || s != q.suspects[0] {
		return
	}
	s.Add("beware", "a second `using` in the same session only seems to work: Julia has the module on record by then, "+
		"and skips the __init__ that failed, so the library is still not loaded")
	if library := nvidia.LibraryOf(q.path); s.cause == cause.AddressSpaceLimit && library != nil && library.Name == "cudnn" {
		q.adviseLazyFlux(s)
	}
}

// adviseLazyFlux offers a Flux that does not load cuDNN as it is imported.
func (q *inquiry) adviseLazyFlux(s *suspect) {
	eager := knowledge.Julia().EagerFlux
	flux := q.find(pkg, named("Flux"))
	if q.uses("Flux") == nil || !flux.mayBe(eager.Versions) {
		return
	}
	s.Add("behind it", fmt.Sprintf("Flux 0.13 from %s loads all of cuDNN as it is imported, even without a GPU", eager.Versions.Lowest()))
	newer := "use Flux 0.14 or later, which loads CUDA and cuDNN only if the program imports them"
	if release := q.find(juliaVersion).version(); release == "" || release.Before(eager.NewerJulia) {
		s.adviseSet("remove cuDNN if the project lists it, and use the last Flux that loads it on first use", eager.Older)
		newer += "; it needs Julia " + string(eager.NewerJulia)
	}
	s.Advise(newer, juliaAdd(eager.Newer...))
}

func systemLibrary(q *inquiry) {
	if containsAny(q.path, "driverstore") {
		q.strength = noise
		q.favour(cause.NotALoadProblem, 1, "that DLL belongs to the driver, and the warning is mistaken")
		return
	}
	q.dropEntry(q.favour(cause.LibraryShadowed, 1, "it is found before the artifact's copy"), "cuda")
}
