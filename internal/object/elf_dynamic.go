package object

import (
	"cmp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// Tags of the dynamic section.
const (
	tagNeeded      = 1
	tagPLTSize     = 2
	tagHash        = 4
	tagStrings     = 5
	tagSymbols     = 6
	tagRela        = 7
	tagRelaSize    = 8
	tagStringsSize = 10
	tagSoname      = 14
	tagRPath       = 15
	tagPLT         = 23
	tagBindNow     = 24
	tagRunPath     = 29
	tagFlags       = 30
	tagGNUHash     = 0x6ffffef5
	tagVersions    = 0x6ffffff0
	tagRelaCount   = 0x6ffffff9
	tagFlags1      = 0x6ffffffb
	tagVersionDef  = 0x6ffffffc
	tagVersionNeed = 0x6ffffffe
	tagAuxiliary   = 0x7ffffffd
	tagFilter      = 0x7fffffff

	flagBindNow   = 0x8
	flagStaticTLS = 0x10

	flag1Now           = 0x1
	flag1NoOpen        = 0x40
	flag1NoDefaultLibs = 0x800
	flag1PIE           = 0x8000000

	dynamicEntrySize = 16
)

// Limits on what a header may claim. The largest real tables are a twentieth
// of maxTableSize, and real files have a few dozen dynamic entries.
const (
	maxDynamicSize = 64 << 10
	maxTableSize   = 256 << 20
	maxNameSize    = 64 << 10
)

// dynamicSection is the raw list of tags and values.
type dynamicSection []byte

func (d dynamicSection) each(visit func(tag, value uint64)) {
	for ; len(d) >= dynamicEntrySize && le.Uint64(d) != 0; d = d[dynamicEntrySize:] {
		visit(le.Uint64(d), le.Uint64(d[8:]))
	}
}

// value returns the last value of a tag, as the loader does, or 0.
func (d dynamicSection) value(wanted uint64) (found uint64) {
	d.each(func(tag, value uint64) {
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
	flags := dynamic.value(tagFlags)
	flags1 := dynamic.value(tagFlags1)
	h.BindNow = flags&flagBindNow != 0 || flags1&flag1Now != 0
	h.NoOpen = flags1&flag1NoOpen != 0
	h.NoDefaultLibs = flags1&flag1NoDefaultLibs != 0
	h.Versioned = f.versions != nil
	if flags1&flag1PIE != 0 {
		h.Kind = Program
	}
	name := func(offset uint64) string {
		if offset >= uint64(len(f.strings)) {
			err = defect(NameOutside)
		}
		return strings.Clone(cString(f.strings, offset))
	}
	dynamic.each(func(tag, value uint64) {
		switch tag {
		case tagNeeded, tagFilter:
			h.Needed = append(h.Needed, name(value))
		case tagAuxiliary:
			h.Auxiliary = append(h.Auxiliary, name(value))
		case tagSoname:
			h.Soname = name(value)
		case tagRPath:
			h.RPath = new(name(value))
		case tagRunPath:
			h.RunPath = new(name(value))
		case tagBindNow:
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
		tag        uint64
		data       *[]byte
		start, end uint64
	}
	tables := []table{
		{tag: tagStrings, data: &f.strings}, {tag: tagSymbols, data: &f.symbols},
		{tag: tagGNUHash, data: &f.gnu.raw}, {tag: tagHash, data: &f.sysV},
		{tag: tagVersions, data: &f.versions}, {tag: tagVersionDef, data: &f.versionDefs},
		{tag: tagVersionNeed, data: &f.versionNeeds},
	}
	starts := []uint64{dynamic.value(tagRela), dynamic.value(tagPLT)}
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
		if size := dynamic.value(tagStringsSize); t.tag == tagStrings && size > 0 {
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
