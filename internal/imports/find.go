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

func (f *finder) inStandardLibrary(name string) bool {
	if _, found := f.findFile(f.python.Stdlib, name); found {
		return true
	}
	if _, found := f.findFile(f.python.ExtensionDir(), name); found {
		return true
	}
	entries, _ := f.machine.ReadDir(f.python.Stdlib)
	_, found := search(entries, name)
	return found
}

// Builds differ in which of the standard library's C modules they keep in the
// program itself, where looking does not find them. Source: CPython's
// Modules/Setup.bootstrap.in, Modules/Setup.stdlib.in and PC/config.c.
const (
	everywhere = " array atexit binascii builtins cmath errno faulthandler gc itertools marshal math mmap pyexpat select sys time unicodedata zlib "
	onlyPOSIX  = " fcntl grp posix pwd readline resource syslog termios "
	onlyNT     = " msvcrt nt winreg winsound "
)

func (f *finder) mayBeBuiltIn(name string) bool {
	word := " " + name + " "
	if f.machine.IsWindows() {
		return strings.Contains(everywhere+onlyNT, word)
	}
	return strings.Contains(everywhere+onlyPOSIX, word)
}
