package object_test

import (
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/elftest"
)

// concatenated is the entry's header that nvcc 13.5 wrote with --concat for
// sm_80 and sm_90a, in a bundle of its own. cuobjdump lists those two images.
const concatenated = `50ed55ba 01001000 50030000 00000000
	00010101 c8000000 88020000 00000000 86020000 40000000 01000000 00000000
	00000000 00000000 11800000 00000000 00000000 00000000 080c0000 00000000
	02000000 88000000 02000101 00000000 d8050000 00000000 00000000 00000000
	08000100 50000000 00000000 00000000 11000000 00000000 00000000 00000000
	00000000 00000000 02000101 d8050000 30060000 00000000 00000000 00000000
	08000100 5a000000 00000000 00000000 11001000 00000000 00000000 00000000
	00000000 00000000`

func concatenatedBundle(t testing.TB) []byte {
	t.Helper()
	header, err := hex.DecodeString(strings.Join(strings.Fields(concatenated), ""))
	if err != nil {
		t.Fatal(err)
	}
	const bodySize = 0x288
	return append(header, make([]byte, bodySize)...)
}

func codeIn(t *testing.T, section []byte) [][]object.GPUImage {
	t.Helper()
	path := t.TempDir() + "/libx.so"
	library := elftest.File{Sections: map[string]string{".nv_fatbin": string(section)}}
	if err := os.WriteFile(path, library.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(open(t, path).GPUCode())
}

func TestConcatenatedEntry(t *testing.T) {
	want := [][]object.GPUImage{{
		{Capability: 80, Layout: 8, Zstd: true, Concatenated: true},
		{Capability: 90, Suffix: "a", Layout: 8, Zstd: true, Concatenated: true},
	}}
	bundle := concatenatedBundle(t)
	if diff := cmp.Diff(want, codeIn(t, bundle)); diff != "" {
		t.Error(diff)
	}
	const countAt = 16 + 64
	copy(bundle[countAt:], "\xff\xff\xff\xff")
	if diff := cmp.Diff(want, codeIn(t, bundle)); diff != "" {
		t.Errorf("with a count that the header has no room for:\n%s", diff)
	}
}

func FuzzGPUCode(f *testing.F) {
	f.Add(concatenatedBundle(f))
	f.Fuzz(func(t *testing.T, section []byte) {
		const smallestHeader = 48
		if images := slices.Concat(codeIn(t, section)...); len(images) > len(section)/smallestHeader {
			t.Errorf("%d images in %d bytes", len(images), len(section))
		}
	})
}
