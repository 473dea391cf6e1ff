package tree

import (
	"fmt"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/view"
)

// DLLSearch says how a Windows file is opened.
type DLLSearch struct {
	// Mode is "beside", "standard" or "python", or "" to go by Added.
	Mode string
	// Added are folders as for os.add_dll_directory.
	Added []string
	// Path replaces the machine's PATH, unless it is "".
	Path string
}

func (s DLLSearch) given() bool { return s.Mode != "" || s.Path != "" || s.Added != nil }

func loadDLL(v *view.View, target diagnose.Target, search DLLSearch) (*Result, error) {
	asWindows := v.Machine
	if v.Machine.Root != "" {
		asWindows, _ = diagnose.AsWindows(v.Machine, target)
	}
	// A snapshot is asked as the system that took it would ask.
	m := v.Machine.Outside()
	options, err := search.options(m, asWindows.PathList("PATH"))
	if err != nil {
		return nil, err
	}
	tree, load, err := inspect.WindowsTreeOf(m, v.Cache, target, options)
	if err != nil {
		return nil, err
	}
	if tree.Target.Kind == diagnose.Program && (search.Mode != "" || search.Added != nil) {
		return nil, fmt.Errorf("--search and --dll-dir say how a DLL is opened, and %s is a program", target.Path)
	}
	return &Result{Tree: tree, Windows: load, Machine: m}, nil
}

// options takes the machine's PATH, for when the search gives none.
func (s DLLSearch) options(m *machine.Machine, onPath []string) (options inspect.WindowsOptions, err error) {
	switch {
	case s.Mode == "python", s.Mode == "" && s.Added != nil:
		options.Flags = windows.SearchDefaultDirs | windows.SearchDLLLoadDir
	case s.Mode == "beside", s.Mode == "":
		options.Flags = windows.AlteredSearchPath
	case s.Mode != "standard":
		return options, fmt.Errorf("--search takes beside, standard or python, not %q", s.Mode)
	}
	for _, dir := range s.Added {
		located := windowsPath(m, dir)
		if dir == "" || !m.IsDir(located) {
			return options, fmt.Errorf("--dll-dir: %q is not a folder", dir)
		}
		options.Added = append(options.Added, located)
	}
	if s.Path != "" {
		options.Path, err = parsePath(m, s.Path)
		return options, err
	}
	for _, dir := range onPath {
		if dir != "" && !windows.OutOfReach(m, dir) {
			options.Path = append(options.Path, windowsPath(m, dir))
		}
	}
	return options, nil
}

// parsePath reads a Windows PATH that the user gave.
func parsePath(m *machine.Machine, list string) (dirs []string, err error) {
	for dir := range strings.SplitSeq(list, ";") {
		dir = strings.Trim(dir, "\" \r\n")
		hasDrive := strings.IndexByte(dir, ':') == 1
		if hasDrive && !m.IsWindows() && (m.Root == "" || !strings.EqualFold(dir[:1], "c")) {
			return nil, fmt.Errorf("--path: cannot reach %s; only drive C can be reached, and only with --root", dir)
		}
		if dir != "" {
			dirs = append(dirs, windowsPath(m, dir))
		}
	}
	return dirs, nil
}

// windowsPath reads a path as Windows, the root or this system would write it.
func windowsPath(m *machine.Machine, name string) string {
	if machine.Within(m.Root, name) {
		name = "/" + strings.TrimPrefix(name, m.Root)
	}
	located, _ := windows.Locate(m, name) // Whoever uses the path finds out if nothing is there.
	return located
}

// onDisk returns the disk's own spelling of a folder or a Windows file, and any other name as it is.
func onDisk(disk *machine.Machine, name string) string {
	if name == "" || disk.Exists(name) {
		return name
	}
	located := windowsPath(disk, name)
	forWindows := python.IsWindowsName(name) || strings.EqualFold(path.Ext(name), ".exe")
	if disk.IsDir(located) || (forWindows && disk.Exists(located)) {
		return located
	}
	return name
}
