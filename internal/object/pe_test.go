package object_test

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/petest"
)

func openPE(t testing.TB, path string, data []byte) *object.PEFile {
	t.Helper()
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	m := machine.Live()
	t.Cleanup(m.Close)
	file, err := new(object.Store).OpenPE(m, path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

var sampleImages = []object.GPUImage{{Capability: 80}, {Capability: 90, PTX: "8.4"}}

func sampleDLL(t testing.TB, x86 bool) []byte {
	path := t.TempDir() + "/libx.so"
	if err := os.WriteFile(path, elftest.File{GPUCode: [][]object.GPUImage{sampleImages}}.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return petest.File{
		X86: x86, Version: [4]uint16{9, 1, 0, 70}, Exports: []string{"own", "-", "named=a.b.f", "numbered=c.#7"},
		Imports:  []petest.Import{{DLL: "A.dll", Procedures: []string{"f", "#3"}}},
		Delayed:  []petest.Import{{DLL: "b.dll", Procedures: []string{"g"}}},
		Sections: map[string][]byte{".nv_fatb": open(t, path).Section(".nv_fatbin")},
	}.Bytes()
}

func TestReadsPE(t *testing.T) {
	for bits, arch := range map[int]object.Arch{32: "x86", 64: object.AMD64} {
		data := sampleDLL(t, bits == 32)
		file := openPE(t, t.TempDir()+"/x.dll", data)
		if file.Defect != nil || file.Arch != arch || file.Bits != bits || file.Kind != object.Library || file.Version() != "9.1.0.70" {
			t.Errorf("read %q, %s, %d bits, %s, version %s", file.Defect, file.Arch, file.Bits, file.Kind, file.Version())
		}
		imports, err := file.Imports()
		if diff := cmp.Diff([]object.DLLImport{
			{DLL: "A.dll", Procedures: []object.Procedure{{Name: "f"}, {Ordinal: 3}}},
			{DLL: "b.dll", Procedures: []object.Procedure{{Name: "g"}}, Delayed: true},
		}, imports); diff != "" || err != nil {
			t.Error(diff, err)
		}
		if diff := cmp.Diff([][]object.GPUImage{sampleImages}, slices.Collect(file.GPUCode())); diff != "" {
			t.Error(diff)
		}
		for procedure, want := range map[object.Procedure]string{
			{Name: "own"}: "own", {Ordinal: 1}: "own", {Name: "named"}: "a.b f", {Ordinal: 4}: "c #7",
			{Name: "Own"}: "", {Ordinal: 0}: "", {Ordinal: 2}: "", {Ordinal: 5}: "",
		} {
			var got string
			if forwarder, found := file.Export(procedure); forwarder != nil {
				got = forwarder.DLL + " " + forwarder.String()
			} else if found {
				got = "own"
			}
			if got != want {
				t.Errorf("export %s is %q, want %q", procedure, got, want)
			}
		}
	}
}

func TestEveryTruncatedPEHasADefect(t *testing.T) {
	data := sampleDLL(t, false)
	path := t.TempDir() + "/x.dll"
	for size := 2; size < len(data); size += 13 {
		if defect := openPE(t, path, data[:size]).Defect; !defect.HasKind(object.Truncated) {
			t.Fatalf("%d of %d bytes: defect %q", size, len(data), defect)
		}
	}
}

// TestPEImportsHaveABudget points every descriptor at one long table.
func TestPEImportsHaveABudget(t *testing.T) {
	imports := slices.Repeat([]petest.Import{{DLL: "a.dll", Procedures: []string{"#1"}}}, 1000)
	imports[0].Procedures = slices.Repeat([]string{"#1"}, 1000)
	data := petest.File{Imports: imports}.Bytes()
	parsed, err := pe.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	header, _ := parsed.OptionalHeader.(*pe.OptionalHeader64)
	table := data[header.DataDirectory[1].VirtualAddress-parsed.Sections[0].VirtualAddress+parsed.Sections[0].Offset:]
	for i := range imports {
		binary.LittleEndian.PutUint32(table[20*i:], binary.LittleEndian.Uint32(table))
	}
	if _, err := openPE(t, t.TempDir()+"/x.dll", data).Imports(); err == nil {
		t.Error("a million imports were read from a small file")
	}
}

func FuzzPE(f *testing.F) {
	f.Add(sampleDLL(f, false))
	f.Add(sampleDLL(f, true))
	f.Add(petest.APISets("api-ms-win-a-l1-1-0", "a.dll").Bytes())
	path := f.TempDir() + "/x.dll"
	f.Fuzz(func(t *testing.T, data []byte) {
		file := openPE(t, path, data)
		imports, _ := file.Imports()
		if file.Defect != nil && imports != nil {
			t.Fatalf("a file that is %s has imports", file.Defect)
		}
		for _, procedure := range []object.Procedure{{Name: "named"}, {Ordinal: 4}} {
			file.Export(procedure)
		}
		_ = file.Version()
		_ = slices.Collect(file.GPUCode())
		_ = slices.Collect(file.Exports("n"))
		_ = slices.Collect(file.Strings("n"))
		file.APISets().Host("api-ms-win-a-l1-1-0.dll", "b.dll")
		if err := file.Err(); err != nil {
			t.Fatalf("a read went outside the file: %v", err)
		}
	})
}
