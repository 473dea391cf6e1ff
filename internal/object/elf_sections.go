package object

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/machine"
)

const (
	sectionHeaderSize = 64
	maxSmallSection   = 1 << 20
)

// sectionTable is optional: loading never depends on it.
type sectionTable struct {
	offset       uint64
	count, names uint16

	once   sync.Once
	byName map[string]fileRange

	// allConstants is for Spells, which must see every one to know that a word is not there.
	constants, allConstants constants
}

func (t *sectionTable) locate(head []byte) {
	if le.Uint16(head[58:]) == sectionHeaderSize {
		t.offset = le.Uint64(head[40:])
		t.count = le.Uint16(head[60:])
		t.names = le.Uint16(head[62:])
	}
}

func (t *sectionTable) end() uint64 { return t.offset + uint64(t.count)*sectionHeaderSize }

// section returns the place of a section, which is empty if there is none.
func (f *elfFile) section(file machine.File, name string) fileRange {
	t := &f.sections
	t.once.Do(func() {
		if t.names >= t.count || !f.holds(t.offset, t.end()-t.offset) {
			return
		}
		table, err := file.Range(int64(t.offset), int64(t.end()-t.offset))
		if err != nil {
			return
		}
		place := func(header []byte) fileRange {
			r := fileRange{le.Uint64(header[24:]), le.Uint64(header[32:])}
			if elf.SectionType(le.Uint32(header[4:])) == elf.SHT_NOBITS || !f.holds(r.offset, r.length) {
				return fileRange{}
			}
			return r
		}
		namesAt := place(table[int(t.names)*sectionHeaderSize:])
		names, _ := file.Range(int64(namesAt.offset), int64(min(namesAt.length, maxSmallSection)))
		t.byName = map[string]fileRange{}
		for header := range slices.Chunk(table, sectionHeaderSize) {
			t.byName[cString(names, uint64(le.Uint32(header)))] = place(header)
		}
	})
	return t.byName[name]
}

func (f *elfFile) Section(name string) (data []byte) {
	f.with(func(file machine.File) {
		if r := f.section(file, name); r.length > 0 && r.length <= maxSmallSection {
			data, _ = file.Range(int64(r.offset), int64(r.length))
		}
	})
	return data
}

func (f *elfFile) Strings(prefix string) iter.Seq[string] {
	return f.sections.constants.withPrefix(f.source, prefix, func(file machine.File) fileRange {
		return cmp.Or(f.section(file, ".rodata"), fileRange{0, uint64(f.size)})
	})
}
