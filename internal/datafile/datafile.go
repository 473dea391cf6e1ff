// Package datafile reads the TOML tables that are embedded in the program.
package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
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
			err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(value)
		}
		if err != nil {
			panic(fmt.Sprintf("%s: %s", name, describe(err)))
		}
	}
	return value
}

// describe prefers the decoder's long form of an error, since only that shows the line and the key.
func describe(err error) string {
	var long fmt.Stringer
	if errors.As(err, &long) {
		return err.Error() + "\n" + long.String()
	}
	return err.Error()
}

// Lazy returns a function that decodes a file on its first call, so that start-up pays for no table.
func Lazy[T any](files fs.ReadFileFS, name string) func() *T {
	return sync.OnceValue(func() *T { return Decode[T](files, name) })
}
