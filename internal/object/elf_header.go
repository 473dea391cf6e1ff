package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"

	"github.com/culprit/culprit/internal/machine"
)

const (
	elfHeaderSize     = 64
	programHeaderSize = 56

	pageSize = 4096
	// No process has more address space than this.
	maxAddress = 1 << 57
)

var le = binary.LittleEndian

type segment struct {
	kind                                      elf.ProgType
	flags                                     elf.ProgFlag
	offset, address, fileSize, memSize, align uint64
}

// elfFile implements Contents for a 64-bit little-endian ELF file.
type elfFile struct {
	source
	header   *Header
	loads    []segment
	sections sectionTable
	symbolTables
	relocations relocationTables
}

func archName(number uint16) Arch {
	switch elf.Machine(number) {
	case elf.EM_386:
		return "x86"
	case elf.EM_MIPS:
		return "mips"
	case elf.EM_PPC, elf.EM_PPC64:
		return "powerpc"
	case elf.EM_S390:
		return "s390"
	case elf.EM_ARM:
		return "arm"
	case elf.EM_X86_64:
		return AMD64
	case elf.EM_AARCH64:
		return ARM64
	case elf.EM_CUDA:
		return "NVIDIA GPU"
	case elf.EM_AMDGPU:
		return "AMD GPU"
	case elf.EM_RISCV:
		return "riscv"
	case elf.EM_LOONGARCH:
		return "loongarch"
	}
	return Arch(fmt.Sprintf("machine %d", number))
}

// identify applies glibc's header tests in glibc's order, which decides whether
// a foreign file is passed over or ends the search.
func identify(h *Header, head []byte) error {
	if len(head) < elfHeaderSize {
		return truncated(h.Size, elfHeaderSize)
	}
	class := head[elf.EI_CLASS]
	order := elf.Data(head[elf.EI_DATA])
	osABI := elf.OSABI(head[elf.EI_OSABI])
	abiVersion := head[elf.EI_ABIVERSION]
	const newestGNU = 3
	const current = uint32(elf.EV_CURRENT)
	h.Bits = 32 * int(class)
	h.Arch = archName(le.Uint16(head[18:]))
	if order != elf.ELFDATA2LSB {
		h.Arch = archName(binary.BigEndian.Uint16(head[18:]))
	}
	switch {
	case h.Bits != 64:
		return nil
	case order != elf.ELFDATA2LSB:
		return defect(WrongByteOrder)
	case osABI != elf.ELFOSABI_NONE && osABI != elf.ELFOSABI_LINUX:
		return defect(WrongSystem)
	case uint32(head[elf.EI_VERSION]) != current, le.Uint32(head[20:]) != current,
		abiVersion > newestGNU, abiVersion > 0 && osABI != elf.ELFOSABI_LINUX,
		!bytes.Equal(head[elf.EI_PAD:elf.EI_NIDENT], make([]byte, elf.EI_NIDENT-elf.EI_PAD)):
		return defect(BadELFHeader)
	}
	return nil
}

func readELF(result *File, from source, file machine.File, head []byte) error {
	h := &result.Header
	if err := identify(h, head); err != nil || h.Bits != 64 || (h.Arch != AMD64 && h.Arch != ARM64) {
		return err
	}
	fileType := elf.Type(le.Uint16(head[16:]))
	if fileType != elf.ET_EXEC && fileType != elf.ET_DYN {
		h.Kind = Other
		return defect(ObjectFile)
	}
	f := &elfFile{source: from, header: h}
	f.sections.locate(head)
	segments, err := f.readSegments(file, head)
	if err != nil {
		return err
	}
	dynamic, err := f.applySegments(file, segments)
	if err != nil {
		return err
	}
	result.Contents = f
	h.Kind = Library
	if fileType == elf.ET_EXEC {
		h.Kind = Program
	}
	if dynamic.fileSize > 0 {
		err = f.readDynamic(file, dynamic)
	} else if h.Kind == Library || dynamic.kind != elf.PT_NULL {
		err = defect(NoDynamicSection)
	}
	if h.Kind == Program && h.Interpreter == "" {
		h.Kind = Static
	}
	return err
}

