package loader

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/culprit/culprit/internal/object"
)

// The format is that of glibc's sysdeps/generic/dl-cache.h.
const (
	oldCacheMagic = "ld.so-1.7.0"
	oldHeaderSize = 16
	oldEntrySize  = 12
	newCacheMagic = "glibc-ld.so.cache1.1"
	newHeaderSize = 48
	newEntrySize  = 24

	cacheFlagsAMD64 = 0x0303
	cacheFlagsARM64 = 0x0a03
	// This bit marks an entry from a glibc-hwcaps folder; other bits, a legacy one.
	namedCapability = 1 << 62
)

var le = binary.LittleEndian

// libraryCache is ld.so.cache. An absent or damaged file is an empty cache, as
// it is to the loader.
type libraryCache struct {
	entries, strings []byte
	entrySize        int
}

func parseLibraryCache(data []byte) *libraryCache {
	cache := &libraryCache{entrySize: newEntrySize}
	if bytes.HasPrefix(data, []byte(oldCacheMagic)) && len(data) >= oldHeaderSize {
		end := oldHeaderSize + int(le.Uint32(data[12:]))*oldEntrySize
		if end > len(data) {
			return cache
		}
		cache = &libraryCache{data[oldHeaderSize:end], data[end:], oldEntrySize}
		// Until 2.32, ldconfig put the new format after the old one.
		data = data[min((end+7)&^7, len(data)):]
	}
	if bytes.HasPrefix(data, []byte(newCacheMagic)) && len(data) >= newHeaderSize {
		cache = &libraryCache{strings: data, entrySize: newEntrySize}
		if end := newHeaderSize + int(le.Uint32(data[20:]))*newEntrySize; end <= len(data) {
			cache.entries = data[newHeaderSize:end]
		}
	}
	return cache
}

func (c *libraryCache) count() int { return len(c.entries) / c.entrySize }

func (c *libraryCache) text(entry, field int) []byte {
	offset := int(le.Uint32(c.entries[entry*c.entrySize+field:]))
	text, _, _ := bytes.Cut(c.strings[min(offset, len(c.strings)):], []byte{0})
	return text
}

func (c *libraryCache) name(entry int) []byte { return c.text(entry, 4) }
func (c *libraryCache) path(entry int) string { return string(c.text(entry, 8)) }

// find returns the one path that the loader takes from the cache, or "".
func (c *libraryCache) find(r *Runtime, name string) string {
	wanted := []byte(name)
	flags := uint32(cacheFlagsAMD64)
	if r.Arch == object.ARM64 {
		flags = cacheFlagsARM64
	}
	best := ""
	bestRank := 0
	// Entries are sorted in descending order, optimised ones first within a name.
	i := sort.Search(c.count(), func(i int) bool { return compareNames(c.name(i), wanted) <= 0 })
	for ; i < c.count() && compareNames(c.name(i), wanted) == 0; i++ {
		entry := c.entries[i*c.entrySize:]
		file := c.path(i)
		var capabilities uint64
		if c.entrySize == newEntrySize {
			capabilities = le.Uint64(entry[16:])
		}
		switch {
		case le.Uint32(entry) != flags:
		case capabilities&namedCapability != 0:
			rank := slices.Index(r.levels(), path.Base(path.Dir(file)))
			if rank >= 0 && (best == "" || rank < bestRank) {
				best = file
				bestRank = rank
			}
		case best != "":
			return best
		case capabilities == 0 || r.usesLegacy(file):
			return file
		}
	}
	return best
}

// usesLegacy reports whether this loader takes a file from a legacy
// capability folder, whose names ldconfig turned into the entry's bits.
func (r *Runtime) usesLegacy(file string) bool {
	if !r.Features.LegacyCacheEntries {
		return false
	}
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		switch name := path.Base(dir); name {
		case "tls", "x86_64", "haswell", "avx512_1", "xeon_phi", "sse2", "i586", "i686", "atomics":
			if !slices.Contains(r.legacyNames(), name) {
				return false
			}
		default:
			return true
		}
	}
}

func (c *libraryCache) withPrefix(prefix string) []string {
	var paths []string
	for i := range c.count() {
		if strings.HasPrefix(string(c.name(i)), prefix) {
			paths = append(paths, c.path(i))
		}
	}
	return paths
}

// compareNames is ldconfig's order: runs of digits compare as numbers, and
// come after any other character.
func compareNames(a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		numberA, restA := leadingNumber(a)
		numberB, restB := leadingNumber(b)
		order := cmp.Compare(numberA, numberB)
		if numberA < 0 && numberB < 0 {
			order = cmp.Compare(int8(a[0]), int8(b[0]))
			restA = a[1:]
			restB = b[1:]
		}
		if order != 0 {
			return order
		}
		a = restA
		b = restB
	}
	return cmp.Compare(len(a), len(b))
}

// leadingNumber returns -1 if text does not begin with a digit.
func leadingNumber(text []byte) (int32, []byte) {
	number := int32(-1)
	for ; len(text) > 0 && text[0] >= '0' && text[0] <= '9'; text = text[1:] {
		number = (max(number, 0)*10 + int32(text[0]-'0')) & (1<<31 - 1)
	}
	return number, text
}
