package logs

import (
	"bytes"
	"errors"
	"io"
)

// ErrNotText is the answer of Read to a binary file, whose strings would pass for messages.
var ErrNotText = errors.New("it is not text; unpack it if it is compressed, or run `culprit check` on a program or library")

const (
	// headSize is how much of a log is judged before any of it is read.
	headSize = 4 << 10
	// maxBinaryRun is how much may pass without text. A log can hold a stray dump,
	// and one that was truncated while it was written begins with zeros.
	maxBinaryRun = 128 << 20
)

// beginsAsBinary reports whether the head of an input rules out a log. Zeros alone do not.
func beginsAsBinary(head []byte) bool {
	first := head[:min(len(head), 512)]
	return isNoise(head) || (bytes.IndexByte(first, 0) >= 0 && bytes.ContainsAny(first, "\x01\x02\x03\x04\x05\x06\x1f"))
}

// isNoise reports whether data has control characters as compressed or random bytes have them: many, and of many kinds.
func isNoise(data []byte) bool {
	var seen [' ']bool
	count := 0
	kinds := 0
	for _, b := range data {
		if b < ' ' && (b < '\a' || b > '\r') && b != escape {
			count++
			if !seen[b] {
				seen[b] = true
				kinds++
			}
		}
	}
	return kinds >= 8 && count > len(data)/20
}

// textOnly passes a stream on until it has held no text for too long.
type textOnly struct {
	to        io.Writer
	binaryRun int
	sawText   bool
}

func (t *textOnly) Write(data []byte) (int, error) {
	zeros := len(bytes.TrimLeft(data, "\x00")) == 0
	// The end of each piece is sample enough, and keeps a long log fast.
	if zeros || isNoise(data[max(0, len(data)-1024):]) {
		t.binaryRun += len(data)
	} else {
		t.binaryRun = 0
	}
	if t.binaryRun > maxBinaryRun {
		return 0, ErrNotText
	}
	if zeros {
		return len(data), nil
	}
	t.sawText = true
	return t.to.Write(data)
}

// isAllZeros reports whether there was input, and nothing in it.
func (t *textOnly) isAllZeros() bool { return !t.sawText && t.binaryRun > 0 }
