package object

import (
	"iter"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// PEFile is a file as Windows would read it. Opening one reads its headers,
// and each table is read when it is asked for.
type PEFile struct {
	PEHeader
	PEContents
}

// PEHeader holds the facts that are read when a Windows file is opened.
type PEHeader struct {
	// Defect says why Windows would refuse the file, or is nil.
	Defect *Defect
	Arch   Arch
	Bits   int
	Kind   Kind
	// Span is the address space that the file takes, and Writable the part of it
	// that counts against the commit limit.
	Span, Writable int64
	// Linker is the version of the linker that made the file, such as 14.40.
	Linker version.Version
	// Wine marks one of Wine's stand-ins for a DLL of Microsoft's.
	Wine bool
}

// PEContents answers questions that need more than the header. A file with a Defect has empty tables.
type PEContents interface {
	// Err returns the first failure to read, after which answers may be incomplete.
	Err() error
	// Imports lists the DLLs that the file needs in load order, delayed ones last.
	// The error is a *Defect if the table is damaged.
	Imports() ([]DLLImport, error)
	// Export looks a procedure up. The forwarder is nil if the file defines it itself.
	Export(wanted Procedure) (forwarder *Forwarder, found bool)
	// Exports yields the exported names that begin with prefix.
	Exports(prefix string) iter.Seq[string]
	// Strings yields the constant strings that begin with prefix.
	Strings(prefix string) iter.Seq[string]
	// Version returns the file version in the version resource, or "".
	Version() version.Version
	// APISets returns the file's schema, or nil if it has none in a known layout.
	APISets() APISets
	// GPUCode yields each bundle of GPU code in the file.
	GPUCode() iter.Seq[[]GPUImage]
	// HasGPUCode reports whether the file is known to have any. It may be asked
	// of every library, since a snapshot that does not say leaves no open question.
	HasGPUCode() bool
}

// OpenPE reads the file at path as a Windows one. An error means that it could
// not be read; one that was read and makes no sense comes back with a Defect.
func (s *Store) OpenPE(m *machine.Machine, path string) (*PEFile, error) {
	info, err := m.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode.IsRegular() {
		return &PEFile{PEHeader{Defect: defect(specialFile(info.Mode))}, new(peReader)}, nil
	}
	r := s.peFiles.Get(info.ID, func() (r opened[PEFile]) {
		supply := s.PESource
		if supply == nil {
			supply = ReadPE
		}
		r.file, r.err = supply(m, path)
		return r
	})
	if r.err != nil {
		return nil, r.err
	}
	return r.file, r.file.Err()
}
