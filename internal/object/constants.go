package object

import (
	"bytes"
	"iter"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/machine"
)

// constants is the start of a file's constant data. Linkers put string literals
// there, and what follows can be a gigabyte of GPU kernels.
type constants struct {
	once sync.Once
	data []byte
}

// HasString reports whether a constant string of the file begins with prefix.
func (f *File) HasString(prefix string) bool {
	for range f.Strings(prefix) {
		return true
	}
	return false
}

// withPrefix yields the strings that begin with prefix. Locate finds the section, the first time.
func (c *constants) withPrefix(from source, prefix string, locate func(machine.File) fileRange) iter.Seq[string] {
	const maxSearched, maxLength = 16 << 20, 256
	return func(yield func(string) bool) {
		c.once.Do(func() {
			from.with(func(file machine.File) {
				if r := locate(file); r.length > 0 {
					c.data, _ = file.Range(int64(r.offset), int64(min(r.length, maxSearched)))
				}
			})
		})
		for data := c.data; len(data) > 0; {
			at := indexByRareByte(data, prefix)
			if at < 0 {
				return
			}
			text := cString(data[:min(at+maxLength, len(data))], uint64(at))
			data = data[min(at+len(text)+1, len(data)):]
			if !yield(strings.Clone(text)) {
				return
			}
		}
	}
}

// indexByRareByte is bytes.Index for megabytes of text. That stops wherever the first byte
// stands, so this starts from the byte that programs' texts have least often.
func indexByRareByte(data []byte, text string) int {
	const fromCommonToRare = " _etrinaoscldupm.fghbSIEATvxykNCRPLDOMFBUVwGHzWXKYjqZJQ"
	rare := 0
	for i := range len(text) {
		if strings.IndexByte(fromCommonToRare, text[i]) > strings.IndexByte(fromCommonToRare, text[rare]) {
			rare = i
		}
	}
	for from := 0; from+len(text) <= len(data); from++ {
		skipped := bytes.Index(data[from+rare:], []byte(text[rare:]))
		if skipped < 0 {
			break
		}
		from += skipped
		if bytes.HasPrefix(data[from:], []byte(text)) {
			return from
		}
	}
	return -1
}
