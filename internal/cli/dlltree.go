package cli

import (
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
)

// dllFlags are the flags of `tree` that only a Windows file takes.
type dllFlags struct {
	search, path string
	added        []string
}

func (f *dllFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.search, "search", "", "open a DLL in this `MODE`: beside (the default), standard or python")
	flags.StringArrayVar(&f.added, "dll-dir", nil, "add this `FOLDER` as os.add_dll_directory does; implies --search python")
	flags.StringVar(&f.path, "path", "", "suppose this Windows PATH, a `LIST` with semicolons")
}

func (f *dllFlags) used() bool { return f.search != "" || f.path != "" || f.added != nil }

// options takes the machine's PATH, for when --path gives none.
func (f *dllFlags) options(m *machine.Machine, onPath []string) (options inspect.WindowsOptions, err error) {
	switch {
	case f.search == "python", f.search == "" && f.added != nil:
		options.Flags = windows.SearchDefaultDirs | windows.SearchDLLLoadDir
	case f.search == "beside", f.search == "":
		options.Flags = windows.AlteredSearchPath
	case f.search != "standard":
		return options, fmt.Errorf("--search takes beside, standard or python, not %q", f.search)
	}
	for _, dir := range f.added {
		located := windowsPath(m, dir)
		if dir == "" || !m.IsDir(located) {
			return options, fmt.Errorf("--dll-dir: %q is not a folder", dir)
		}
		options.Added = append(options.Added, located)
	}
	for dir := range strings.SplitSeq(f.path, ";") {
		dir = strings.Trim(dir, "\" \r\n")
		if strings.IndexByte(dir, ':') == 1 && !m.IsWindows() && (m.Root == "" || !strings.EqualFold(dir[:1], "c")) {
			return options, fmt.Errorf("--path: cannot reach %s; only drive C can be reached, and only with --root", dir)
		}
		if dir != "" {
			options.Path = append(options.Path, windowsPath(m, dir))
		}
	}
	for _, dir := range onPath {
		if f.path == "" && dir != "" && !windows.OutOfReach(m, dir) {
			options.Path = append(options.Path, windowsPath(m, dir))
		}
	}
	return options, nil
}

// windowsPath reads a path as Windows, the root or this system would write it.
func windowsPath(m *machine.Machine, name string) string {
	if machine.Within(m.Root, name) {
		name = "/" + strings.TrimPrefix(name, m.Root)
	}
	located, _ := windows.Locate(m, name) // Whoever uses the path finds out if nothing is there.
	return located
}

// resolveForTree is diagnose.Resolve, but it also takes paths as Windows writes them.
func (a *app) resolveForTree(m *machine.Machine, name, host string) (diagnose.Target, error) {
	disk := m.Outside()
	respelt := func(name string) string {
		if located := windowsPath(disk, name); name != "" && !disk.Exists(name) && disk.Exists(located) && (disk.IsDir(located) || python.IsWindowsName(name) || strings.EqualFold(path.Ext(name), ".exe")) {
			return located
		}
		return name
	}
	if name = respelt(name); m.IsDir(name) {
		return diagnose.Target{}, notAFile(m.Tidy(name))
	}
	target, err := diagnose.Resolve(m, a.cache, name, respelt(host))
	if err != nil || !target.Windows {
		return target, err
	}
	// The flags alone say how a Windows file is opened, so it gets no host of its environment's.
	if target.Kind != diagnose.Library {
		target.Path = target.Host
	}
	if host == "" {
		target.Host = ""
	}
	return diagnose.Target{Kind: diagnose.Library, Path: respelt(target.Path), Host: respelt(target.Host), Windows: true}, nil
}

func notAFile(dir string) error {
	return fmt.Errorf("%s is a folder; `tree` takes a program or a library", dir)
}

func (a *app) dllTree(m *machine.Machine, target diagnose.Target, flags *dllFlags) (*inspect.Tree, *inspect.WindowsLoad, error) {
	view := m
	if m.Root != "" {
		view, _ = diagnose.AsWindows(m, target)
	}
	// A snapshot is asked as the system that took it would ask.
	if m = m.Outside(); m.IsWindows() {
		a.inspected = m
	}
	options, err := flags.options(m, view.PathList("PATH"))
	if err != nil {
		return nil, nil, err
	}
	tree, load, err := inspect.WindowsTreeOf(m, a.cache, target, options)
	if err == nil && tree.Target.Kind == diagnose.Program && (flags.search != "" || flags.added != nil) {
		err = fmt.Errorf("--search and --dll-dir say how a DLL is opened, and %s is a program", target.Path)
	}
	return tree, load, err
}
