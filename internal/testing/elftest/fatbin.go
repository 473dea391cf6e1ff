package elftest

import (
	"bytes"

	"github.com/culprit/culprit/internal/object"
)

const (
	gpuHeaderSize = 64
	zstdFlag      = uint64(0x8000)
)

// fatbin writes the headers of GPU code, with filler for the code. Each
// bundle's concatenated images come last, in one entry.
func (m *image) fatbin() (data []byte) {
	body := bytes.Repeat([]byte{'k'}, m.GPUBody)
	for _, bundle := range m.GPUCode {
		var entries []byte
		var group []object.GPUImage
		for _, code := range bundle {
			if code.Concatenated {
				group = append(group, code)
			} else {
				entries = append(append(entries, gpuHeader(code, gpuHeaderSize, len(body))...), body...)
			}
		}
		if group != nil {
			entries = append(append(entries, groupHeader(group, len(body))...), body...)
		}
		data = le.AppendUint64(encode(le.AppendUint32(data, 0xba55ed50), [2]uint16{1, 16}), uint64(len(entries)))
		data = append(data, entries...)
	}
	return data
}

func gpuHeader(code object.GPUImage, headerSize, bodySize int) []byte {
	header := make([]byte, gpuHeaderSize)
	le.PutUint16(header, 2-flag(code.PTX != "", uint16(1)))
	le.PutUint16(header[2:], 0x101)
	le.PutUint32(header[4:], uint32(headerSize))
	le.PutUint64(header[8:], uint64(bodySize))
	le.PutUint16(header[24:], uint16(max(code.PTX.Field(1), code.Layout)))
	le.PutUint16(header[26:], uint16(code.PTX.Major()))
	le.PutUint32(header[28:], uint32(code.Capability))
	suffix := flag(code.Suffix == "a", uint64(0x100000)) | flag(code.Suffix == "f", uint64(0x200000))
	le.PutUint64(header[40:], suffix|flag(code.Zstd, zstdFlag))
	return header
}

func groupHeader(group []object.GPUImage, bodySize int) []byte {
	header := gpuHeader(object.GPUImage{Zstd: group[0].Zstd}, gpuHeaderSize*(1+len(group))+8, bodySize)
	le.PutUint16(header, 0x100)
	header = le.AppendUint64(header, uint64(len(group)))
	for _, code := range group {
		code.Zstd = false
		header = append(header, gpuHeader(code, 0, 0)...)
	}
	return header
}
