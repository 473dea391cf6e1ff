// Package datafile reads the TOML tables that are embedded in the program.
package datafile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// Decode reads embedded data files, each one's keys in place of the earlier
// ones'. The files are part of the program, so one that does not fit its type
// is a bug, which the tests catch.
func Decode[T any](files fs.ReadFileFS, names ...string) *T {
	value := new(T)
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err == nil {
			err = decode(string(text), value)
		}
		if err != nil {
			panic(fmt.Sprintf("%s: %s", name, describe(err)))
		}
	}
	return value
}

func decode(text string, into any) error {
	return toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
}

// describe prefers the decoder's long form of an error, since only that shows the line and the key.
func describe(err error) string {
	var long fmt.Stringer
	if errors.As(err, &long) {
		return err.Error() + "\n" + long.String()
	}
	return err.Error()
}

// Table is a data file that is decoded on first use, so that start-up pays for none.
// Declaring one runs no code, which lets the linker drop those that a program never reads.
type Table[T any] struct {
	// Text points to the variable in which the file is embedded.
	Text  *string
	once  sync.Once
	value T
}

// Get returns the content, which all callers share.
func (t *Table[T]) Get() *T {
	t.once.Do(func() {
		if err := decode(*t.Text, &t.value); err != nil {
			panic(describe(err))
		}
	})
	return &t.value
}
