package windows_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/culprit/culprit/internal/loader/windows"
	"github.com/culprit/culprit/internal/testing/petest"
)

// layout is a set of files, and the calls of one process as the driver takes them.
type layout struct {
	files  map[string][]byte
	calls  []string
	unsafe bool
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

const dllCount = 5

// name spells a DLL's name without its extension, in any case.
func (d dice) name(i int) string { return fmt.Sprint(pick(d, "gen", "gen", "GEN", "Gen"), i) }

func (d dice) dll(i int) []byte {
	f := petest.File{X86: d.oneIn(14), Exports: []string{"open", "close", "extra"}}
	switch {
	case d.oneIn(12):
		f.Exports[2] = "-"
	case d.oneIn(4) && i+1 < dllCount:
		f.Exports[1] = "close=" + d.name(i+1) + pick(d, ".close", ".open", ".#3")
	}
	for j := range dllCount {
		imported := petest.Import{
			DLL:        d.name(j) + pick(d, ".dll", ".dll", ".DLL", ""),
			Procedures: []string{pick(d, "open", "#1"), pick(d, "close", "extra", "#2", "#3")},
		}
		switch {
		case j > i && d.oneIn(3), j < i && d.oneIn(25):
			f.Imports = append(f.Imports, imported)
		case d.oneIn(8):
			f.Delayed = append(f.Delayed, imported)
		}
	}
	if d.oneIn(4) {
		f.Imports = append(f.Imports, petest.Import{
			DLL: pick(d, "KERNEL32.dll", "api-ms-win-core-synch-l1-2-0.dll", "API-MS-WIN-CORE-SYNCH-L1-2-9.dll",
				"kernel32", "api-ms-win-none-l1-1-0.dll"),
			Procedures: []string{pick(d, "Sleep", "Sleep", "Sleep", "InitializeSRWLock", "NoSuchFunction")},
		})
	}
	if !d.oneIn(40) {
		return f.Bytes()
	}
	return pick(d, []byte(strings.Repeat("<html>", 100)), f.Bytes()[:100])
}

func randomLayout(seed uint64) layout {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	l := layout{files: map[string][]byte{}, unsafe: seed/8%4 == 3}
	free := []string{`C:\a`, `C:\b`, `C:\c d`, `C:\e`}
	var paths []string
	sparse := pick(d, 1, 2, 2, 3)
	for i := range dllCount {
		for _, dir := range append([]string{`C:\app`, `C:\windows\system32`, `C:\windows\system`, `C:\windows`}, free...) {
			if (d.oneIn(sparse) && !d.oneIn(3)) || (i == 0 && dir == free[0]) {
				path := dir + `\` + d.name(i) + ".dll"
				l.files[path] = d.dll(i)
				paths = append(paths, path)
			}
		}
	}
	call := func(verb, operand string) { l.calls = append(l.calls, verb, operand) }
	number := func(flags windows.Flags) string { return strconv.Itoa(int(flags)) }
	call("cd", pick(d, free...))
	call("path", pick(d, free...)+";"+strings.ToUpper(pick(d, free...)))
	for range d.IntN(3) {
		call("add", pick(d, free...))
	}
	if d.oneIn(5) {
		call("set", pick(d, free...))
	}
	if d.oneIn(6) {
		call("default", number(pick(d, windows.SearchDefaultDirs, windows.SearchSystem32,
			windows.SearchUserDirs|windows.SearchApplicationDir)))
	}
	for range 1 + d.IntN(3) {
		name := pick(d, paths[:(len(paths)+1)/2]...)
		flags := pick(d, 0, 0, windows.AlteredSearchPath, windows.AlteredSearchPath, 0x1100, windows.Flags(d.IntN(32)<<8))
		if d.oneIn(3) && flags != windows.AlteredSearchPath {
			// Microsoft leaves the altered path undefined for a bare name.
			name = d.name(d.IntN(dllCount)) + pick(d, ".dll", "")
			if !d.oneIn(8) {
				flags &^= windows.SearchDLLLoadDir
			}
		} else if d.oneIn(40) {
			flags |= windows.AlteredSearchPath
		}
		call("flags", number(flags))
		call("load", name)
	}
	return l
}
