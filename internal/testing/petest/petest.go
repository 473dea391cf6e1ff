// Package petest writes DLLs that a real loader accepts, so that tests need no
// compiler. They hold tables and no code.
package petest

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// File describes a DLL or a program.
type File struct {
	Program bool
	// X86 makes a 32-bit file.
	X86              bool
	Imports, Delayed []Import
	// Exports have the ordinals 1, 2 and so on. Each is NAME or NAME=DLL.TARGET;
	// "-" leaves a gap.
	Exports []string
	Version [4]uint16
	// Linker is the linker's major and minor version.
	Linker [2]byte
	// Sections are added as they are, by name.
	Sections map[string][]byte
}

// Import lists names, and ordinals such as #3, that are taken from a DLL.
type Import struct {
	DLL        string
	Procedures []string
}

const (
	page       = 0x1000
	fileAlign  = 0x200
	headerSize = 0x400
)

var le = binary.LittleEndian

// tables is the first section, as it grows.
type tables struct {
	data        []byte
	width       int
	directories [16][2]uint32
}

func (t *tables) next() uint32 { return page + uint32(len(t.data)) }

func (t *tables) put(data []byte) uint32 {
	address := t.next()
	t.data = pad(append(t.data, data...), 8)
	return address
}

func (t *tables) text(text string) uint32 { return t.put([]byte(text + "\x00")) }

func pad(data []byte, unit int) []byte { return append(data, make([]byte, -len(data)&(unit-1))...) }

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = le.AppendUint32(data, value)
	}
	return data
}

func (t *tables) thunks(procedures []string) (table []byte) {
	for _, name := range procedures {
		var entry uint64
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(name, "#")); err == nil {
			entry = 1<<(8*t.width-1) | uint64(ordinal)
		} else {
			entry = uint64(t.text("\x00\x00" + name))
		}
		table = append(table, le.AppendUint64(nil, entry)[:t.width]...)
	}
	return append(table, make([]byte, t.width)...)
}

func (t *tables) imports(list []Import, delayed bool) {
	var descriptors []byte
	directory := 1
	for _, imported := range list {
		thunks := t.thunks(imported.Procedures)
		dll := t.text(imported.DLL)
		names := t.put(thunks)
		slots := t.put(thunks)
		if delayed {
			descriptors = append(descriptors, words(1, dll, 0, slots, names, 0, 0, 0)...)
			directory = 13
		} else {
			descriptors = append(descriptors, words(names, 0, 0, dll, slots)...)
		}
	}
	if descriptors != nil {
		descriptors = append(descriptors, make([]byte, 32)...)
		t.directories[directory] = [2]uint32{t.put(descriptors), uint32(len(descriptors))}
	}
}

func (t *tables) exports(list []string) {
	body := t.put(words(0xc3))
	start := t.put(make([]byte, 40))
	addresses := make([]uint32, len(list))
	indexes := map[string]int{}
	for i, export := range list {
		if name, target, forwarded := strings.Cut(export, "="); forwarded {
			addresses[i] = t.text(target)
			indexes[name] = i
		} else if name != "-" {
			addresses[i] = body
			indexes[name] = i
		}
	}
	var names, ordinals []byte
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		names = le.AppendUint32(names, t.text(name))
		ordinals = le.AppendUint16(ordinals, uint16(indexes[name]))
	}
	header := words(0, 0, 0, t.text("made.dll"), 1, uint32(len(list)), uint32(len(indexes)),
		t.put(words(addresses...)), t.put(names), t.put(ordinals))
	copy(t.data[start-page:], header)
	t.directories[0] = [2]uint32{start, t.next() - start}
}

func (t *tables) version(v [4]uint16) {
	const subfolder = 1 << 31
	fixed := words(0xfeef04bd, 0x10000, uint32(v[0])<<16|uint32(v[1]), uint32(v[2])<<16|uint32(v[3]))
	info := t.put(slices.Concat(words(92|52<<16), []byte{0, 0}, wide("VS_VERSION_INFO\x00\x00"), fixed, make([]byte, 36)))
	folder := func(id, child uint32) []byte { return words(0, 0, 0, 1<<16, id, child) }
	tree := slices.Concat(folder(16, subfolder|24), folder(1, subfolder|48), folder(1033, 72), words(info, 92, 0, 0))
	t.directories[2] = [2]uint32{t.put(tree), uint32(len(tree))}
}

func wide(ascii string) (data []byte) {
	for _, c := range []byte(ascii) {
		data = append(data, c, 0)
	}
	return data
}

// Bytes returns the file's contents.
func (f File) Bytes() []byte {
	t := tables{width: 8}
	machine := uint32(0x8664)
	magic := uint32(0x20b)
	flags := uint32(0x2022)
	directoriesAt := 112
	if f.X86 {
		t.width = 4
		machine = 0x14c
		magic = 0x10b
		flags = 0x2102
		directoriesAt = 96
	}
	if f.Program {
		flags &^= 0x2000
	}
	t.exports(f.Exports)
	t.imports(f.Imports, false)
	t.imports(f.Delayed, true)
	if f.Version != [4]uint16{} {
		t.version(f.Version)
	}

	var sections, body []byte
	span := uint32(page)
	add := func(name string, data []byte) {
		const writableData = 0xc0000040
		data = pad(slices.Clone(data), fileAlign)
		sections = slices.Concat(sections, pad([]byte(name), 8),
			words(uint32(len(data)), span, uint32(len(data)), uint32(headerSize+len(body)), 0, 0, 0, writableData))
		body = append(body, data...)
		span = span + (uint32(len(data))+page-1)&^(page-1)
	}
	add(".data", t.data)
	for _, name := range slices.Sorted(maps.Keys(f.Sections)) {
		add(name, f.Sections[name])
	}

	const base, windows6, console, relocatable = 0x10000000, 6, 3, 0x140
	optional := make([]byte, directoriesAt)
	le.PutUint32(optional, magic)
	copy(optional[2:], f.Linker[:])
	// Wine loads a file of any architecture if it claims to have no code.
	le.PutUint32(optional[4:], fileAlign)
	le.PutUint32(optional[32-t.width:], base)
	copy(optional[32:], words(page, fileAlign, windows6, 0, windows6, 0, span, headerSize, 0, console|relocatable<<16))
	le.PutUint32(optional[directoriesAt-4:], uint32(len(t.directories)))
	for _, directory := range t.directories {
		optional = append(optional, words(directory[:]...)...)
	}
	coff := words(machine|uint32(1+len(f.Sections))<<16, 0, 0, 0, uint32(len(optional))|flags<<16)
	headers := slices.Concat([]byte("MZ"), make([]byte, 58), words(64), []byte("PE\x00\x00"), coff, optional, sections)
	return append(pad(headers, headerSize), body...)
}

// Write saves the file, and makes its folder.
func (f File) Write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, f.Bytes(), 0o755)
}

// APISets returns an apisetschema.dll in which one DLL serves one contract.
func APISets(contract, host string) File {
	const entry, value, names = 28, 52, 72
	length := uint32(2 * len(contract))
	hashed := uint32(2 * strings.LastIndexByte(contract, '-'))
	schema := slices.Concat(words(6, 0, 0, 1, entry, 0, 0), words(0, names, length, hashed, value, 1),
		words(0, 0, 0, names+length, uint32(2*len(host))), wide(contract+host))
	return File{Sections: map[string][]byte{".apiset": schema}}
}
