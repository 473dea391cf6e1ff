package plan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
)

// changeSearch plays a step that only changes where Windows looks.
func (r *stageRun) changeSearch(step *Step) {
	host := windows.Of(r.process)
	m := r.Inventory.Machine
	for _, dir := range r.framework.Places(r.Inventory, step.DLLDirs) {
		if m.IsDir(dir) {
			host.AddFolder(dir)
		}
	}
	if step.SetDLLDir != "" {
		for _, dir := range r.framework.Places(r.Inventory, []string{step.SetDLLDir}) {
			host.DLLDirectory = dir
		}
	}
}

// retryOnPath follows PyTorch, which after error 126 puts its folders on PATH and asks plainly.
func (r *stageRun) retryOnPath(name string, failed *loader.Load) *loader.Load {
	if failed.Failure().Kind != loader.MissingLibrary {
		return failed
	}
	windows.Of(r.process).PrependAdded()
	return r.openPath(name, loader.Mode{Search: loader.Standard})
}

// bundle is what a package's own Python code does to have its DLLs found.
type bundle struct {
	// dirs are those that it is known to add.
	dirs []string
	// guesses are those that it may add, going by what its code mentions.
	guesses func() []string
}

// bundleOf knows delvewheel, which vendors DLLs in NAME.libs and adds that
// folder as the package is imported, and its forerunner .libs.
func (t *Simulator) bundleOf(pkg string) bundle {
	return t.bundles.Get(pkg, func() (b bundle) {
		m := t.Inventory.Machine
		code, _ := m.Keeping(sourceExcerpt{}).ReadHead(pkg+"/__init__.py", vendoringHead)
		if name, found := vendoredFolder(code); found {
			b.dirs = m.Glob(t.Inventory.Python.SiteOf(pkg), name)
		}
		b.dirs = append(b.dirs, m.Glob(pkg, ".libs")...)
		b.guesses = sync.OnceValue(func() []string { return t.guessFolders(pkg) })
		return b
	})
}

// What is looked for in a package's code. excerptOfLoadingCode must keep it.
const (
	vendoringHead   = 32 << 10
	folderVariables = `['"](PATH|CUDA_PATH|CUDA_HOME)['"]`
)

func vendoredFolder(code string) (name string, found bool) {
	before, _, found := strings.Cut(code, ".libs'")
	return before[strings.LastIndexByte(before, '\'')+1:] + ".libs", found
}

func loadsDLLs(code string) bool {
	return strings.Contains(code, "add_dll_directory") || strings.Contains(code, "DLL(") || strings.Contains(code, "AddDllDirectory")
}

// guessFolders reads a package that no plan covers. Which folders its code
// computes cannot be known without running it, so one that loads DLLs or adds
// folders at all is credited with its own and with those of the variables that it names.
func (t *Simulator) guessFolders(pkg string) (dirs []string) {
	m := t.Inventory.Machine
	var code strings.Builder
	for _, file := range m.Glob(pkg, "*.py") {
		if text, _ := m.Keeping(sourceExcerpt{}).ReadHead(file, 64<<10); loadsDLLs(text) {
			code.WriteString(text)
		}
	}
	if code.Len() == 0 {
		return nil
	}
	for _, match := range regexp.MustCompile(folderVariables).FindAllStringSubmatch(code.String(), -1) {
		places := []string{"$" + match[1] + "/bin", "$" + match[1] + "/bin/x64"}
		dirs = append(dirs, new(Framework).Places(t.Inventory, places)...)
	}
	if strings.Contains(code.String(), "nvidia") {
		dirs = append(dirs, t.Inventory.OwnDirs()...)
	}
	// The last to be added is searched first.
	for _, pattern := range []string{"*/*/*.dll", "*/*.dll", "*.dll"} {
		for _, file := range append(m.Glob(pkg+".libs", pattern), m.Glob(pkg, pattern)...) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !m.IsDir(dir) })
}

// guesses reports whether a file is of a Windows package that no plan covers.
func (t *Simulator) guesses(file string) bool {
	return t.Inventory.OnWindows() && t.FrameworkOf(file) == nil
}

// addBundled adds the folders that the packages above a file add before it is opened.
func (t *Simulator) addBundled(process *loader.Process, file string, guess bool) {
	host := windows.Of(process)
	if host == nil {
		return
	}
	site := t.Inventory.Python.SiteOf(file)
	for pkg := path.Dir(file); site != "" && len(pkg) > len(site); pkg = path.Dir(pkg) {
		dirs := t.bundleOf(pkg).dirs
		if guess {
			dirs = slices.Concat(t.bundleOf(pkg).guesses(), dirs)
		}
		for _, dir := range dirs {
			host.AddFolder(dir)
		}
	}
}

// WithFolders returns a simulator whose program has first called os.add_dll_directory on
// some folders, and put others at the end of PATH.
func (t *Simulator) WithFolders(dirs, onPath []string) *Simulator {
	host := t.Host.Fork()
	for _, dir := range dirs {
		windows.Of(host).AddFolder(dir)
	}
	for _, dir := range onPath {
		windows.Of(host).AppendPath(dir)
	}
	return NewSimulator(t.Inventory, t.Frameworks, host)
}

// pathfindDLL is pathfind's order on Windows.
func (r *stageRun) pathfindDLL(library *knowledge.Library, names []string) *loader.Load {
	inv := r.Inventory
	m := r.Inventory.Machine
	first := func(dirs ...string) string {
		for _, dir := range dirs {
			for _, name := range names {
				if m.Exists(dir + "/" + name) {
					return dir + "/" + name
				}
			}
		}
		return ""
	}
	var early []string
	for _, dir := range append([]string{"nvidia/cu13/bin/x86_64"}, library.DLLDirs(13)...) {
		early = append(early, inv.Python.Find(dir)...)
	}
	below := func(root string) []string {
		return []string{root + "/bin/x64", root + "/bin", root + "/nvvm/bin/x64", root + "/nvvm/bin"}
	}
	if inv.Conda != nil {
		early = append(early, below(inv.Conda.Dir+"/Library")...)
	}
	r.outcome.SearchesWheels = true
	file := first(early...)
	plain := loader.Mode{Search: loader.Standard}
	if file == "" {
		failed := r.openAny(names, r.process.Program, plain)
		if failed == nil {
			return nil
		}
		if own := library.DLL(r.cudaMajor()); own != "" && absent(failed) {
			_, failed = r.open(own, r.process.Program, plain)
		}
		if root := cmp.Or(m.Getenv("CUDA_PATH"), m.Getenv("CUDA_HOME")); root != "" {
			file = first(below(m.Abs(root))...)
		}
		if file == "" {
			return failed
		}
	}
	// These two open their parts by name.
	host := windows.Of(r.process)
	if library.Name == "nvrtc" || library.Name == "cudnn" {
		host.AddFolder(path.Dir(file))
		host.AppendPath(path.Dir(file))
	}
	return r.openPath(file, loader.Mode{})
}
