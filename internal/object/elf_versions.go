package object

import "debug/elf"

const (
	versionHidden = 0x8000
	// Version numbers have 15 bits, which bounds every list of them.
	maxVersions = 0x7fff
)

// versionIndex holds a file's symbol versions, by number and as lists.
type versionIndex struct {
	byNumber []symbolVersion
	needed   []NeededVersion
	defined  []string
}

type symbolVersion struct {
	name, library string
	hidden        bool
}

func (v *versionIndex) set(number uint16, version symbolVersion) {
	number &= maxVersions
	if missing := int(number) + 1 - len(v.byNumber); missing > 0 {
		v.byNumber = append(v.byNumber, make([]symbolVersion, missing)...)
	}
	v.byNumber[number] = version
}

// chain visits the linked records that start at offset. Each has the given size
// and ends in the distance to the next.
func chain(table []byte, offset, size uint64, budget *int, visit func(offset uint64, record []byte)) {
	for ; *budget > 0; *budget-- {
		record := slice(table, offset, size)
		if record == nil {
			return
		}
		visit(offset, record)
		next := le.Uint32(record[size-4:])
		if next == 0 {
			return
		}
		offset += uint64(next)
	}
}

func (t *symbolTables) indexVersions() *versionIndex {
	t.versionsOnce.Do(func() {
		index := &t.versionIndex
		budget := maxVersions
		text := func(field []byte) string { return cString(t.strings, uint64(le.Uint32(field))) }
		chain(t.versionNeeds, 0, 16, &budget, func(offset uint64, need []byte) {
			library := text(need[4:])
			chain(t.versionNeeds, offset+uint64(le.Uint32(need[8:])), 16, &budget, func(_ uint64, entry []byte) {
				name := text(entry[8:])
				number := le.Uint16(entry[6:])
				weak := elf.DynamicVersionFlag(le.Uint16(entry[4:]))&elf.VER_FLG_WEAK != 0
				index.needed = append(index.needed, NeededVersion{library, name, weak})
				index.set(number, symbolVersion{name, library, number&versionHidden != 0})
			})
		})
		chain(t.versionDefs, 0, 20, &budget, func(offset uint64, definition []byte) {
			if entry := slice(t.versionDefs, offset+uint64(le.Uint32(definition[12:])), 8); entry != nil {
				index.defined = append(index.defined, text(entry))
				if elf.DynamicVersionFlag(le.Uint16(definition[2:]))&elf.VER_FLG_BASE == 0 {
					index.set(le.Uint16(definition[4:]), symbolVersion{name: text(entry)})
				}
			}
		})
	})
	return &t.versionIndex
}

func (t *symbolTables) NeededVersions() []NeededVersion { return t.indexVersions().needed }
func (t *symbolTables) DefinedVersions() []string       { return t.indexVersions().defined }

// versionOf returns a symbol's version and its raw number.
func (t *symbolTables) versionOf(symbol uint32) (symbolVersion, uint16) {
	entry := slice(t.versions, uint64(symbol)*2, 2)
	if entry == nil {
		return symbolVersion{}, 0
	}
	number := le.Uint16(entry)
	known := t.indexVersions().byNumber
	if int(number&maxVersions) >= len(known) {
		return symbolVersion{}, number
	}
	return known[number&maxVersions], number
}

type versionMatch uint8

const (
	versionDiffers versionMatch = iota
	// versionMayDo is accepted if the name has no other visible version.
	versionMayDo
	versionMatches
)

func (t *symbolTables) matchVersion(index uint32, wanted *Symbol) versionMatch {
	version, number := t.versionOf(index)
	hidden := number&versionHidden != 0
	if wanted.Version != "" {
		if t.versions == nil || version.name == wanted.Version || (version.name == "" && !hidden && !wanted.Hidden) {
			return versionMatches
		}
		return versionDiffers
	}
	// Numbers 0 and 1 mean no version, and 2 is a library's oldest, which is
	// what a program from before versioning was built against.
	firstNewer := uint16(3)
	if wanted.Newest {
		firstNewer = 2
	}
	switch {
	case number&maxVersions < firstNewer:
		return versionMatches
	case hidden:
		return versionDiffers
	}
	return versionMayDo
}
