package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/origin"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/shell"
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
	driver := dir + "/" + nvidia.DriverSoname
	if file := f.Open(driver); file != nil && !knowledge.IsDriverLibrary(culprit) && !nvidia.IsStub(f.Machine.Real(driver), file) {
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
		found.Advise("or unload the module that sets it", shell.Run("module", "unload", setting.Module))
	}
	if setting := origin.LoaderConfig(f.Machine, path.Dir(loaded)); source.Via == loader.ViaCache && setting != nil && knowledge.IsDriverLibrary(loaded) {
		found.Advise("or, as root and for every program, delete the line at "+setting.String()+" and rebuild the cache", shell.Run("sudo", "ldconfig"))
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
	return remedy.Reinstall(*pkg)
}
