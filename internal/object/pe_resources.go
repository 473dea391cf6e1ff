package object

import (
	"debug/pe"
	"strings"
	"unicode/utf16"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

func (f *peReader) Version() version.Version {
	const (
		typeVersion = 16
		subfolder   = 1 << 31
		// The fixed part follows three numbers and the key VS_VERSION_INFO.
		fixedAt, fixedSignature = 40, 0xfeef04bd
	)
	root := f.directories[pe.IMAGE_DIRECTORY_ENTRY_RESOURCE].address
	if root == 0 {
		return ""
	}
	// The tree has three levels: type, name and language. Any name and language will do.
	child := func(entry uint64) uint64 { return root + f.number(entry+4, 4)&^subfolder }
	named := f.number(root+12, 2)
	numbered := f.number(root+14, 2)
	for i := range numbered {
		if entry := root + 16 + 8*(named+i); f.number(entry, 4) == typeVersion {
			leaf := child(child(child(entry)+16) + 16)
			if fixed := f.number(leaf, 4) + fixedAt; f.number(fixed, 4) == fixedSignature {
				part := func(offset uint64) int { return int(f.number(fixed+offset, 2)) }
				return version.Of(part(10), part(8), part(14), part(12))
			}
			break
		}
	}
	return ""
}

// APISets is the schema in apisetschema.dll, which says which DLL serves each
// contract name, in the layout of Windows 10 and later.
type APISets []byte

func (f *peReader) APISets() (schema APISets) {
	const layout = 6
	if place := f.section(".apiset"); place.length > 0 && place.length <= maxSmallSection {
		f.with(func(file machine.File) { schema, _ = file.Range(int64(place.offset), int64(place.length)) })
	}
	if schema.number(0) != layout {
		return nil
	}
	return schema
}

// Host returns the DLL that serves a contract for an importer. It is "" for a
// contract that is listed, but that this edition of Windows does not serve.
func (s APISets) Host(contract, importer string) (host string, listed bool) {
	const entrySize, valueSize = 24, 20
	// The last number of a contract's version takes no part in the match.
	contract = contract[:max(strings.LastIndexByte(contract, '-'), 0)]
	for i := range min(s.number(12), uint64(len(s))/entrySize) {
		entry := s.number(16) + i*entrySize
		length := s.number(entry + 12)
		if length != 2*uint64(len(contract)) || !strings.EqualFold(s.text(s.number(entry+4), length), contract) {
			continue
		}
		// The first value is the default, and the rest are for single importers.
		for j := range min(s.number(entry+20), uint64(len(s))/valueSize) {
			value := s.number(entry+16) + j*valueSize
			if j == 0 || strings.EqualFold(s.text(s.number(value+4), s.number(value+8)), importer) {
				host = s.text(s.number(value+12), s.number(value+16))
			}
		}
		return host, true
	}
	return "", false
}

func (s APISets) number(offset uint64) uint64 {
	if offset+4 > uint64(len(s)) {
		return 0
	}
	return uint64(le.Uint32(s[offset:]))
}

func (s APISets) text(offset, length uint64) string {
	const longestName = 2 * 255
	if length > longestName || offset+length > uint64(len(s)) {
		return ""
	}
	units := make([]uint16, length/2)
	for i := range units {
		units[i] = le.Uint16(s[offset+2*uint64(i):])
	}
	return string(utf16.Decode(units))
}
