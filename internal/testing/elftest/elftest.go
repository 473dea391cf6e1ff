// Package elftest writes small x86-64 ELF files that the real loader accepts,
// so that tests can make thousands of libraries without a compiler.
package elftest

import (
	"os"
	"path/filepath"

	"github.com/culprit/culprit/internal/object"
)

// File describes a library, or a program if it has an Interpreter.
//
// A program calls its imported functions in order, then exits with status 0.
type File struct {
	Interpreter    string
	Soname         string
	Needed         []string
	RPath, RunPath string
	Defines        []Define
	Imports        []Import
	// Versions are defined besides those that Defines use.
	Versions []string

	BindNow, NoDefaultLibs, NoOpen, ExecStack bool
	// SysVHash writes DT_HASH in place of DT_GNU_HASH.
	SysVHash bool
	// Foreign is "arm64" or "32-bit" for a header that claims to be that.
	Foreign string
	// Reserve is extra address space that the file takes.
	Reserve int
	// StaticTLS is the size of a thread-local block that is addressed directly.
	StaticTLS int

	// Any of these three gives the file section headers.
	Strings  []string
	GPUCode  [][]object.GPUImage
	Sections map[string]string
	// GPUBody is the length of the code behind each header of GPUCode.
	GPUBody int

	// Hooks exports two functions: test_open passes its arguments to dlopen, and
	// test_call calls each imported function.
	Hooks bool
}

// Define is an exported function that returns Value, or a variable that holds it.
type Define struct {
	Name, Version string
	// Hidden makes Version a non-default one.
	Hidden, Weak, Unique, Variable bool
	Value                          uint32
}

// Import is a symbol that the file expects from elsewhere.
type Import struct {
	Name, Version, Library string
	Weak                   bool
	How                    How
}

// How says which relocation uses an import.
type How uint8

// The ways to use an import.
const (
	Call How = iota
	Address
	Copy
	Unused
)

// Write saves the file, making its folder if need be.
func (f File) Write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, f.Bytes(), 0o755)
}
