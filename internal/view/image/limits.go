package image

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/culprit/culprit/internal/finding"
)

// The limits, which docs/images.md lists. Each is several times what the
// largest real images need.
const (
	// maxDocument bounds a manifest, an index and a configuration.
	maxDocument = 8 << 20
	maxLayers   = 500
	maxEntries  = 2_000_000
	maxPath     = 4096
	// maxNames bounds the text of all paths and link targets.
	maxNames = 256 << 20
	maxSize  = 256 << 30
	// Beyond freeSize, data may unpack to maxRatio times its packed size.
	freeSize = 1 << 30
	maxRatio = 200
	// maxWindow is the largest zstd window, as `zstd -d` has it.
	maxWindow = 128 << 20
)

// errLimit is wrapped by every refusal for size.
var errLimit = errors.New("it is past a limit")

func pastLimit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errLimit, fmt.Sprintf(format, args...))
}

func tooManyEntries() error { return pastLimit("more than %d entries", maxEntries) }
func tooManyNames() error   { return pastLimit("more than %s of file names", finding.Size(maxNames)) }

// allowance is what one image may unpack to, shared by the readers of its layers.
type allowance struct {
	packed, most          int64
	bytes, entries, names atomic.Int64
}

// newAllowance takes the packed size, or 0 if that is not known.
func newAllowance(packed int64) *allowance {
	if packed == 0 || packed > maxSize/maxRatio {
		return &allowance{packed: packed, most: maxSize}
	}
	return &allowance{packed: packed, most: min(freeSize+packed*maxRatio, maxSize)}
}

// admits reports, before they are read, whether this many more bytes would be too many.
func (a *allowance) admits(size int64) error {
	switch {
	case size <= a.most-a.bytes.Load():
		return nil
	case a.most == maxSize:
		return pastLimit("it unpacks to more than %s", finding.Size(maxSize))
	}
	return pastLimit("%s unpack to more than %s, as a decompression bomb would", finding.Size(a.packed), finding.Size(a.most))
}

func (a *allowance) take(size int64) error {
	err := a.admits(size)
	if err == nil {
		a.bytes.Add(size)
	}
	return err
}

func (a *allowance) takeEntry(name, target string) error {
	switch {
	case max(len(name), len(target)) > maxPath:
		return pastLimit("a path of more than %d bytes", maxPath)
	case a.names.Add(int64(len(name)+len(target))) > maxNames:
		return tooManyNames()
	}
	return a.takeEntries(1)
}

func (a *allowance) takeEntries(count int) error {
	if a.entries.Add(int64(count)) > maxEntries {
		return tooManyEntries()
	}
	return nil
}

// counted charges what is read to an allowance, and knows how far it has got.
type counted struct {
	io.Reader
	allowance *allowance
	position  int64
}

func (c *counted) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.position += int64(n)
	if over := c.allowance.take(int64(n)); over != nil {
		return 0, over
	}
	return n, err
}
