package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// isWindowsFile goes by the name too: a damaged DLL is still a DLL, and a
// Windows file under a Linux library's name is a fault on Linux.
func isWindowsFile(m *machine.Machine, cache *loader.Cache, name string) bool {
	opened, err := cache.Open(m, name)
	if err != nil || python.IsLibraryName(name) {
		return false
	}
	return opened.Format == object.PE || (opened.Format == object.Unknown && (python.IsWindowsName(name) || isEXE(name)))
}

func isEXE(name string) bool { return strings.EqualFold(path.Ext(name), ".exe") }

// isWindowsFolder recognises a Python, a conda environment and NVIDIA's folders for Windows.
func isWindowsFolder(m *machine.Machine, dir string) bool {
	if python.ForWindows(m, dir) {
		return true
	}
	holdsDLLs := func(below string) bool { return m.Glob(dir, below+"[cn]*64_*.dll") != nil }
	return python.In(m, dir) == "" && (m.IsDir(dir+"/Library/bin") || slices.ContainsFunc([]string{"", "bin/", "bin/x64/"}, holdsDLLs))
}

// windowsFile resolves a DLL, an extension module or a program. Only Python opens what lies among its packages.
func windowsFile(m *machine.Machine, cache *loader.Cache, name, host string) (Target, error) {
	file, err := cache.Objects.OpenPE(m, name)
	if err != nil {
		return Target{}, fmt.Errorf("cannot read %s: %s", name, machine.Reason(err))
	}
	target := Target{Kind: Library, Path: name, Prefix: inventory.Enclosing(m, name), Host: host, Windows: true}
	switch {
	case file.Kind == object.Program || isEXE(name):
		target.Kind = Program
		target.Host = name
	case host == "" && target.Prefix != "" && (strings.Contains(name, "/site-packages/") || strings.EqualFold(path.Ext(name), ".pyd")):
		target.Host = python.In(m, target.Prefix)
	}
	return target, nil
}

// prepareWindows takes stock and starts the host, as prepare does for Linux.
func (d *Diagnosis) prepareWindows(m *machine.Machine, cache *loader.Cache) error {
	if commit := d.Options.DataLimit; commit != nil && !d.LimitSupposed {
		limited := *m
		limited.Limits.Data = *commit
		m = &limited
	}
	prefix := d.Target.Prefix
	host := d.Target.Host
	var interpreter *python.Interpreter
	var err error
	if d.Target.Kind != Program && python.IsProgramName(path.Base(host)) {
		prefix = inventory.HomeOf(host)
		interpreter, err = python.OpenWindows(m, prefix)
	} else if d.Target.Kind == Environment && python.ForWindows(m, prefix) {
		interpreter, err = python.OpenWindows(m, prefix)
	}
	d.Inventory = inventory.New(activated(m, prefix), cache, prefix, interpreter, d.Options.WhatIf)
	packaging.Attach(d.Inventory)
	switch {
	case err != nil:
		d.Ask(err.Error(), "name the interpreter that `python -c \"import sys; print(sys.executable)\"` prints")
		return nil
	case interpreter == nil:
		return d.startOnWindows(host)
	}
	program := interpreter.Executable
	if _, err := m.Stat(path.Dir(program)); machine.IsAbsent(err) && windows.Dir(m) != "" && !windows.OutOfReach(m, program) {
		d.start = missingInterpreter(interpreter.Program, program)
		d.stage(interpreter.Program, nil)
		return nil
	}
	// The Python of a copied venv is out of sight, and the Store's is closed to other programs.
	if file := d.Open(program); program == "" || file == nil || file.Contents == nil {
		program = ""
	}
	return d.startOnWindows(program)
}

// activated puts a conda environment's folders on PATH, as activating it does.
func activated(m *machine.Machine, prefix string) *machine.Machine {
	isPrefix := func(dir string) bool { return m.SameFile(dir, prefix) }
	if prefix == "" || !m.IsDir(prefix+"/conda-meta") || slices.ContainsFunc(m.PathList("PATH"), isPrefix) {
		return m
	}
	entries := []string{m.Native(prefix)}
	for _, dir := range inventory.CondaDLLDirs(prefix) {
		entries = append(entries, m.Native(dir))
	}
	return m.WithEnv(map[string]*string{"PATH": new(strings.Join(append(entries, m.Getenv("PATH")), ";"))})
}

// startOnWindows starts a program, or for "" a bare one.
func (d *Diagnosis) startOnWindows(program string) error {
	arch := object.AMD64
	py := d.Python
	if file := d.Open(cmp.Or(d.Target.Host, d.Target.Path)); program == "" && file != nil && file.Contents != nil {
		arch = file.Arch
	}
	process, start, err := windows.StartHost(d.Inventory.Machine, d.Cache, program, arch, knowledge.IsDriverLibrary)
	if err != nil {
		return fmt.Errorf("cannot read %s: %s", program, machine.Reason(err))
	}
	d.start = start
	if !start.Failed() {
		host := windows.Of(process)
		if program == "" {
			// Only Python opens what links to its DLL, and it has that loaded by then.
			host.InHost = python.IsDLL
			if py != nil {
				host.InHost = py.OwnsDLL
			}
		}
		if py != nil {
			d.startPython(host)
		}
	}
	d.stage(program, process)
	return nil
}

// startPython does what Python does to the search as it starts. Before 3.10, conda's builds kept to PATH.
func (d *Diagnosis) startPython(host *windows.Host) {
	py := d.Python
	byConda := d.Inventory.Machine.IsDir(py.Base + "/conda-meta")
	host.Restricted = !py.Version.Before("3.8") && (!byConda || !py.Version.Before("3.10"))
	if byConda {
		for _, dir := range slices.Backward(inventory.CondaDLLDirs(py.Base)) {
			host.AddFolder(dir)
		}
	}
	for _, dir := range py.DLLFolders {
		host.AddFolder(dir)
	}
	for _, dir := range py.PathFolders {
		host.AppendPath(dir)
	}
}
