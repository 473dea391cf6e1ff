// Package object reads native files lazily: what they need, where they search,
// which symbols they define, and which GPUs they have code for.
//
// Opening a file reads its headers. Symbol tables are mapped, never copied, and
// everything else is read only when it is asked for. Every offset is checked,
// so a damaged file gives a wrong-looking answer at worst, never a panic.
package object

import (
	"iter"

	"github.com/culprit/culprit/internal/machine"
)

// File is a native file: its header facts, and a way to ask for the rest.
type File struct {
	Header
	// Contents is nil unless the header has no Defect and a known Arch.
	Contents
}

// Header holds the facts that are read when a file is opened.
type Header struct {
	Format Format
	// Defect says why no loader would accept the file, or is nil.
	Defect *Defect
	Arch   Arch
	Bits   int
	Kind   Kind
	Size   int64

	Interpreter string
	Soname      string
	// Needed lists dependencies in load order; Auxiliary ones may be absent.
	Needed, Auxiliary []string
	// RPath and RunPath are nil when absent, which differs from empty.
	RPath, RunPath *string
	// BindNow forbids lazy binding; NoDefaultLibs forbids the default folders;
	// NoOpen forbids dlopen.
	BindNow, NoDefaultLibs, NoOpen bool
	ExecStack                      bool
	// Versioned says whether the file has a symbol version table at all.
	Versioned bool

	// Span is the address space that the file takes, and Writable the part of
	// it that counts against the data limit.
	Span, Writable int64
	TLS            TLSBlock
}

// Format is a kind of native file.
type Format string

// The formats that are recognised.
const (
	Unknown Format = ""
	ELF     Format = "ELF"
	PE      Format = "Windows"
	MachO   Format = "macOS"
)

// Arch is a processor architecture. Others than these two have only a name.
type Arch string

// The architectures whose files are read in full.
const (
	AMD64 Arch = "x86-64"
	ARM64 Arch = "arm64"
)

// Kind says how a file may be used.
type Kind string

// The kinds of file.
const (
	Library Kind = "library"
	Program Kind = "program"
	// Static programs use no loader.
	Static Kind = "static program"
	Other  Kind = "object file"
)

// TLSBlock is a file's thread-local storage.
type TLSBlock struct{ Size, Align, Offset int64 }

// Contents answers questions that need more than the header. Strings may point
// into mapped memory: clone those that must outlive the Machine.
type Contents interface {
	// Imports yields the symbols that the file expects from others. The
	// pointer is valid only until the next one.
	Imports() iter.Seq[*Symbol]
	// Lookup finds the definition that the loader would accept for a symbol.
	Lookup(symbol *Symbol) Definition
	// Use says when the file needs an imported symbol.
	Use(symbol *Symbol) Use
	// Exports yields the defined names that begin with prefix, once for each version.
	Exports(prefix string) iter.Seq[string]

	NeededVersions() []NeededVersion
	DefinedVersions() []string

	// StaticTLS lists the thread-local variables that the file reaches at a
	// fixed offset. One without a name lies in the file's own block.
	StaticTLS() []TLSUse

	// Bytes returns up to n bytes of an exported variable or function.
	Bytes(name string, n int) []byte
	// Strings yields the constant strings that begin with prefix.
	Strings(prefix string) iter.Seq[string]
	// Spells tells whether any constant string of the file is or ends in a word.
	Spells(word string) machine.Answer
	// Section returns a small section by name, or nil.
	Section(name string) []byte
	// GPUCode yields each bundle of GPU code in the file.
	GPUCode() iter.Seq[[]GPUImage]
	// HasGPUCode reports whether the file is known to have any. It may be asked
	// of every library, since a snapshot that does not say leaves no open question.
	HasGPUCode() bool
}

// Symbol is a reference to be resolved.
type Symbol struct {
	Name string
	// Version is the symbol version wanted, and Library the file that had it at
	// link time. Both are "" for an unversioned reference.
	Version, Library string
	Weak             bool
	// Copied marks a program's copy of a library's variable, which the program's
	// own definition cannot satisfy.
	Copied bool
	// Newest asks for the default version, as dlsym does, not the oldest.
	Newest bool
	// Hidden marks a reference that only its exact version satisfies.
	Hidden bool

	index          uint32
	gnuHash, sysV  uint32
	hasGNU, hasSys bool
}

// Definition is the outcome of a symbol look-up in one file.
type Definition struct {
	Answer machine.Answer
	// Unique definitions are shared by the whole process, across scopes.
	Unique bool
}

// Use says when an imported symbol must be resolved.
type Use uint8

// The uses, from harmless to immediate.
const (
	Unused Use = iota
	OnCall
	OnLoad
)

// NeededVersion is a symbol version that a file requires of a dependency.
type NeededVersion struct {
	Library, Version string
	Weak             bool
}

// TLSUse is one access that takes static thread-local space. An Optional one
// takes it only while there is some to spare.
type TLSUse struct {
	Symbol   Symbol
	Optional bool
}

// Defines reports whether dlsym would find name in the file.
func (f *File) Defines(name string) bool {
	return f.Contents != nil && f.Lookup(&Symbol{Name: name, Newest: true}).Answer == machine.Present
}
