package machine

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"
	"syscall"
)

// ReadInto is ReadText for many files in a row, whose folders are listed anyway. It replaces what the buffer holds.
func (m *Machine) ReadInto(buffer *bytes.Buffer, name string) error {
	file, err := m.openListed(name)
	if err != nil {
		return err
	}
	defer file.Close()
	buffer.Reset()
	size, err := buffer.ReadFrom(io.NewSectionReader(file, 0, MaxTextSize+1))
	if size > MaxTextSize {
		err = undetermined(syscall.EFBIG)
	}
	return m.fail("read", name, err)
}

// openListed is Open, but takes the listing's word that a file is regular. That spares a round trip on a network mount.
func (m *Machine) openListed(name string) (File, error) {
	entries, _ := m.ReadDir(path.Dir(name)) // A file can be readable in a folder that is not.
	if at, listed := Search(entries, path.Base(name)); listed && entries[at].Type.IsRegular() {
		return m.openRegular(name)
	}
	file, _, err := m.Open(name)
	return file, err
}

// Search returns where a name stands, or would stand, in the result of ReadDir.
func Search(entries []Entry, name string) (at int, found bool) {
	return slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
}
