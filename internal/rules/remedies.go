package rules

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/plan"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/solve"
	"github.com/culprit/culprit/internal/version"
)

func edit(edits ...finding.VariableEdit) finding.Remedy { return finding.Remedy{Variables: edits} }

func setVariable(name, value string) finding.Remedy {
	return edit(finding.VariableEdit{Name: name, Value: &value})
}

// dropEntry proposes to remove the variable's entry that led to a file, unless
// the folder also carries something that other programs depend on.
func (f *Facts) dropEntry(process *loader.Process, file string, source loader.Source) []finding.Remedy {
	if source.Setting == "" || source.Setting[0] == '/' {
		return nil
	}
	dir := path.Dir(f.Machine.Tidy(file))
	searchedAnyway := slices.ContainsFunc(process.Runtime.DefaultDirs, func(other string) bool { return f.Machine.SameFile(dir, other) })
	if source.Via == loader.ViaLibraryPath && !searchedAnyway && f.carried(dir, file) != "" {
		return nil
	}
	// The same folder may be listed twice, or under two names.
	drop := []string{source.Entry}
	entries := inventory.Entries(f.Machine.Getenv(source.Setting))
	if f.OnWindows() {
		entries = f.Machine.PathList(source.Setting)
	}
	for _, entry := range entries {
		if source.Via == loader.ViaLibraryPath && !slices.Contains(drop, entry) && f.Machine.SameFile(entry, dir) {
			drop = append(drop, entry)
		}
	}
	return []finding.Remedy{edit(finding.VariableEdit{Name: source.Setting, Drop: drop})}
}

// carried names what else a folder holds that must stay reachable, or returns "".
func (f *Facts) carried(dir, culprit string) string {
	driver := dir + "/" + knowledge.DriverSoname
	if file := f.Open(driver); file != nil && !knowledge.IsDriverLibrary(culprit) && !gpu.IsStub(f.Machine.Real(driver), file) {
		return "the driver"
	}
	for _, pattern := range []string{"libmpi*.so*", "libucp.so*", "libfabric.so*", "libpmi*.so*"} {
		if f.Machine.Glob(dir, pattern) != nil {
			return "MPI"
		}
	}
	return ""
}

// reach proposes ways to have a file found, gentlest first. A folder full of
// other libraries comes last: on the path, it would change every program.
func (f *Facts) reach(file string) []finding.Remedy {
	if f.OnWindows() {
		return f.reachDLL(file)
	}
	dir := path.Dir(f.Machine.Tidy(file))
	if actual := path.Dir(f.Machine.Real(file)); f.crowded(dir) && f.Machine.SameFile(actual+"/"+path.Base(file), file) {
		dir = actual
	}
	remedies := []finding.Remedy{
		edit(finding.VariableEdit{Name: inventory.LibraryPath, Prepend: []string{dir}}),
		edit(finding.VariableEdit{Name: "LD_PRELOAD", Prepend: []string{f.Machine.Tidy(file)}}),
	}
	if f.crowded(dir) && (knowledge.LibraryOf(file) == nil || knowledge.IsDriverLibrary(file)) {
		slices.Reverse(remedies)
	}
	return remedies
}

func (f *Facts) crowded(dir string) bool {
	return slices.ContainsFunc([]string{"libz.so.1", "libssl.so.3", "libtinfo.so.6", "libgcc_s.so.1"}, func(name string) bool { return f.Machine.Exists(dir + "/" + name) })
}

// prefer proposes ways to let a good copy win over the one that is loaded.
func (f *Facts) prefer(found *finding.Finding, process *loader.Process, loaded string, source loader.Source, good string) {
	if f.OnWindows() {
		f.preferDLL(found, process, loaded, source, good)
		return
	}
	drop := f.dropEntry(process, loaded, source)
	if what := f.carried(path.Dir(f.Machine.Tidy(loaded)), loaded); drop == nil && source.Via == loader.ViaLibraryPath {
		found.Add("keeps", fmt.Sprintf("%s stays on the path, since it also carries %s", source.Entry, what))
	}
	setting := f.origins.Of(source.Setting, source.Entry)
	if setting != nil && slices.Contains(f.Wrappers, setting.File) {
		found.Advise("take " + source.Entry + " out of " + setting.String() + ", which has the last word")
		return
	}
	found.Propose(drop...)
	found.Propose(f.reach(good)...)
	if drop != nil && setting != nil && setting.Module != "" {
		found.Advise("or unload the module that sets it", shell.Join("module", "unload", setting.Module))
	}
	if setting := origin.LoaderConfig(f.Machine, path.Dir(loaded)); source.Via == loader.ViaCache && setting != nil && knowledge.IsDriverLibrary(loaded) {
		found.Advise("or, as root and for every program, delete the line at "+setting.String()+" and rebuild the cache", "sudo ldconfig")
	}
}

// rootOf makes the faults that one entry of a search path causes one finding.
func (f *Facts) rootOf(file string, source loader.Source) string {
	if source.Via == loader.ViaLibraryPath || source.Via == loader.ViaCache {
		return path.Dir(f.Machine.Tidy(file))
	}
	return f.Machine.Tidy(file)
}

