package object

import (
	"fmt"
	"slices"
)

// phrases complete "The file is ...". Snapshots store a defect as its phrase, so
// ParseDefect must go on reading any that is changed here.
var phrases = [...]string{
	Folder:        "a folder",
	FIFO:          "a FIFO",
	Socket:        "a socket",
	Device:        "a device",
	Empty:         "empty",
	Zeros:         "filled with zeros",
	LFSPointer:    "a Git LFS pointer, not the file that it stands for",
	StaticArchive: "a static archive",
	Script:        "a script",
	LinkerScript:  "a linker script",
	LinkAsText:    "a symbolic link that was saved as text",
	NotELF:        "not an ELF file",
	NotPE:         "not a Windows program or DLL",

	ForWindows:     "a Windows file",
	ForMacOS:       "a macOS file",
	ForLinux:       "a Linux file",
	WrongSystem:    "built for another operating system",
	WrongByteOrder: "built for a big-endian processor",

	ObjectFile:       "an object or core file, which cannot be loaded",
	NoDynamicSection: "without a dynamic section, like a file of debugging symbols",
	ProgramAsLibrary: "a program, which cannot be loaded as a library",
	DlopenForbidden:  "marked as not to be opened with dlopen",
	NoSymbolVersions: "without any symbol versions, so the loader aborts",

	BadELFHeader:          "damaged: its ELF header is invalid",
	BadProgramHeaders:     "damaged: its program headers have the wrong size",
	MisplacedSegment:      "damaged: a segment is misplaced",
	NoLoadableSegment:     "damaged: it has no loadable segment",
	DynamicSectionOutside: "damaged: its dynamic section lies outside the file",
	NameOutside:           "damaged: a name lies outside its string table",
	NoSymbolTable:         "damaged: it has no symbol table",
	SymbolTableOutside:    "damaged: a symbol table lies outside the file",
	NoPEHeader:            "damaged: it has no PE header",
	BadPEHeader:           "damaged: its PE header is invalid",
	Unfinished:            "damaged: its linker did not finish it",
	SectionsOutOfOrder:    "damaged: its sections are out of order",
	ImportTableOutside:    "damaged: its import table points outside it",
	ImportTableTooLarge:   "damaged: its import table is larger than 16 MiB",
}

const truncatedPhrase = "truncated: %d bytes, where its headers describe %d"

// String completes "The file is ...". It is "" for no defect.
func (d *Defect) String() string {
	switch {
	case d == nil:
		return ""
	case d.Kind == Unrecognised:
		return d.text
	case d.Kind == Truncated:
		return fmt.Sprintf(truncatedPhrase, d.Size, d.Described)
	case d.Kind != WrongProcessor:
		return phrases[d.Kind]
	case d.Process != "":
		return fmt.Sprintf("built for %d-bit %s, and the process is %s", d.Bits, d.Arch, d.Process)
	case d.Bits != 64:
		return fmt.Sprintf("built for %d-bit %s", d.Bits, d.Arch)
	}
	return fmt.Sprintf("built for %s", d.Arch)
}

// ParseDefect reads the defect of a file as a snapshot stores it, which is as
// String wrote it. A text that it does not know is kept as it is.
func ParseDefect(stored string) *Defect {
	if stored == "" {
		return nil
	}
	if i := slices.Index(phrases[:], stored); i >= 0 {
		return defect(DefectKind(i))
	}
	cut := defect(Truncated)
	if _, err := fmt.Sscanf(stored, truncatedPhrase, &cut.Size, &cut.Described); err == nil && cut.String() == stored {
		return cut
	}
	return &Defect{Kind: Unrecognised, text: stored}
}
