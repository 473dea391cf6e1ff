package object

import (
	"bytes"
	"debug/elf"
	"iter"
	"strings"
	"sync"
	"unsafe"

	"github.com/culprit/culprit/internal/machine"
)

// definingTypes has a bit for each type of symbol that can define code or data.
const definingTypes = 1<<elf.STT_NOTYPE | 1<<elf.STT_OBJECT | 1<<elf.STT_FUNC | 1<<elf.STT_COMMON | 1<<elf.STT_TLS | 1<<elf.STT_GNU_IFUNC

// bindUnique is STB_GNU_UNIQUE, for which debug/elf has no name.
const bindUnique = elf.STB_LOOS

// symbolTables are the mapped tables of one file. Any of them may be nil.
type symbolTables struct {
	strings, symbols []byte
	gnu              gnuHashTable
	sysV             []byte

	versions, versionDefs, versionNeeds []byte
	versionsOnce                        sync.Once
	versionIndex                        versionIndex
}

// rawSymbol is one entry of the symbol table.
type rawSymbol []byte

func (s rawSymbol) name() uint64              { return uint64(le.Uint32(s)) }
func (s rawSymbol) binding() elf.SymBind      { return elf.ST_BIND(s[4]) }
func (s rawSymbol) kind() elf.SymType         { return elf.ST_TYPE(s[4]) }
func (s rawSymbol) section() elf.SectionIndex { return elf.SectionIndex(le.Uint16(s[6:])) }
func (s rawSymbol) value() uint64             { return le.Uint64(s[8:]) }

func (s rawSymbol) visible() bool {
	visibility := elf.ST_VISIBILITY(s[5])
	binding := s.binding()
	return visibility != elf.STV_INTERNAL && visibility != elf.STV_HIDDEN &&
		(binding == elf.STB_GLOBAL || binding == elf.STB_WEAK || binding == bindUnique)
}

func (s rawSymbol) defines() bool {
	placed := s.value() != 0 || s.section() == elf.SHN_ABS || s.kind() == elf.STT_TLS
	return placed && s.section() != elf.SHN_UNDEF && definingTypes&(1<<uint(s.kind())) != 0
}

func (t *symbolTables) symbol(index uint32) rawSymbol {
	return slice(t.symbols, uint64(index)*elf.Sym64Size, elf.Sym64Size)
}

// cString returns the NUL-terminated string at offset without copying it.
func cString(table []byte, offset uint64) string {
	if offset >= uint64(len(table)) {
		return ""
	}
	text := table[offset:min(offset+maxNameSize, uint64(len(table)))]
	if end := bytes.IndexByte(text, 0); end >= 0 {
		text = text[:end]
	}
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func (t *symbolTables) named(symbol rawSymbol, name string) bool {
	text := slice(t.strings, symbol.name(), uint64(len(name))+1)
	return text != nil && text[len(name)] == 0 && string(text[:len(name)]) == name
}

// reference describes the symbol at index as something to look up elsewhere.
func (t *symbolTables) reference(index uint32, raw rawSymbol) Symbol {
	version, _ := t.versionOf(index)
	return Symbol{
		Name: cString(t.strings, raw.name()), Weak: raw.binding() == elf.STB_WEAK, index: index,
		Version: version.name, Library: version.library, Hidden: version.hidden,
	}
}

// count returns the number of symbols, which only the hash tables imply.
func (t *symbolTables) count() uint32 {
	count := t.gnu.count()
	if len(t.sysV) >= 8 {
		count = le.Uint32(t.sysV[4:])
	}
	return min(count, uint32(len(t.symbols)/elf.Sym64Size))
}

// Imports relies on linkers putting a library's undefined symbols before its
// hashed ones, which spares reading its relocations. Programs also import
// through hashed symbols, and a file that exports nothing has no such border.
func (f *elfFile) Imports() iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		var symbol Symbol
		visit := func(index uint32, copied bool) bool {
			raw := f.symbol(index)
			if raw == nil || !raw.visible() || (raw.section() != elf.SHN_UNDEF && !copied) {
				return true
			}
			symbol = f.reference(index, raw)
			symbol.Copied = copied
			return yield(&symbol)
		}
		end := f.gnu.first
		if f.gnu.buckets == nil {
			end = f.count()
		}
		if f.header.Kind == Library && f.header.Interpreter == "" && end > 1 {
			for index := range min(end, uint32(len(f.symbols)/elf.Sym64Size)) {
				if !visit(index, false) {
					return
				}
			}
			return
		}
		for index, use := range f.relocations.read(f).uses {
			if use != 0 && !visit(uint32(index), use&usedForCopy != 0) {
				return
			}
		}
	}
}

// Lookup follows check_match and do_lookup_x in glibc's elf/dl-lookup.c.
func (t *symbolTables) Lookup(wanted *Symbol) Definition {
	raw := t.find(wanted)
	if raw == nil || !raw.visible() {
		return Definition{}
	}
	return Definition{Answer: machine.Present, Unique: raw.binding() == bindUnique}
}

func (t *symbolTables) find(wanted *Symbol) rawSymbol {
	var exact, only rawSymbol
	others := 0
	try := func(index uint32) bool {
		raw := t.symbol(index)
		if raw == nil || !raw.defines() || !t.named(raw, wanted.Name) {
			return false
		}
		switch t.matchVersion(index, wanted) {
		case versionMatches:
			exact = raw
		case versionMayDo:
			only = raw
			others++
		case versionDiffers:
		}
		return exact != nil
	}
	if t.gnu.buckets != nil {
		t.gnu.walk(wanted, try)
	} else {
		walkSysV(t.sysV, wanted, try)
	}
	if exact == nil && others == 1 {
		return only
	}
	return exact
}

func (t *symbolTables) Exports(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for index := range t.count() {
			raw := t.symbol(index)
			if name := cString(t.strings, raw.name()); strings.HasPrefix(name, prefix) && raw.defines() && raw.visible() && !yield(name) {
				return
			}
		}
	}
}

func (f *elfFile) Bytes(name string, n int) (data []byte) {
	if raw := f.find(&Symbol{Name: name, Newest: true}); raw != nil {
		offset, length := f.extent(raw.value())
		f.with(func(file machine.File) { data, _ = file.Range(int64(offset), int64(min(length, uint64(n)))) })
	}
	return data
}
