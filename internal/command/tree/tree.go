// Package tree is `culprit tree`: it finds the file that the user named, for Linux or Windows, and has package inspect load it.
package tree

import (
	"fmt"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inspect"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
	"github.com/culprit/culprit/internal/view"
)

// Request says which file to load, and how.
type Request struct {
	File string
	// Host is the program that opens a library, or "".
	Host string
	DLL  DLLSearch
}

// Result is what the file loads.
type Result struct {
	Tree *inspect.Tree
	// Windows is set for a Windows file, and Machine is then the one whose paths the tree holds.
	Windows *inspect.WindowsLoad
	Machine *machine.Machine
}

// Run loads a file in a view.
func Run(v *view.View, request Request) (*Result, error) {
	target, err := resolve(v, request.File, request.Host)
	switch {
	case err != nil && v.Kind == view.Live && view.IsSnapshot(request.File):
		example := shell.Join("culprit", "tree", "--root", request.File)
		return nil, fmt.Errorf("%s is a snapshot; name a file in it, as in `%s FILE`", request.File, example)
	case err != nil:
		return nil, v.Classify(err, request.File)
	case target.Windows:
		return loadDLL(v, target, request.DLL)
	case request.DLL.given():
		return nil, fmt.Errorf("--search, --dll-dir and --path are for a Windows file, and %s is not one", target.Path)
	}
	tree, err := inspect.TreeOf(v.Machine, v.Cache, target)
	return &Result{Tree: tree}, err
}

// resolve is diagnose.Resolve for a file, but it also takes paths as Windows writes them.
func resolve(v *view.View, name, host string) (diagnose.Target, error) {
	m := v.Machine
	disk := m.Outside()
	name = onDisk(disk, name)
	if m.IsDir(name) {
		return diagnose.Target{}, fmt.Errorf("%s is a folder; `tree` takes a program or a library", m.Tidy(name))
	}
	target, err := diagnose.Resolve(m, v.Cache, name, onDisk(disk, host))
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
	return diagnose.Target{Kind: diagnose.Library, Path: onDisk(disk, target.Path), Host: onDisk(disk, target.Host), Windows: true}, nil
}
