package object

import (
	"bytes"
	"cmp"
	"debug/pe"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// peReader is the PEContents of a real file.
type peReader struct {
	PEHeader
	source
	sections    []peSection
	directories [16]directory

	mu     sync.Mutex
	blocks map[uint64][]byte
	err    error

	importsOnce sync.Once
	imports     []DLLImport
	importsErr  error

	exportsOnce sync.Once
	exports     []byte
	constants   constants
}

type peSection struct {
	name    string
	address uint64
	fileRange
}

// directory is the place of a table, by its address relative to the image.
type directory struct{ address, size uint64 }

// The constants are those of Microsoft's "PE Format".
const (
	dosHeaderSize  = 64
	coffHeaderSize = 24
	peSectionSize  = 40

	magicPE32     = 0x10b
	magicPE32Plus = 0x20b
)

// ReadPE parses a regular file anew, as a Windows one.
func ReadPE(m *machine.Machine, path string) (*PEFile, error) {
	info, err := m.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &peReader{source: source{m, m.Abs(path), info.Size}, blocks: map[uint64][]byte{}}
	err = f.readHeaders()
	if problem, ok := errors.AsType[*Defect](err); ok {
		f.Defect = problem
		f.sections = nil
		err = nil
	}
	return &PEFile{f.PEHeader, f}, err
}

func (f *peReader) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *peReader) readHeaders() error {
	file, _, err := f.machine.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	read := func(offset, length uint64) ([]byte, error) {
		if !f.holds(offset, length) {
			return nil, truncated(f.size, offset+length)
		}
		data := make([]byte, length)
		_, err := io.ReadFull(io.NewSectionReader(file, int64(offset), int64(length)), data)
		return data, err
	}
	head, err := read(0, min(headSize, uint64(f.size)))
	switch {
	case err != nil:
		return err
	case !bytes.HasPrefix(head, []byte("MZ")):
		return defect(recogniseNotPE(head))
	case len(head) < dosHeaderSize:
		return truncated(f.size, dosHeaderSize)
	}
	stub := head[dosHeaderSize:]
	f.Wine = bytes.HasPrefix(stub, []byte("Wine builtin DLL")) || bytes.HasPrefix(stub, []byte("Wine placeholder DLL"))
	at := uint64(le.Uint32(head[60:]))
	coff, err := read(at, coffHeaderSize)
	if err != nil {
		return err
	}
	if string(coff[:4]) != "PE\x00\x00" {
		return defect(NoPEHeader)
	}
	optionalSize := uint64(le.Uint16(coff[20:]))
	flags := le.Uint16(coff[22:])
	rest, err := read(at+coffHeaderSize, optionalSize+uint64(le.Uint16(coff[6:]))*peSectionSize)
	if err != nil {
		return err
	}
	f.Arch = peArchName(le.Uint16(coff[4:]))
	f.Kind = Program
	if flags&pe.IMAGE_FILE_DLL != 0 {
		f.Kind = Library
	}
	if flags&pe.IMAGE_FILE_EXECUTABLE_IMAGE == 0 {
		return defect(Unfinished)
	}
	return cmp.Or(f.readOptionalHeader(rest[:optionalSize]), f.readSections(rest[optionalSize:]))
}

func peArchName(number uint16) Arch {
	switch number {
	case pe.IMAGE_FILE_MACHINE_I386:
		return "x86"
	case pe.IMAGE_FILE_MACHINE_ARM, pe.IMAGE_FILE_MACHINE_ARMNT:
		return "arm"
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return AMD64
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return ARM64
	}
	return Arch(fmt.Sprintf("machine %#x", number))
}

func (f *peReader) readOptionalHeader(header []byte) error {
	var tableAt int
	switch {
	case len(header) >= 96 && le.Uint16(header) == magicPE32 && f.Arch != AMD64 && f.Arch != ARM64:
		f.Bits = 32
		tableAt = 96
	case len(header) >= 112 && le.Uint16(header) == magicPE32Plus:
		f.Bits = 64
		tableAt = 112
	default:
		return defect(BadPEHeader)
	}
	f.Span = int64(le.Uint32(header[56:]))
	f.Linker = version.Of(int(header[2]), int(header[3]))
	count := min(uint64(le.Uint32(header[tableAt-4:])), uint64(len(header)-tableAt)/8, uint64(len(f.directories)))
	for i := range int(count) {
		entry := header[tableAt+8*i:]
		f.directories[i] = directory{uint64(le.Uint32(entry)), uint64(le.Uint32(entry[4:]))}
	}
	return nil
}

