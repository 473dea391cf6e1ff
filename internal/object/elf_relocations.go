package object

import (
	"debug/elf"
	"sync"

	"github.com/culprit/culprit/internal/machine"
)

const relocationSize = 24

// Ways in which relocations use a symbol.
const (
	usedOnCall = 1 << iota
	usedOnLoad
	usedForCopy
)

// relocationTypes are the numbers that an architecture's ABI gives to the
// relocations that matter here.
type relocationTypes struct{ copy, jumpSlot, threadOffset, threadDescriptor uint32 }

var (
	amd64Relocations = relocationTypes{
		uint32(elf.R_X86_64_COPY), uint32(elf.R_X86_64_JMP_SLOT), uint32(elf.R_X86_64_TPOFF64), uint32(elf.R_X86_64_TLSDESC),
	}
	arm64Relocations = relocationTypes{
		uint32(elf.R_AARCH64_COPY), uint32(elf.R_AARCH64_JUMP_SLOT), uint32(elf.R_AARCH64_TLS_TPREL64), uint32(elf.R_AARCH64_TLSDESC),
	}
)

// relocationTables are read only when needed: large libraries have millions of
// entries, and resolving their imports by name makes most of those irrelevant.
type relocationTables struct {
	immediate, deferred fileRange
	// mayUseStaticTLS is false if the header rules it out.
	mayUseStaticTLS bool

	once sync.Once
	// uses is indexed by symbol. It stays nil if the tables cannot be read.
	uses []byte
	tls  []TLSUse
}

type fileRange struct{ offset, length uint64 }

func (r *relocationTables) locate(f *elfFile, dynamic dynamicSection) {
	find := func(address, size uint64) fileRange {
		offset, length := f.extent(address)
		return fileRange{offset, min(length, size)}
	}
	// The leading entries that DT_RELACOUNT counts name no symbol.
	size := dynamic.value(elf.DT_RELASZ)
	skipped := min(dynamic.value(elf.DT_RELACOUNT), size/relocationSize) * relocationSize
	r.immediate = find(dynamic.value(elf.DT_RELA)+skipped, size-skipped)
	r.deferred = find(dynamic.value(elf.DT_JMPREL), dynamic.value(elf.DT_PLTRELSZ))
	// GNU ld does not set the flag on arm64.
	flagged := elf.DynFlag(dynamic.value(elf.DT_FLAGS))&elf.DF_STATIC_TLS != 0
	r.mayUseStaticTLS = flagged || (f.header.Arch == ARM64 && f.header.TLS.Size > 0)
}

func (r *relocationTables) read(f *elfFile) *relocationTables {
	r.once.Do(func() {
		f.with(func(file machine.File) {
			r.uses = []byte{}
			for _, table := range []fileRange{r.immediate, r.deferred} {
				data, err := file.Range(int64(table.offset), int64(min(table.length, maxTableSize)))
				if err != nil {
					r.uses = nil
					return
				}
				r.scan(f, data, table == r.deferred)
			}
		})
	})
	return r
}

func (r *relocationTables) scan(f *elfFile, table []byte, deferred bool) {
	types := amd64Relocations
	if f.header.Arch == ARM64 {
		types = arm64Relocations
	}
	for ; len(table) >= relocationSize; table = table[relocationSize:] {
		kind := le.Uint32(table[8:])
		index := le.Uint32(table[12:])
		raw := f.symbol(index)
		if raw == nil || kind == 0 {
			continue
		}
		if missing := int(index) + 1 - len(r.uses); missing > 0 {
			r.uses = append(r.uses, make([]byte, missing)...)
		}
		switch {
		case kind == types.jumpSlot && deferred:
			r.uses[index] |= usedOnCall
		case kind == types.copy:
			r.uses[index] |= usedOnLoad | usedForCopy
		default:
			r.uses[index] |= usedOnLoad
		}
		if kind == types.threadOffset || kind == types.threadDescriptor {
			use := TLSUse{Optional: kind == types.threadDescriptor}
			if raw.visible() {
				use.Symbol = f.reference(index, raw)
			}
			r.tls = append(r.tls, use)
		}
	}
}

func (f *elfFile) Use(symbol *Symbol) Use {
	uses := f.relocations.read(f).uses
	switch {
	case uses == nil:
		return OnLoad
	case int(symbol.index) >= len(uses) || uses[symbol.index] == 0:
		return Unused
	case uses[symbol.index] == usedOnCall:
		return OnCall
	}
	return OnLoad
}

func (f *elfFile) StaticTLS() []TLSUse {
	if !f.relocations.mayUseStaticTLS {
		return nil
	}
	return f.relocations.read(f).tls
}
