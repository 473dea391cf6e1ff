package elftest

import (
	"debug/elf"
	"slices"
)

// symbol is an entry of the symbol table before it is sorted and written.
type symbol struct {
	name string
	elf.Sym64
	version uint16
	// slot is the address that a relocation of the given type fills in.
	slot       uint64
	relocation elf.R_X86_64
}

// instruction appends an opcode whose operand is the distance to target.
func (m *image) instruction(target uint64, opcode ...byte) {
	m.data = append(m.data, opcode...)
	m.data = le.AppendUint32(m.data, uint32(target-uint64(len(m.data)+4)))
}

func defined(name string, binding elf.SymBind, kind elf.SymType, at uint64) symbol {
	return symbol{name: name, version: 1, Sym64: elf.Sym64{Info: elf.ST_INFO(binding, kind), Shndx: 1, Value: at, Size: 4}}
}

// putSymbolsAndCode writes everything that involves symbols, and returns the
// entry point.
func (m *image) putSymbolsAndCode() uint64 {
	imports := m.Imports
	if m.Hooks {
		imports = append(slices.Clip(imports), Import{Name: "dlopen", How: Address})
	}
	versions := m.putVersions(imports)
	// The loader keeps its lazy-binding state in the first three slots.
	table := put(m, make([]uint64, 3+len(imports)))
	m.tag(elf.DT_PLTGOT, table)

	var symbols []symbol
	var calls []uint64
	stubs := uint32(0)
	for i, imported := range imports {
		binding := elf.STB_GLOBAL + flag(imported.Weak, elf.STB_WEAK-elf.STB_GLOBAL)
		s := symbol{name: imported.Name, Sym64: elf.Sym64{Info: elf.ST_INFO(binding, elf.STT_NOTYPE)}}
		slot := table + 8*uint64(3+i)
		switch imported.How {
		case Call:
			s.relocation = elf.R_X86_64_JMP_SLOT
			le.PutUint64(m.data[slot:], uint64(len(m.data)))
			m.data = le.AppendUint32(append(m.data, 0x68), stubs) // push the relocation's number
			m.instruction(table+8, 0xff, 0x35)                    // push the module
			m.instruction(table+16, 0xff, 0x25)                   // jump to the resolver
			stubs++
			if !imported.Weak {
				calls = append(calls, slot)
			}
		case Address:
			s.relocation = elf.R_X86_64_GLOB_DAT
		case Copy:
			s = defined(imported.Name, binding, elf.STT_OBJECT, slot)
			s.relocation = elf.R_X86_64_COPY
		case Unused:
		}
		s.slot = slot
		s.version = versions[[2]string{imported.Library, imported.Version}]
		symbols = append(symbols, s)
	}

	callAll := put(m, byte(0x50)) // push, to align the stack
	for _, slot := range calls {
		m.instruction(slot, 0xff, 0x15)
	}
	m.data = append(m.data, 0x59, 0xc3) // pop, return
	entry := uint64(len(m.data))
	m.instruction(callAll, 0xe8)
	m.data = append(m.data, 0x31, 0xff, 0xb8, 231, 0, 0, 0, 0x0f, 0x05) // exit_group(0)
	if m.Hooks {
		// A call, not a jump: dlopen judges the caller by its return address.
		open := put(m, byte(0x50))
		m.instruction(symbols[len(symbols)-1].slot, 0xff, 0x15)
		m.data = append(m.data, 0x59, 0xc3)
		symbols = append(symbols,
			defined("test_open", elf.STB_GLOBAL, elf.STT_FUNC, open),
			defined("test_call", elf.STB_GLOBAL, elf.STT_FUNC, callAll))
	}
	for _, d := range m.Defines {
		symbols = append(symbols, m.putDefinition(d, versions[[2]string{"", d.Version}]))
	}
	m.putRelocations(m.putSymbols(symbols))
	return entry
}

func (m *image) putDefinition(d Define, version uint16) symbol {
	s := defined(d.Name, elf.STB_GLOBAL, elf.STT_FUNC, put(m, append(le.AppendUint32([]byte{0xb8}, d.Value), 0xc3)))
	if d.Variable || d.Unique {
		s = defined(d.Name, elf.STB_GLOBAL, elf.STT_OBJECT, put(m, d.Value))
	}
	if d.Weak {
		s.Info = elf.ST_INFO(elf.STB_WEAK, elf.ST_TYPE(s.Info))
	}
	if d.Unique {
		// Compiled code that defines a unique symbol also reaches it through the table.
		s.Info = elf.ST_INFO(elf.STB_LOOS, elf.STT_OBJECT)
		s.slot = put(m, uint64(0))
		s.relocation = elf.R_X86_64_GLOB_DAT
	}
	s.version = version | flag(d.Hidden, uint16(0x8000))
	return s
}

func (m *image) putRelocations(symbols []symbol) {
	var immediate, deferred []elf.Rela64
	for i, s := range symbols {
		entry := elf.Rela64{Off: s.slot, Info: elf.R_INFO(uint32(i), uint32(s.relocation))}
		if s.relocation == elf.R_X86_64_JMP_SLOT {
			deferred = append(deferred, entry)
		} else if s.relocation != elf.R_X86_64_NONE {
			immediate = append(immediate, entry)
		}
	}
	if m.StaticTLS > 0 {
		immediate = append(immediate, elf.Rela64{Off: put(m, uint64(0)), Info: elf.R_INFO(0, uint32(elf.R_X86_64_TPOFF64))})
	}
	if immediate != nil {
		m.tag(elf.DT_RELA, put(m, immediate))
		m.tag(elf.DT_RELASZ, uint64(24*len(immediate)))
		m.tag(elf.DT_RELAENT, 24)
	}
	if deferred != nil {
		m.tag(elf.DT_JMPREL, put(m, deferred))
		m.tag(elf.DT_PLTRELSZ, uint64(24*len(deferred)))
		m.tag(elf.DT_PLTREL, uint64(elf.DT_RELA))
	}
}
