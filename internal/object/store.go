package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
)

// Store parses each file once, however many paths and views of one machine
// lead to it. The zero value is ready to use.
type Store struct {
	// Source, if set, supplies the facts of each regular file in place of Read.
	Source func(m *machine.Machine, path string) (*File, error)
	// PESource is the same for ReadPE.
	PESource func(m *machine.Machine, path string) (*PEFile, error)

	files   parallel.Memo[machine.FileID, opened[File]]
	peFiles parallel.Memo[machine.FileID, opened[PEFile]]
}

type opened[T any] struct {
	file *T
	err  error
}

// Open reads the file at path. An error means that it could not be read; one
// that was read and makes no sense comes back with a Defect.
func (s *Store) Open(m *machine.Machine, path string) (*File, error) {
	info, err := m.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode.IsRegular() {
		return &File{Header: Header{Defect: defect(specialFile(info.Mode))}}, nil
	}
	r := s.files.Get(info.ID, func() opened[File] {
		supply := s.Source
		if supply == nil {
			supply = Read
		}
		file, err := supply(m, path)
		return opened[File]{file, err}
	})
	return r.file, r.err
}

// source can open a file again, so that no descriptor is held between questions.
type source struct {
	machine *machine.Machine
	path    string
	size    int64
}

// with calls use on the open file. The machine keeps a record of any failure.
func (s source) with(use func(machine.File)) {
	if file, _, err := s.machine.Open(s.path); err == nil {
		defer file.Close()
		use(file)
	}
}

// holds reports whether a range lies inside the file.
func (s source) holds(offset, length uint64) bool {
	return offset <= uint64(s.size) && length <= uint64(s.size)-offset
}

// headSize covers the ELF header and the usual number of program headers.
const headSize = 1024

// Read parses a regular file anew.
func Read(m *machine.Machine, path string) (*File, error) {
	file, info, err := m.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	from := source{m, m.Abs(path), info.Size}
	head := make([]byte, headSize)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	result := &File{Header: Header{Size: from.size}}
	head = head[:n]
	if !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		format, kind := recognise(head)
		result.Format = format
		result.Defect = defect(kind)
		return result, nil
	}
	result.Format = ELF
	err = readELF(result, from, file, head)
	if problem, ok := errors.AsType[*Defect](err); ok {
		result.Defect = problem
		result.Contents = nil
		err = nil
	}
	return result, err
}
