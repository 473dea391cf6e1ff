package loader

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// ConfiguredDirs lists the folders that a file such as /etc/ld.so.conf names,
// with those of the files that it includes.
func ConfiguredDirs(m *machine.Machine, file string) (dirs []string) {
	const maxFiles = 1000
	seen := map[string]bool{}
	var read func(file string)
	read = func(file string) {
		if seen[m.Real(file)] || len(seen) == maxFiles {
			return
		}
		seen[m.Real(file)] = true
		text, _ := m.Keeping(ListExcerpt).ReadHead(file, 64<<10)
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			switch words := strings.Fields(line); {
			case len(words) > 1 && words[0] == "include":
				for _, pattern := range words[1:] {
					if !path.IsAbs(pattern) {
						pattern = path.Join(path.Dir(file), pattern)
					}
					for _, included := range m.Glob("/", pattern[1:]) {
						read(included)
					}
				}
			case len(words) > 0 && path.IsAbs(words[0]):
				dirs = append(dirs, path.Clean(strings.TrimSpace(line)))
			}
		}
	}
	read(file)
	return dirs
}

// CacheEntry is a library as ldconfig lists it.
type CacheEntry struct {
	Dir, Name string
	// File is the name in Dir that ldconfig links Name to, if the two differ.
	File string
	arch object.Arch
}

// ScanForCache finds what ldconfig would list of one folder, following
// search_dir in glibc's elf/ldconfig.c. It leaves out capability subfolders.
func ScanForCache(m *machine.Machine, store *object.Store, dir string) (entries []CacheEntry) {
	best := map[string]CacheEntry{}
	isLink := map[string]bool{}
	listing, _ := m.ReadDir(dir)
	for _, item := range listing {
		if (!strings.HasPrefix(item.Name, "lib") && !strings.HasPrefix(item.Name, "ld-")) || !strings.Contains(item.Name, ".so") {
			continue
		}
		file, err := store.Open(m, machine.Join(dir, item.Name))
		if err != nil || file.Contents == nil || file.Kind != object.Library || strings.Contains(file.Soname, "/") {
			continue
		}
		name := strings.Clone(file.Soname)
		// A link stands for itself only under the soname or the link-time name.
		linkTimeName := strings.HasSuffix(item.Name, ".so") && strings.HasPrefix(name, item.Name)
		link := item.Type&fs.ModeSymlink != 0 && (name == "" || name == item.Name || linkTimeName)
		if name == "" || link {
			name = item.Name
		}
		old, known := best[name]
		newer := compareNames([]byte(old.File), []byte(item.Name)) < 0
		if !known || (isLink[name] && !link) || (isLink[name] == link && newer) {
			best[name] = CacheEntry{dir, name, item.Name, file.Arch}
			isLink[name] = link
		}
	}
	for _, name := range slices.Sorted(maps.Keys(best)) {
		entries = append(entries, best[name])
	}
	return entries
}

// EncodeCache writes an ld.so.cache. Of entries with one name, the first wins.
func EncodeCache(entries []CacheEntry) []byte {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b CacheEntry) int { return compareNames([]byte(b.Name), []byte(a.Name)) })
	data := make([]byte, newHeaderSize+len(entries)*newEntrySize)
	copy(data, newCacheMagic)
	le.PutUint32(data[20:], uint32(len(entries)))
	for i, entry := range entries {
		at := newHeaderSize + i*newEntrySize
		flags := uint32(cacheFlagsAMD64)
		if entry.arch == object.ARM64 {
			flags = cacheFlagsARM64
		}
		// The name is the end of the path, as in ldconfig's own files.
		file := machine.Join(entry.Dir, entry.Name)
		le.PutUint32(data[at:], flags)
		le.PutUint32(data[at+4:], uint32(len(data)+len(file)-len(entry.Name)))
		le.PutUint32(data[at+8:], uint32(len(data)))
		data = append(append(data, file...), 0)
	}
	return data
}
