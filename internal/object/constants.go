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
			at := bytes.Index(data, []byte(prefix))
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
