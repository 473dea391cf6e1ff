package image

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// spool is a scratch file that is being written. It is made on first use.
type spool struct {
	files  *files
	file   *os.File
	input  *bufio.Reader
	output *bufio.Writer
	// size counts what was added, and written how much of that has left output.
	size, written int64
}

// add appends the next length bytes of a reader.
func (s *spool) add(from io.Reader, length int64) (extent, error) {
	added, err := s.reserve(length)
	if err == nil {
		_, err = io.CopyN(s.output, from, length)
	}
	return added, err
}

// addLayerFile spares the disk what nothing reads: a library's GPU kernels, and
// all but the beginning of any other large file, such as a model's weights.
func (s *spool) addLayerFile(from io.Reader, size int64) (extent, error) {
	const small, beginning = 64 << 10, 1 << 20
	if size <= small {
		return s.add(from, size)
	}
	if s.input == nil {
		s.input = bufio.NewReaderSize(nil, small)
	}
	s.input.Reset(from)
	magic, err := s.input.Peek(4)
	switch {
	case err != nil:
		return extent{}, err
	case string(magic) == "\x7fELF":
		added, err := s.reserve(size)
		if err == nil {
			err = object.CopyHollow(sparse{s.output, s}, s.input)
		}
		return added, err
	case size > machine.MaxTextSize:
		size = beginning
	}
	return s.add(s.input, size)
}

// reserve says where the next length bytes will lie.
func (s *spool) reserve(length int64) (extent, error) {
	if s.file == nil {
		file, err := createNameless(s.files.scratch)
		if err != nil {
			return extent{}, s.failure(err)
		}
		s.files.keep(file)
		s.file = file
		s.output = bufio.NewWriterSize(s, 256<<10)
	}
	s.size += length
	return extent{s.file, s.size - length, length}, nil
}

// Write is for output to call.
func (s *spool) Write(data []byte) (int, error) {
	n, err := s.file.WriteAt(data, s.written)
	s.written += int64(n)
	return n, s.failure(err)
}

// sparse leaves holes in a spool.
type sparse struct {
	*bufio.Writer
	spool *spool
}

func (s sparse) Skip(length int64) error {
	err := s.Flush()
	s.spool.written += length
	return err
}

// finish gives the file its whole size, since it may end in a hole.
func (s *spool) finish() error {
	if s.file == nil {
		return nil
	}
	if err := s.output.Flush(); err != nil {
		return err
	}
	return s.failure(s.file.Truncate(s.size))
}

// errScratch is wrapped by every failure to write scratch data.
var errScratch = errors.New("cannot write scratch files")

func (s *spool) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w in %s: %s; set TMPDIR to a folder with room for the unpacked image",
		errScratch, s.files.scratch, machine.Reason(err))
}
