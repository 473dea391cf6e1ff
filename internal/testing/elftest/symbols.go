package elftest

import (
	"cmp"
	"debug/elf"
	"slices"
)

// The hash functions are written out plainly here, apart from the reader's
// faster ones, so that each checks the other.
func gnuHash(name string) (hash uint32) {
	hash = 5381
	for _, c := range []byte(name) {
		hash = hash*33 + uint32(c)
	}
	return hash
}

func sysVHash(name string) (hash uint32) {
	for _, c := range []byte(name) {
		hash = hash<<4 + uint32(c)
		high := hash & 0xf0000000
		hash = (hash ^ high>>24) &^ high
	}
	return hash
}

const bucketCount = 3

// putSymbols writes the symbol table and its index, and returns the symbols in
// their final order: undefined ones, then defined ones by bucket.
func (m *image) putSymbols(symbols []symbol) []symbol {
	bucket := func(s symbol) int {
		if s.Shndx == 0 {
			return -1
		}
		return int(gnuHash(s.name) % bucketCount)
	}
	symbols = slices.Insert(symbols, 0, symbol{})
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(bucket(a), bucket(b)) })

	var table []elf.Sym64
	var versions []uint16
	for _, s := range symbols {
		s.Name = m.name(s.name)
		table = append(table, s.Sym64)
		versions = append(versions, s.version)
	}
	m.tag(elf.DT_SYMTAB, put(m, table))
	m.tag(elf.DT_SYMENT, 24)
	if slices.ContainsFunc(m.dynamic, func(d elf.Dyn64) bool { return d.Tag == int64(elf.DT_VERDEF) || d.Tag == int64(elf.DT_VERNEED) }) {
		m.tag(elf.DT_VERSYM, put(m, versions))
	}

	var buckets [bucketCount]uint32
	var chains []uint32
	if m.SysVHash {
		for i, s := range symbols {
			head := &buckets[sysVHash(s.name)%bucketCount]
			chains = append(chains, *head)
			*head = uint32(i)
		}
		m.tag(elf.DT_HASH, put(m, slices.Concat([]uint32{bucketCount, uint32(len(symbols))}, buckets[:], chains)))
		return symbols
	}
	const shift = 6
	var bloom uint64
	for i, s := range symbols {
		if bucket(s) < 0 {
			continue
		}
		hash := gnuHash(s.name)
		bloom |= 1<<(hash%64) | 1<<((hash>>shift)%64)
		buckets[bucket(s)] = cmp.Or(buckets[bucket(s)], uint32(i))
		chains = append(chains, hash&^1|flag(i == len(symbols)-1 || bucket(symbols[i+1]) != bucket(s), uint32(1)))
	}
	// GNU ld writes 1 as the first hashed symbol of a file that exports nothing.
	first := max(1, flag(chains != nil, uint32(len(symbols)-len(chains))))
	header := []uint32{bucketCount, first, 1, shift, uint32(bloom), uint32(bloom >> 32)}
	m.tag(elf.DT_GNU_HASH, put(m, slices.Concat(header, buckets[:], chains)))
	return symbols
}

// putVersions writes the version tables and returns the number of each pair of
// library and version. The file's own versions have no library.
func (m *image) putVersions(imports []Import) map[[2]string]uint16 {
	numbers := map[[2]string]uint16{{}: 1}
	number := func(library, version string) (added bool) {
		if _, known := numbers[[2]string{library, version}]; known {
			return false
		}
		numbers[[2]string{library, version}] = uint16(len(numbers) + 1)
		return true
	}
	own := []string{m.Soname}
	for _, version := range m.Versions {
		if number("", version) {
			own = append(own, version)
		}
	}
	for _, d := range m.Defines {
		if number("", d.Version) {
			own = append(own, d.Version)
		}
	}
	var table []byte
	if len(own) > 1 {
		for i, name := range own {
			table = encode(table, [4]uint16{1, flag(i == 0, uint16(1)), uint16(i + 1), 1})
			table = encode(table, [5]uint32{sysVHash(name), 20, flag(i < len(own)-1, uint32(28)), m.name(name), 0})
		}
		m.tag(elf.DT_VERDEF, put(m, table))
		m.tag(elf.DT_VERDEFNUM, uint64(len(own)))
	}

	needs := slices.DeleteFunc(slices.Clone(imports), func(i Import) bool { return !number(i.Library, i.Version) })
	table = nil
	for i, need := range needs {
		table = encode(table, [2]uint16{1, 1})
		table = encode(table, [4]uint32{m.name(need.Library), 16, flag(i < len(needs)-1, uint32(32)), sysVHash(need.Version)})
		table = encode(table, [2]uint16{0, numbers[[2]string{need.Library, need.Version}]})
		table = encode(table, [2]uint32{m.name(need.Version), 0})
	}
	if table != nil {
		m.tag(elf.DT_VERNEED, put(m, table))
		m.tag(elf.DT_VERNEEDNUM, uint64(len(needs)))
	}
	return numbers
}
