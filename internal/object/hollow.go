package object

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// SparseWriter can pass over bytes, which then read as zeros.
type SparseWriter interface {
	io.Writer
	Skip(length int64) error
}

// bundleStart is a bundle's magic number, version and header size.
var bundleStart = le.AppendUint16(le.AppendUint16(le.AppendUint32(nil, bundleMagic), 1), bundleHeaderSize)

// CopyHollow copies a native file without the bodies of its larger GPU images.
// They are most of a CUDA library, and this package reads only their headers.
// Bundles are told by their first bytes, since a file's list of sections comes last.
func CopyHollow(to SparseWriter, from *bufio.Reader) error {
	for {
		_, err := from.Peek(bundleHeaderSize)
		if errors.Is(err, io.EOF) {
			_, err = from.WriteTo(to)
			return err
		} else if err != nil {
			return err
		}
		window, _ := from.Peek(from.Buffered())
		at := bytes.Index(window, bundleStart)
		switch {
		case at == 0:
			err = copyBundle(to, from, le.Uint64(window[8:]))
		case at > 0:
			err = copyNext(to, from, at)
		default:
			err = copyNext(to, from, len(window)-len(bundleStart)+1)
		}
		if err != nil {
			return err
		}
	}
}

// copyBundle returns at the first thing that is not an image, and leaves that unread.
func copyBundle(to SparseWriter, from *bufio.Reader, left uint64) error {
	// A shorter body would save too few pages to pay for the seek.
	const imageVersion, shortestSkipped, longestSkipped = 0x101, 8 << 10, 1 << 30
	err := copyNext(to, from, bundleHeaderSize)
	for err == nil && left >= imageHeaderSize {
		header, _ := from.Peek(imageHeaderSize)
		if len(header) < imageHeaderSize || le.Uint16(header[2:]) != imageVersion {
			break
		}
		headerSize, size := imageSizes(header)
		if headerSize < imageHeaderSize || headerSize > pageSize || size > longestSkipped || headerSize+size > left {
			break
		}
		left -= headerSize + size
		if size < shortestSkipped {
			err = copyNext(to, from, int(headerSize+size))
		} else if err = copyNext(to, from, int(headerSize)); err == nil {
			var skipped int
			skipped, err = from.Discard(int(size))
			err = errors.Join(unlessEnd(err), to.Skip(int64(skipped)))
		}
	}
	return err
}

// copyNext copies length bytes, or as many as there are.
func copyNext(to io.Writer, from *bufio.Reader, length int) error {
	for length > 0 {
		data, ended := from.Peek(min(length, from.Size()))
		if _, err := to.Write(data); err != nil {
			return err
		}
		_, _ = from.Discard(len(data))
		if ended != nil {
			return unlessEnd(ended)
		}
		length -= len(data)
	}
	return nil
}

func unlessEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