func (f *elfFile) readSegments(file machine.File, head []byte) ([]segment, error) {
	offset := le.Uint64(head[32:])
	count := uint64(le.Uint16(head[56:]))
	length := count * programHeaderSize
	if le.Uint16(head[54:]) != programHeaderSize {
		return nil, defect(BadProgramHeaders)
	}
	if !f.holds(offset, length) {
		return nil, truncated(f.size, offset+length)
	}
	table := slice(head, offset, length)
	if table == nil {
		var err error
		if table, err = file.Range(int64(offset), int64(length)); err != nil {
			return nil, err
		}
	}
	segments := make([]segment, count)
	for i := range segments {
		raw := table[i*programHeaderSize:]
		segments[i] = segment{
			kind: elf.ProgType(le.Uint32(raw)), flags: elf.ProgFlag(le.Uint32(raw[4:])),
			offset: le.Uint64(raw[8:]), address: le.Uint64(raw[16:]),
			fileSize: le.Uint64(raw[32:]), memSize: le.Uint64(raw[40:]), align: le.Uint64(raw[48:]),
		}
	}
	return segments, nil
}

// applySegments fills in what the program headers say, and returns the dynamic one.
func (f *elfFile) applySegments(file machine.File, segments []segment) (dynamic segment, err error) {
	h := f.header
	// Without a stack header, x86-64 assumes code from before such headers.
	h.ExecStack = h.Arch == AMD64
	var end uint64
	for _, s := range segments {
		switch s.kind {
		case elf.PT_LOAD:
			if (s.address-s.offset)%pageSize != 0 || max(s.address, s.memSize, s.offset, s.fileSize) > maxAddress {
				return dynamic, defect(MisplacedSegment)
			}
			if s.fileSize > 0 {
				end = max(end, s.offset+s.fileSize)
			}
			if s.flags&elf.PF_W != 0 {
				h.Writable += int64(pageUp(s.address+s.memSize) - pageDown(s.address))
			}
			f.loads = append(f.loads, s)
		case elf.PT_DYNAMIC:
			dynamic = s
		case elf.PT_INTERP:
			if f.holds(s.offset, s.fileSize) && s.fileSize <= pageSize {
				name, err := file.Range(int64(s.offset), int64(s.fileSize))
				if err != nil {
					return dynamic, err
				}
				h.Interpreter = string(bytes.TrimRight(name, "\x00"))
			}
		case elf.PT_TLS:
			align := min(max(s.align, 1), maxAddress)
			h.TLS = TLSBlock{Size: int64(min(s.memSize, maxAddress)), Align: int64(align), Offset: int64(s.address % align)}
		case elf.PT_GNU_STACK:
			h.ExecStack = s.flags&elf.PF_X != 0
		}
	}
	if len(f.loads) == 0 {
		return dynamic, defect(NoLoadableSegment)
	}
	if end > uint64(f.size) {
		return dynamic, truncated(f.size, max(end, f.sections.end()))
	}
	first := f.loads[0]
	last := f.loads[len(f.loads)-1]
	h.Span = max(int64(pageUp(last.address+last.memSize)-pageDown(first.address)), 0)
	return dynamic, nil
}

func pageDown(n uint64) uint64 { return n &^ (pageSize - 1) }
func pageUp(n uint64) uint64   { return pageDown(n + pageSize - 1) }

// extent returns where an address lies in the file, and how many bytes of its
// segment follow it. The length is 0 for an address outside every segment.
func (f *elfFile) extent(address uint64) (offset, length uint64) {
	for _, s := range f.loads {
		if address >= s.address && address-s.address < s.fileSize {
			return s.offset + address - s.address, s.fileSize - (address - s.address)
		}
	}
	return 0, 0
}

// slice returns a range of data, or nil if any of it lies outside.
func slice(data []byte, offset, length uint64) []byte {
	if offset > uint64(len(data)) || length > uint64(len(data))-offset {
		return nil
	}
	return data[offset : offset+length]
}
