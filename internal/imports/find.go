package imports

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// origin says what kind of thing a module is made from.
type origin uint8

const (
	fromSource origin = iota
	fromExtension
	// fromNamespace is a folder without an __init__ file.
	fromNamespace
	// fromStandardLibrary, fromBytecode and fromHook are not followed.
	fromStandardLibrary
	fromBytecode
	fromHook
)

// location is where a module was found.
type location struct {
	origin origin
	file   string
	// folders is a package's __path__.
	folders []string
}

// finder follows importlib's PathFinder and FileFinder.
type finder struct {
	machine  *machine.Machine
	python   *python.Interpreter
	suffixes []string
}

// find looks for the last part of a module's name in some folders.
func (f *finder) find(folders []string, name string) (location, bool) {
	var portions []string
	for _, folder := range folders {
		if folder == f.python.Stdlib {
			if f.inStandardLibrary(name) {
				return location{origin: fromStandardLibrary}, true
			}
			continue
		}
		entries, _ := f.machine.ReadDir(folder) // Python passes over a folder that it cannot list.
		if at, has := search(entries, name); has && f.isFolder(folder, entries[at]) {
			inner := machine.Join(folder, name)
			if found, ok := f.findFile(inner, "__init__"); ok {
				found.folders = []string{inner}
				return found, true
			}
			portions = append(portions, inner)
		}
		if found, ok := f.findFile(folder, name); ok {
			return found, true
		}
	}
	return location{origin: fromNamespace, folders: portions}, portions != nil
}

func (f *finder) findFile(folder, stem string) (location, bool) {
	entries, err := f.machine.ReadDir(folder)
	if err != nil {
		return location{}, false
	}
	at, _ := search(entries, stem+".")
	var endings []string
	for ; at < len(entries) && strings.HasPrefix(entries[at].Name, stem+"."); at++ {
		if !entries[at].Type.IsDir() {
			endings = append(endings, entries[at].Name[len(stem):])
		}
	}
	for _, suffix := range f.suffixes {
		if slices.Contains(endings, suffix) {
			return location{origin: fromExtension, file: machine.Join(folder, stem+suffix)}, true
		}
	}
	if slices.Contains(endings, ".py") {
		return location{origin: fromSource, file: machine.Join(folder, stem+".py")}, true
	}
	if slices.Contains(endings, ".pyc") {
		return location{origin: fromBytecode, file: machine.Join(folder, stem+".pyc")}, true
	}
	return location{}, false
}

func search(entries []machine.Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e machine.Entry, name string) int { return strings.Compare(e.Name, name) })
}

func (f *finder) isFolder(parent string, entry machine.Entry) bool {
	return entry.Type.IsDir() || (entry.Type&fs.ModeSymlink != 0 && f.machine.IsDir(machine.Join(parent, entry.Name)))
}