// reinstall proposes to put a package's files back as they were published.
func (f *Facts) reinstall(pkg *inventory.Package) finding.Remedy {
	if pkg.Manager == inventory.Pkg {
		return f.refetch(pkg.Name)
	}
	if pkg.Manager == inventory.Debian {
		return finding.Remedy{Summary: "reinstall " + pkg.Name, Commands: []string{shell.Join("sudo", "apt-get", "install", "--reinstall", pkg.Name)}}
	}
	requirement := finding.Pin(pkg.Name, pkg.Version)
	requirement.Build = pkg.Build
	return finding.Remedy{Packages: &finding.PackageChange{
		Conda: pkg.Manager == inventory.Conda, Install: []finding.Requirement{requirement}, Reinstall: true,
		Index: cmp.Or(pkg.Channel, solve.IndexOf(pkg.Name, pkg.Version)),
	}}
}

// usesConda reports whether a missing library should come from conda, which is
// so unless its consumer is a wheel that looks for other wheels.
func (f *Facts) usesConda(consumer *inventory.Package) bool {
	return f.Conda != nil && f.Conda.Dir == f.Prefix && (consumer == nil || consumer.Manager != inventory.Wheel || f.Python == nil)
}

// install proposes the package that carries an NVIDIA library, at the version
// that the subject declares, or else the narrowest range that is sure to fit.
// It returns nil if nothing says which CUDA the library is for.
func (f *Facts) install(subject *plan.Framework, consumer *inventory.Package, library *knowledge.Library, name string, atLeast version.Version) *finding.PackageChange {
	if library.Wheel == "" || (!f.Isolated() && f.Python == nil) {
		return nil
	}
	_, suffix := knowledge.SplitName(name)
	cuda := f.cudaFor(subject, consumer, name)
	spec := version.Spec("==" + suffix.Cut(1) + ".*")
	switch {
	case library.Tracks && atLeast != "":
		spec = version.Spec("==" + atLeast.Cut(2) + ".*")
	case atLeast != "":
		spec = version.Spec(fmt.Sprintf(">=%s,<%d", atLeast, atLeast.Major()+1))
	case library.Tracks && cuda.Major() == 11 && cuda.Before("11.7") && !f.usesConda(consumer):
		// The wheels begin with 11.7, and serve every 11.
		spec = "==11.*"
	case library.Tracks && cuda != "":
		spec = version.Spec("==" + cuda.Cut(2) + ".*")
	case suffix == "" || library.Name == "cufile" || library.Tracks:
		spec = ""
	}
	change := &finding.PackageChange{Conda: f.usesConda(consumer)}
	requirement := finding.Requirement{Name: library.Distribution(cuda.Major()), Spec: spec}
	if change.Conda {
		requirement.Name = library.Conda
		if cuda != "" && cuda.Major() < 12 && !library.Suffixed {
			requirement = finding.Requirement{Name: "cudatoolkit", Spec: version.Spec("==" + cuda.Cut(2) + ".*")}
		}
	}
	// A plain folder of libraries has nowhere to install a wheel.
	if requirement.Name == "" || (!change.Conda && f.Python == nil) {
		return nil
	}
	if declared, bounds := subject.Declared(f.Inventory, library); declared == requirement.Name && (atLeast == "" || !bounds.Lowest().Before(atLeast)) && !change.Conda {
		requirement.Spec = bounds
		// One extra brings the whole set that the framework was tested with.
		for _, r := range cmp.Or(subject.Package, new(inventory.Package)).Requires() {
			if r.Name == declared && r.Extra != "" && f.Python.Distribution(declared) == nil {
				requirement = finding.Pin(subject.Package.Name+"["+r.Extra+"]", subject.Version)
			}
		}
	}
	for _, r := range cmp.Or(subject.Package, new(inventory.Package)).Requires() {
		if r.Name == "cuda-toolkit" && r.Extra != "" && !library.Suffixed && !change.Conda && f.Python.Distribution(requirement.Name) == nil {
			requirement = finding.Pin(subject.Package.Name+"["+r.Extra+"]", subject.Version)
			break
		}
	}
	change.Install = []finding.Requirement{requirement}
	return change
}

// cudaFor works out which CUDA a library of this name is wanted for.
func (f *Facts) cudaFor(subject *plan.Framework, consumer *inventory.Package, name string) version.Version {
	candidates := []version.Version{subject.CUDAVersion}
	if subject.Base != nil {
		candidates = append(candidates, subject.Base.CUDAVersion)
	}
	if pkg := f.Conda.Package("cuda-version", "cudatoolkit"); pkg != nil {
		candidates = append(candidates, pkg.Version)
	}
	if consumer != nil {
		for _, r := range consumer.Requires() {
			if r.Name == "cuda-version" {
				candidates = append(candidates, r.Spec.Lowest())
			}
		}
		if _, major := knowledge.SplitCUDASuffix(consumer.Name); major != 0 {
			candidates = append(candidates, version.Of(major))
		}
	}
	major := knowledge.CUDAMajorOf(name)
	var best version.Version
	for _, v := range candidates {
		if major = cmp.Or(major, v.Major()); v != "" && v.Major() == major && v.Fields() > best.Fields() {
			best = v
		}
	}
	if best == "" && major != 0 {
		return version.Of(major)
	}
	return best
}
