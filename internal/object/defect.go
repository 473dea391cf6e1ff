package object

import (
	"bytes"
	"debug/elf"
	"io/fs"
)

// Defect says why a loader does not accept a file. A nil *Defect stands for none.
type Defect struct {
	Kind DefectKind
	// Size is the length of a Truncated file, and Described what its headers need.
	Size, Described uint64
	// Arch and Bits are those of a file for the WrongProcessor. Process is the
	// architecture of the process, where the message is to name it.
	Arch, Process Arch
	Bits          int

	// text is the wording of an Unrecognised defect.
	text string
}

// DefectKind tells defects apart.
type DefectKind uint8

// The kinds of defect.
const (
	// Unrecognised is for a defect that another release of culprit recorded.
	Unrecognised DefectKind = iota

	// What stands in the place of a native file.
	Folder
	FIFO
	Socket
	Device
	Empty
	Zeros
	LFSPointer
	StaticArchive
	Script
	LinkerScript
	LinkAsText
	NotELF
	NotPE

	// A native file for another machine.
	ForWindows
	ForMacOS
	ForLinux
	WrongSystem
	WrongByteOrder
	WrongProcessor

	// A sound file that cannot be used as it was asked to be.
	ObjectFile
	NoDynamicSection
	ProgramAsLibrary
	DlopenForbidden
	NoSymbolVersions

	// Damage.
	Truncated
	BadELFHeader
	BadProgramHeaders
	MisplacedSegment
	NoLoadableSegment
	DynamicSectionOutside
	NameOutside
	NoSymbolTable
	SymbolTableOutside
	NoPEHeader
	BadPEHeader
	Unfinished
	SectionsOutOfOrder
	ImportTableOutside
	ImportTableTooLarge
)

// HasKind reports whether there is a defect, and of that kind.
func (d *Defect) HasKind(kind DefectKind) bool { return d != nil && d.Kind == kind }

// Error lets the readers return a defect as they do any other failure.
func (d *Defect) Error() string { return d.String() }

func defect(kind DefectKind) *Defect { return &Defect{Kind: kind} }

func truncated(size int64, described uint64) *Defect {
	return &Defect{Kind: Truncated, Size: uint64(size), Described: described}
}

// specialFile names what is not a regular file.
func specialFile(mode fs.FileMode) DefectKind {
	switch {
	case mode.IsDir():
		return Folder
	case mode&fs.ModeNamedPipe != 0:
		return FIFO
	case mode&fs.ModeSocket != 0:
		return Socket
	}
	return Device
}

// recognise names what people really find in the place of an ELF library.
func recognise(head []byte) (Format, DefectKind) {
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case len(head) == 0:
		return Unknown, Empty
	case starts("MZ"):
		return PE, ForWindows
	case starts("\xcf\xfa\xed\xfe"), starts("\xce\xfa\xed\xfe"), starts("\xca\xfe\xba\xbe"):
		return MachO, ForMacOS
	case starts("version https://git-lfs"):
		return Unknown, LFSPointer
	case starts("!<arch>"):
		return Unknown, StaticArchive
	case starts("#!"):
		return Unknown, Script
	case bytes.Contains(head, []byte("GROUP")), bytes.Contains(head, []byte("INPUT")):
		return Unknown, LinkerScript
	case starts("lib") && len(head) < 100:
		return Unknown, LinkAsText
	case len(bytes.Trim(head, "\x00")) == 0:
		return Unknown, Zeros
	}
	return Unknown, NotELF
}

// recogniseNotPE does the same for the place of a DLL.
func recogniseNotPE(head []byte) DefectKind {
	if bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return ForLinux
	}
	if _, kind := recognise(head); kind != NotELF {
		return kind
	}
	return NotPE
}