func (f *peReader) readSections(table []byte) error {
	var end uint64
	for header := range slices.Chunk(table, peSectionSize) {
		name, _, _ := bytes.Cut(header[:8], []byte{0})
		section := peSection{
			name:      string(name),
			address:   uint64(le.Uint32(header[12:])),
			fileRange: fileRange{offset: uint64(le.Uint32(header[20:])), length: uint64(le.Uint32(header[16:]))},
		}
		if le.Uint32(header[36:])&pe.IMAGE_SCN_MEM_WRITE != 0 {
			f.Writable += int64(le.Uint32(header[8:]))
		}
		if section.offset == 0 || section.length == 0 {
			continue
		}
		if len(f.sections) > 0 && section.address <= f.sections[len(f.sections)-1].address {
			return defect(SectionsOutOfOrder)
		}
		f.sections = append(f.sections, section)
		end = max(end, section.offset+section.length)
	}
	if !f.holds(0, end) {
		return truncated(f.size, end)
	}
	return nil
}

// The tables are scattered over sections that can also hold a gigabyte of
// kernels, so they are read in blocks. Blocks overlap by more than the longest
// name that Microsoft's compiler writes, so no name or record spans two.
const (
	blockSize    = 64 << 10
	blockOverlap = 8 << 10
)

// locate returns an address's offset in the file, and how much of its section follows: none for an address outside the file.
func (f *peReader) locate(address uint64) (offset, room uint64) {
	i, _ := slices.BinarySearchFunc(f.sections, address+1, func(s peSection, next uint64) int { return cmp.Compare(s.address, next) })
	if i == 0 || address-f.sections[i-1].address >= f.sections[i-1].length {
		return 0, 0
	}
	section := f.sections[i-1]
	return section.offset + address - section.address, section.length - (address - section.address)
}

// at returns the bytes from an address on: blockOverlap of them, or fewer at
// the end of a section. It returns none for an address outside the file.
func (f *peReader) at(address uint64) []byte {
	offset, room := f.locate(address)
	if room == 0 {
		return nil
	}
	start := offset &^ (blockSize - 1)

	f.mu.Lock()
	defer f.mu.Unlock()
	block, known := f.blocks[start]
	if !known {
		file, _, err := f.machine.Open(f.path)
		if err == nil {
			defer file.Close()
			block, err = file.Range(int64(start), min(blockSize+blockOverlap, f.size-int64(start)))
		}
		f.blocks[start] = block
		f.err = cmp.Or(f.err, err)
	}
	end := offset + min(blockOverlap, room) - start
	if end > uint64(len(block)) {
		return nil
	}
	return block[offset-start : end]
}

// number reads an integer of size bytes. Outside the file it reads zero, which
// ends every table.
func (f *peReader) number(address uint64, size int) uint64 {
	var word [8]byte
	copy(word[:size], f.at(address))
	return le.Uint64(word[:])
}

// text returns the bytes of a C string, without copying them.
func (f *peReader) text(address uint64) []byte {
	text, _, _ := bytes.Cut(f.at(address), []byte{0})
	return text
}

func (f *peReader) section(name string) fileRange {
	if i := slices.IndexFunc(f.sections, func(s peSection) bool { return s.name == name }); i >= 0 {
		return f.sections[i].fileRange
	}
	return fileRange{}
}

func (f *peReader) HasGPUCode() bool { return yieldsAny(f.GPUCode()) }

func (f *peReader) GPUCode() iter.Seq[[]GPUImage] {
	// A section's name is cut to eight bytes.
	place := f.section(".nv_fatb")
	if place.length == 0 {
		return func(func([]GPUImage) bool) {}
	}
	return f.bundles(func(machine.File) fileRange { return place })
}
