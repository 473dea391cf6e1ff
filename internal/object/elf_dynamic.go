package object

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

const dynamicEntrySize = 16

// Limits on what a header may claim. The largest real tables are a twentieth
// of maxTableSize, and real files have a few dozen dynamic entries.
const (
	maxDynamicSize = 64 << 10
	maxTableSize   = 256 << 20
	maxNameSize    = 64 << 10
)

// dynamicSection is the raw list of tags and values.
type dynamicSection []byte

func (d dynamicSection) each(visit func(tag elf.DynTag, value uint64)) {
	for ; len(d) >= dynamicEntrySize && le.Uint64(d) != 0; d = d[dynamicEntrySize:] {
		visit(elf.DynTag(le.Uint64(d)), le.Uint64(d[8:]))
	}
}

// value returns the last value of a tag, as the loader does, or 0.
func (d dynamicSection) value(wanted elf.DynTag) (found uint64) {
	d.each(func(tag elf.DynTag, value uint64) {
		if tag == wanted {
			found = value
		}
	})
	return found
}

func (f *elfFile) readDynamic(file machine.File, s segment) error {
	// The loader goes by the address; tools that rewrite files can leave the offset stale.
	offset, length := f.extent(s.address)
	if length == 0 {
		return defect(DynamicSectionOutside)
	}
	raw, err := file.Range(int64(offset), int64(min(length, s.fileSize, maxDynamicSize)))
	if err != nil {
		return err
	}
	dynamic := dynamicSection(raw)
	if err := f.mapTables(file, dynamic); err != nil {
		return err
	}
	f.relocations.locate(f, dynamic)

	h := f.header
	flags := elf.DynFlag(dynamic.value(elf.DT_FLAGS))
	flags1 := elf.DynFlag1(dynamic.value(elf.DT_FLAGS_1))
	h.BindNow = flags&elf.DF_BIND_NOW != 0 || flags1&elf.DF_1_NOW != 0
	h.NoOpen = flags1&elf.DF_1_NOOPEN != 0
	h.NoDefaultLibs = flags1&elf.DF_1_NODEFLIB != 0
	h.Versioned = f.versions != nil
	if flags1&elf.DF_1_PIE != 0 {
		h.Kind = Program
	}
	name := func(offset uint64) string {
		if offset >= uint64(len(f.strings)) {
			err = defect(NameOutside)
		}
		return strings.Clone(cString(f.strings, offset))
	}
	dynamic.each(func(tag elf.DynTag, value uint64) {
		switch tag {
		case elf.DT_NEEDED, elf.DT_FILTER:
			h.Needed = append(h.Needed, name(value))
		case elf.DT_AUXILIARY:
			h.Auxiliary = append(h.Auxiliary, name(value))
		case elf.DT_SONAME:
			h.Soname = name(value)
		case elf.DT_RPATH:
			h.RPath = new(name(value))
		case elf.DT_RUNPATH:
			h.RunPath = new(name(value))
		case elf.DT_BIND_NOW:
			h.BindNow = true
		}
	})
	if err == nil && f.symbols == nil && h.Kind == Library {
		return defect(NoSymbolTable)
	}
	return err
}

// mapTables maps the tables that symbol look-up reads, and nothing else: the
// whole file may be larger than the address space left to this process.
func (f *elfFile) mapTables(file machine.File, dynamic dynamicSection) error {
	type table struct {
		tag        elf.DynTag
		data       *[]byte
		start, end uint64
	}
	tables := []table{
		{tag: elf.DT_STRTAB, data: &f.strings}, {tag: elf.DT_SYMTAB, data: &f.symbols},
		{tag: elf.DT_GNU_HASH, data: &f.gnu.raw}, {tag: elf.DT_HASH, data: &f.sysV},
		{tag: elf.DT_VERSYM, data: &f.versions}, {tag: elf.DT_VERDEF, data: &f.versionDefs},
		{tag: elf.DT_VERNEED, data: &f.versionNeeds},
	}
	starts := []uint64{dynamic.value(elf.DT_RELA), dynamic.value(elf.DT_JMPREL)}
	for _, t := range tables {
		starts = append(starts, dynamic.value(t.tag))
	}
	for i := range tables {
		t := &tables[i]
		address := starts[i+2]
		if address == 0 {
			continue
		}
		offset, length := f.extent(address)
		if length == 0 {
			return defect(SymbolTableOutside)
		}
		// Only the string table states its size. The others end where the next begins.
		if size := dynamic.value(elf.DT_STRSZ); t.tag == elf.DT_STRTAB && size > 0 {
			length = min(length, size)
		} else {
			for _, start := range starts {
				if start > address {
					length = min(length, start-address)
				}
			}
		}
		t.start = offset
		t.end = offset + min(length, maxTableSize)
	}
	tables = slices.DeleteFunc(tables, func(t table) bool { return t.end == 0 })
	slices.SortFunc(tables, func(a, b table) int { return cmp.Compare(a.start, b.start) })

	// Neighbours share one mapping.
	const maxGap = 1 << 20
	for len(tables) > 0 {
		start := tables[0].start
		end := tables[0].end
		n := 1
		for ; n < len(tables) && tables[n].start <= end+maxGap; n++ {
			end = max(end, tables[n].end)
		}
		data, err := file.Range(int64(start), int64(end-start))
		if err != nil {
			return err
		}
		for _, t := range tables[:n] {
			*t.data = data[t.start-start : t.end-start]
		}
		tables = tables[n:]
	}
	f.gnu.parse()
	return nil
}
