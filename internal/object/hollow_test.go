package object_test

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/elftest"
)

type zeroFilled struct{ bytes.Buffer }

func (z *zeroFilled) Skip(length int64) error {
	_, err := z.Write(make([]byte, length))
	return err
}

// hollow requires that every byte is copied to its place, or is zero.
func hollow(t *testing.T, data []byte, window int) []byte {
	t.Helper()
	var copied zeroFilled
	if err := object.CopyHollow(&copied, bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(data)), window)); err != nil {
		t.Fatal(err)
	}
	if copied.Len() != len(data) {
		t.Fatalf("%d bytes became %d", len(data), copied.Len())
	}
	for at, b := range copied.Bytes() {
		if b != data[at] && b != 0 {
			t.Fatalf("byte %d changed", at)
		}
	}
	return copied.Bytes()
}

var twoBundles = [][]object.GPUImage{
	{{Capability: 80, Layout: 7}, {Capability: 90, PTX: "8.4", Zstd: true}},
	{{Capability: 90, Suffix: "a"}, {Capability: 80, Zstd: true, Concatenated: true}, {Capability: 86, Zstd: true, Concatenated: true}},
}

func TestHollowCopyKeepsWhatIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := t.TempDir() + "/libx.so"
	for range 100 {
		// The text moves the bundles across the ends of the reader's window.
		text := "version " + strings.Repeat("9", random.IntN(200))
		window := 64 + random.IntN(200)
		body := 8 * (1024 + random.IntN(500))
		whole := elftest.File{Soname: "libx.so", Strings: []string{text}, GPUCode: twoBundles, GPUBody: body}.Bytes()
		copied := hollow(t, whole, window)
		if bytes.Contains(copied, []byte("kkkk")) {
			t.Fatalf("with a window of %d, a kernel was copied", window)
		}
		if err := os.WriteFile(path, copied, 0o644); err != nil {
			t.Fatal(err)
		}
		file := open(t, path)
		if diff := gocmp.Diff(twoBundles, slices.Collect(file.GPUCode())); diff != "" || !bytes.Contains(copied, []byte(text)) {
			t.Fatalf("with a window of %d, the text or the headers were lost:\n%s", window, diff)
		}
		hollow(t, whole[:random.IntN(len(whole))], window)
	}
}

func FuzzHollow(f *testing.F) {
	f.Add(elftest.File{GPUCode: twoBundles[1:], GPUBody: 8 << 10}.Bytes(), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, window uint8) { hollow(t, data, 64+int(window)) })
}
