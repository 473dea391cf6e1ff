package snapshot

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
)

// MaxSize bounds a snapshot after unpacking. A large environment's is about 5 MiB.
const MaxSize = 64 << 20

// maxPreamble bounds the text before a snapshot, such as a login banner or a title.
const maxPreamble = 16 << 10

// firstField begins every snapshot, whatever its format.
const firstField = `"culprit_snapshot"`

const gzipMagic = "\x1f\x8b\x08"

// ErrNotSnapshot is the error for any other kind of file.
var ErrNotSnapshot = errors.New("it is not a snapshot")

// Read reads a snapshot, which may have been unpacked and saved again as text.
func Read(in io.Reader) (*Snapshot, error) {
	s := new(Snapshot)
	err := s.read(in, func(rest *json.Decoder) error {
		if err := rest.Decode(&s.body); err != nil {
			return err
		}
		return s.body.validate()
	})
	if err != nil {
		return nil, err
	}
	s.index()
	return s, nil
}

// ReadHead reads only what tells nodes apart, and sees that the rest is there.
func ReadHead(in io.Reader) (*Head, error) {
	head := new(Head)
	return head, head.read(in, func(rest *json.Decoder) error {
		_, err := rest.Token()
		return err
	})
}

func (h *Head) read(in io.Reader, readBody func(*json.Decoder) error) error {
	text, err := unwrap(in)
	if err != nil {
		return err
	}
	// A later format may have changed any field but this one.
	start, _ := text.Peek(maxPreamble)
	_, number, _ := bytes.Cut(start, []byte(firstField))
	_, _ = fmt.Fscan(bytes.NewReader(bytes.TrimLeft(number, ": ")), &h.Format)
	if h.Format > Format {
		return fmt.Errorf("it is a snapshot in format %d, and this culprit reads up to %d; update culprit", h.Format, Format)
	}
	limited := &io.LimitedReader{R: text, N: MaxSize + 1}
	decoder := json.NewDecoder(limited)
	if err = decoder.Decode(h); err == nil {
		err = readBody(decoder)
	}
	// The checksum comes last, and a size past the limit is the plainer reason for a refusal.
	_, rest := io.Copy(io.Discard, limited)
	if limited.N == 0 {
		return fmt.Errorf("it unpacks to more than %d MiB, which no snapshot does", MaxSize>>20)
	}
	if rest != nil && !errors.Is(rest, gzip.ErrHeader) {
		err = rest
	}
	if err == nil && !h.isComplete() {
		err = errors.New("its first line is incomplete")
	}
	return damaged(err)
}

func (h *Head) isComplete() bool {
	kinds := []diagnose.Kind{diagnose.Environment, diagnose.Program, diagnose.Library, diagnose.JuliaProject}
	vantages := []machine.Vantage{machine.Itself, machine.Drive, machine.Folder}
	if h.Windows != nil && !slices.Contains(vantages, machine.Vantage(h.Windows.SeenFrom)) {
		return false
	}
	return h.Format >= 1 && path.IsAbs(h.Cwd) && slices.Contains(kinds, diagnose.Kind(h.Target.Kind))
}

// isArchiveWithSnapshot goes by the first bytes of a zip or tar file.
func isArchiveWithSnapshot(start []byte) bool {
	isArchive := bytes.HasPrefix(start, []byte("PK")) || bytes.Contains(start, []byte("\x00ustar"))
	return isArchive && bytes.Contains(start[:min(len(start), 2048)], []byte(".json.gz"))
}

// unwrap returns the text of a snapshot from its first brace.
func unwrap(in io.Reader) (*bufio.Reader, error) {
	// Some browsers compress a download once more.
	const mostPackings = 2
	for range mostPackings {
		data := bufio.NewReaderSize(in, maxPreamble)
		start, _ := data.Peek(maxPreamble)
		at := bytes.Index(start, []byte(gzipMagic))
		in = data
		if at < 0 || !isPreamble(start[:at]) {
			break
		}
		_, _ = data.Discard(at) // It has been peeked at.
		unpacked, err := gzip.NewReader(data)
		in = unpacked
		if err != nil {
			return nil, damaged(err)
		}
	}
	text := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxPreamble)
	start, err := text.Peek(maxPreamble)
	before, _, found := bytes.Cut(start, []byte(firstField))
	switch at := bytes.LastIndexByte(before, '{'); {
	case found && at >= 0 && isPreamble(before):
		_, _ = text.Discard(at) // It has been peeked at.
		return text, nil
	case bytes.HasPrefix(start, []byte("\x1f")):
		return nil, errors.New("it was compressed data, and has been rewritten as text, as PowerShell's > does; " +
			"take the snapshot again with -o FILE")
	case isArchiveWithSnapshot(start):
		return nil, errors.New("it is an archive with a snapshot in it; unpack it first")
	case err != nil && !errors.Is(err, io.EOF):
		return nil, damaged(err)
	}
	return nil, ErrNotSnapshot
}

// isPreamble accepts any text but a script, which may carry data behind it.
func isPreamble(text []byte) bool {
	return bytes.IndexByte(text, 0) < 0 && !bytes.HasPrefix(text, []byte("#!"))
}

func damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the snapshot is cut short; copy it again")
	}
	return fmt.Errorf("the snapshot is damaged (%w); copy it again, as a binary file and not through a terminal", err)
}
