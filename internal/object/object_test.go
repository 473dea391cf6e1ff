package object_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

func open(t testing.TB, path string) *object.File {
	t.Helper()
	m := machine.Live()
	t.Cleanup(m.Close)
	file, err := new(object.Store).Open(m, path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// TestAgreesWithDebugELF builds real libraries in each linker style, strips
// their section headers, and compares what is read with the standard library's
// reading of the original.
func TestAgreesWithDebugELF(t *testing.T) {
	const source = `#include <stdio.h>
extern int absent(void) __attribute__((weak));
__thread int counter __attribute__((tls_model("initial-exec")));
int exported(void) { return puts("x") + absent() + counter; }`
	for name, command := range map[string][]string{
		"gnu hash": {"gcc", "-Wl,--hash-style=gnu"}, "sysv hash": {"gcc", "-Wl,--hash-style=sysv"}, "arm64": {"aarch64-linux-gnu-gcc"},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir() + "/libx.so"
			args := append(command[1:], "-xc", "-", "-shared", "-fPIC", "-Wl,-soname,libx.so.1,-rpath,/r", "-o", path)
			cmd := exec.Command(testenv.Tool(t, command[0]), args...)
			cmd.Stdin = strings.NewReader(source)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			data, _ := os.ReadFile(path)
			reference, err := elf.NewFile(bytes.NewReader(slices.Clone(data)))
			if err != nil {
				t.Fatal(err)
			}
			clear(data[40:48])
			clear(data[58:64])
			if err := os.WriteFile(path, data, 0o644); err != nil {
				t.Fatal(err)
			}
			file := open(t, path)

			var want, got []string
			symbols, _ := reference.DynamicSymbols()
			for _, s := range symbols {
				if s.Section == elf.SHN_UNDEF {
					want = append(want, s.Name+"@"+s.Version)
				} else if elf.ST_BIND(s.Info) != elf.STB_LOCAL && !file.Defines(s.Name) {
					t.Errorf("%s is not found", s.Name)
				}
			}
			for s := range file.Imports() {
				got = append(got, s.Name+"@"+s.Version)
			}
			needed, _ := reference.ImportedLibraries()
			if diff := gocmp.Diff(append(want, needed...), append(got, file.Needed...)); diff != "" {
				t.Error(diff)
			}
			if file.Soname != "libx.so.1" || *cmp.Or(file.RunPath, file.RPath) != "/r" ||
				file.Defines("puts") || len(file.StaticTLS()) != 1 {
				t.Errorf("header %+v, thread-local uses %v", file.Header, file.StaticTLS())
			}
		})
	}
}

func TestFileThatShrinksIsAnError(t *testing.T) {
	path := t.TempDir() + "/libx.so"
	big := elftest.File{}
	for i := range 2000 {
		big.Defines = append(big.Defines, elftest.Define{Name: fmt.Sprint("function", i)})
	}
	if err := big.Write(path); err != nil {
		t.Fatal(err)
	}
	file := open(t, path)
	err := machine.Guard(func() error {
		err := os.Truncate(path, 0)
		parallel.Each(4, func(int) { file.Defines("function7") })
		return err
	})
	if !errors.Is(err, machine.ErrUndetermined) {
		t.Errorf("got %v", err)
	}
}

func FuzzELF(f *testing.F) {
	for _, sysV := range []bool{false, true} {
		f.Add(elftest.File{
			Soname: "libx.so", Needed: []string{"liby.so"}, RunPath: "$ORIGIN", SysVHash: sysV, StaticTLS: 8, Strings: []string{"text"},
			Defines: []elftest.Define{{Name: "f", Version: "V1"}},
			Imports: []elftest.Import{{Name: "g", Version: "V2", Library: "liby.so"}},
			GPUCode: [][]object.GPUImage{{{Capability: 80}, {Capability: 90, PTX: "8.4"}}},
		}.Bytes())
	}
	path := f.TempDir() + "/libx.so"
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		file := open(t, path)
		if file.Contents == nil {
			return
		}
		if file.Defect != nil {
			t.Fatalf("a file that is %s has contents", file.Defect)
		}
		for symbol := range file.Imports() {
			file.Use(symbol)
			file.Lookup(symbol)
		}
		_ = file.Exports("")
		_ = file.NeededVersions()
		_ = file.StaticTLS()
		_ = file.Bytes("f", 4)
		_ = file.Section(".rodata")
		_ = slices.Collect(file.Strings("t"))
		_ = slices.Collect(file.GPUCode())
	})
}
