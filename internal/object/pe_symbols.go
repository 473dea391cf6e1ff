package object

import (
	"bytes"
	"debug/pe"
	"iter"
	"sort"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// DLLImport is what a file takes from one DLL.
type DLLImport struct {
	DLL        string
	Procedures []Procedure
	// Delayed imports are resolved at their first call.
	Delayed bool
}

// Procedure names a function or variable of a DLL: by Ordinal if Name is "".
type Procedure struct {
	Name    string
	Ordinal uint16
}

// String writes an ordinal as a forwarder does: #12.
func (p Procedure) String() string {
	if p.Name == "" {
		return "#" + strconv.Itoa(int(p.Ordinal))
	}
	return p.Name
}

// ParseProcedure is the reverse of String.
func ParseProcedure(text string) Procedure {
	if digits, ok := strings.CutPrefix(text, "#"); ok {
		if ordinal, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return Procedure{Ordinal: uint16(ordinal)}
		}
	}
	return Procedure{Name: text}
}

// Forwarder is an export that another DLL provides.
type Forwarder struct {
	DLL string
	Procedure
}

const (
	importDescriptorSize = 20
	delayDescriptorSize  = 32
	// A crafted file can point every descriptor at one long table, so reading
	// has a budget in bytes, of which each entry takes importCost and its name.
	importBudget = 16 << 20
	importCost   = 64
)

func (f *peReader) Imports() ([]DLLImport, error) {
	f.importsOnce.Do(func() {
		r := importReader{peReader: f, budget: importBudget}
		for at := f.directories[pe.IMAGE_DIRECTORY_ENTRY_IMPORT].address; at != 0 && r.err == nil; at += importDescriptorSize {
			names := f.number(at, 4)
			dll := f.number(at+12, 4)
			slots := f.number(at+16, 4)
			if dll == 0 || slots == 0 {
				break
			}
			if names == 0 {
				// Old linkers keep the names in the slots that the loader overwrites.
				names = slots
			}
			r.add(dll, names, false)
		}
		// The loader never reads the delayed table, so damage there ends only the list.
		f.importsErr = r.err
		delayed := f.directories[pe.IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT]
		for at := delayed.address; at != 0 && r.err == nil && f.number(at+4, 4) != 0; at += delayDescriptorSize {
			r.add(f.number(at+4, 4), f.number(at+16, 4), true)
		}
		f.imports = r.list
	})
	return f.imports, f.importsErr
}

type importReader struct {
	*peReader
	list   []DLLImport
	budget int
	err    error
}

func (r *importReader) add(dll, table uint64, delayed bool) {
	imported := DLLImport{DLL: r.name(dll), Delayed: delayed}
	for width := r.Bits / 8; r.err == nil; table += uint64(width) {
		switch entry := r.number(table, width); {
		case entry == 0:
			// Windows does not load a DLL from which nothing is taken.
			if imported.Procedures != nil {
				r.list = append(r.list, imported)
			}
			return
		case entry>>(r.Bits-1) != 0:
			r.spend(0)
			imported.Procedures = append(imported.Procedures, Procedure{Ordinal: uint16(entry)})
		default:
			const hintSize = 2
			imported.Procedures = append(imported.Procedures, Procedure{Name: r.name(entry + hintSize)})
		}
	}
}

func (r *importReader) name(address uint64) string {
	name := r.text(address)
	r.spend(len(name))
	if len(name) == 0 {
		r.err = defect(ImportTableOutside)
	}
	return string(name)
}

func (r *importReader) spend(length int) {
	if r.budget -= importCost + length; r.budget < 0 {
		r.err = defect(ImportTableTooLarge)
	}
}

// Export looks a procedure up as the loader does, by bisecting the names. The
// forwarder is nil if the file defines the procedure itself.
func (f *peReader) Export(wanted Procedure) (forwarder *Forwarder, found bool) {
	table := f.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	if table.address == 0 {
		return nil, false
	}
	field := func(offset uint64) uint64 { return f.exportWord(table.address + offset) }
	index := uint64(wanted.Ordinal) - field(16)
	if wanted.Name != "" {
		var room [256]byte
		names := field(32)
		name := append(append(room[:0], wanted.Name...), 0)
		i, found := sort.Find(int(field(24)), func(i int) int {
			other := f.exportData(f.exportWord(names + 4*uint64(i)))
			return bytes.Compare(name, other[:min(len(other), len(name))])
		})
		if !found {
			return nil, false
		}
		index = f.exportWord(field(36)+2*uint64(i)) & 0xffff
	}
	if index >= field(20) {
		return nil, false
	}
	address := f.exportWord(field(28) + 4*index)
	if address < table.address || address >= table.address+table.size {
		return nil, address != 0
	}
	return parseForwarder(string(f.text(address)))
}

// exportData is at for the export table, which is mapped whole: PyTorch looks up
// ten thousand names in one of a few megabytes.
func (f *peReader) exportData(address uint64) []byte {
	const largestMapped = 32 << 20
	table := f.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	f.exportsOnce.Do(func() {
		if offset, room := f.locate(table.address); table.size <= min(room, largestMapped) {
			f.with(func(file machine.File) { f.exports, _ = file.Range(int64(offset), int64(table.size)) })
		}
	})
	if at := address - table.address; address >= table.address && at+4 <= uint64(len(f.exports)) {
		return f.exports[at:]
	}
	return f.at(address)
}

func (f *peReader) exportWord(address uint64) uint64 {
	var word [4]byte
	copy(word[:], f.exportData(address))
	return uint64(le.Uint32(word[:]))
}

func (f *peReader) Exports(prefix string) iter.Seq[string] {
	// No table has more names than ordinals.
	const mostNames = 1 << 16
	return func(yield func(string) bool) {
		table := f.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT].address
		if table == 0 {
			return
		}
		count := int(min(f.number(table+24, 4), mostNames))
		list := f.number(table+32, 4)
		name := func(i int) string { return string(f.text(f.number(list+4*uint64(i), 4))) }
		for i := sort.Search(count, func(i int) bool { return name(i) >= prefix }); i < count; i++ {
			if !strings.HasPrefix(name(i), prefix) || !yield(name(i)) {
				return
			}
		}
	}
}

// Strings yields the constant strings that begin with prefix. As for an ELF
// file, only the start of the constant data is searched.
func (f *peReader) Strings(prefix string) iter.Seq[string] {
	return f.constants.withPrefix(f.source, prefix, func(machine.File) fileRange { return f.section(".rdata") })
}

// parseForwarder reads DLL.name or DLL.#ordinal.
func parseForwarder(text string) (*Forwarder, bool) {
	dot := strings.LastIndexByte(text, '.')
	if dot <= 0 || dot == len(text)-1 {
		return nil, false
	}
	procedure := ParseProcedure(text[dot+1:])
	if strings.HasPrefix(procedure.Name, "#") {
		return nil, false
	}
	return &Forwarder{text[:dot], procedure}, true
}
