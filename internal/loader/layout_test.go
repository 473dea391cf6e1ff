//go:build linux

package loader_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// layout is a random program with random libraries around it. Paths are as the
// program sees them; on disk they lie under root, which is "" without a chroot.
type layout struct {
	*rand.Rand
	t          *testing.T
	root, base string
	dirs       []string
	// trouble scales the chance of each fault, so that some layouts load far.
	trouble float64

	program string
	env     []string
	steps   []step
}

type step struct {
	verb   string
	handle int
	name   string
	mode   loader.Mode
}

const libraryCount = 6

func libraryName(i int) string { return fmt.Sprintf("lib%c.so.%d", 'a'+i, 1+i%2) }

func (l *layout) chance(p float64) bool { return l.Float64() < p }
func (l *layout) fault(p float64) bool  { return l.chance(p * l.trouble) }

func pick[T any](l *layout, options ...T) T { return options[l.IntN(len(options))] }

func (l *layout) must(err error) {
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *layout) write(path string, data []byte) {
	l.must(os.MkdirAll(filepath.Dir(l.root+path), 0o755))
	l.must(os.WriteFile(l.root+path, data, 0o755))
}

func (l *layout) link(path, target string) {
	l.must(os.MkdirAll(filepath.Dir(l.root+path), 0o755))
	l.must(os.Symlink(target, l.root+path))
}

// entry returns a search-list entry in one of the forms that people write.
func (l *layout) entry() string {
	dir := pick(l, "d0", "d1", "d2", "d3")
	if l.chance(0.6) {
		return l.base + "/" + dir
	}
	return pick(l, "$ORIGIN", "${ORIGIN}/../"+dir, "$ORIGIN/../"+dir+"//", "../"+dir, "", ".", l.base+"/absent",
		l.base+"/$LIB", l.base+"/${PLATFORM}", l.base+"/shortcut", l.base+"/shortcut/../d2",
		"$ORIGINAL", "../plain", l.base+"/plain", l.base+"/loop")
}

func (l *layout) list(separators ...string) string {
	list := l.entry()
	for range l.IntN(5) {
		list += pick(l, separators...) + l.entry()
	}
	return list
}

// consumer fills in what programs and libraries have in common.
func (l *layout) consumer(self int) elftest.File {
	f := elftest.File{Hooks: true, BindNow: l.chance(0.2), SysVHash: l.chance(0.2), NoDefaultLibs: l.fault(0.05)}
	if l.chance(0.4) {
		f.RPath = l.list(":")
	}
	if l.chance(0.35) {
		f.RunPath = l.list(":")
	}
	if l.chance(0.15) {
		f.StaticTLS = 1 + l.IntN(1500)
	}
	for _, other := range l.Perm(libraryCount) {
		name := libraryName(other)
		needed := other != self && (l.chance(0.22) && other > self || l.chance(0.04))
		if needed = needed && (self >= 0 || l.chance(0.6)); needed {
			if l.chance(0.08) {
				name = pick(l, l.dirs...) + "/" + name
			}
			f.Needed = append(f.Needed, name)
		}
		if other == self || (!needed && !l.fault(0.08)) {
			continue
		}
		imported := elftest.Import{
			Name: fmt.Sprintf("%s_%d", pick(l, "old", "new"), other), Weak: l.chance(0.15),
			How: pick(l, elftest.Call, elftest.Call, elftest.Address, elftest.Unused),
		}
		if needed && l.chance(0.5) {
			imported.Library = name
			imported.Version = pick(l, "V1", "V2")
		}
		f.Imports = append(f.Imports, imported)
		if self < 0 && needed && l.chance(0.3) {
			f.Imports = append(f.Imports, elftest.Import{Name: fmt.Sprint("data_", other), How: elftest.Copy})
		}
	}
	if l.chance(0.2) {
		f.Needed = append(f.Needed, "libc.so.6")
	}
	return f
}

func (l *layout) library(i int) elftest.File {
	f := l.consumer(i)
	f.Soname = libraryName(i)
	f.NoOpen = l.fault(0.03)
	f.ExecStack = l.fault(0.05)
	if l.chance(0.1) {
		f.Soname = pick(l, "", libraryName(l.IntN(libraryCount)))
	}
	old := fmt.Sprint("old_", i)
	recent := fmt.Sprint("new_", i)
	switch {
	case l.fault(0.35):
		f.Defines = []elftest.Define{{Name: old, Version: pick(l, "", "V1", "V1")}}
	case l.fault(0.3):
		f.Versions = []string{"V1", "V2"}
		f.Defines = []elftest.Define{
			{Name: old, Version: "V1", Hidden: l.chance(0.5)},
			{Name: recent, Version: "V2", Hidden: l.chance(0.3)},
		}
	case l.fault(0.3):
		f.Defines = []elftest.Define{{Name: old}, {Name: recent, Weak: true}}
	default:
		for _, name := range []string{old, recent} {
			f.Defines = append(f.Defines,
				elftest.Define{Name: name, Version: "V1", Hidden: true}, elftest.Define{Name: name, Version: "V2"})
		}
	}
	if !l.fault(0.2) {
		f.Defines = append(f.Defines, elftest.Define{Name: fmt.Sprint("data_", i), Variable: true})
	}
	if l.chance(0.4) {
		f.Defines = append(f.Defines, elftest.Define{Name: "shared", Unique: true})
	}
	if l.chance(0.4) {
		f.Defines = append(f.Defines, elftest.Define{Name: "common", Weak: l.chance(0.5)})
	}
	return f
}

// place puts a library, or something that is taken for one, in a folder.
func (l *layout) place(i int, dir string) {
	path := dir + "/" + libraryName(i)
	f := l.library(i)
	if _, err := os.Lstat(l.root + path); err == nil {
		return
	}
	switch {
	case l.fault(0.08):
		f.Foreign = pick(l, "arm64", "32-bit")
		l.write(path, f.Bytes())
	case l.fault(0.03):
		l.write(path, pick(l, nil, []byte(strings.Repeat("not a library\n", 9)),
			f.Bytes()[:40], elftest.File{Interpreter: testenv.Loader}.Bytes()))
	case l.fault(0.01):
		l.must(os.MkdirAll(l.root+path, 0o755))
	case l.fault(0.05):
		l.link(path, pick(l, "nowhere", libraryName(i)))
	case l.chance(0.12):
		l.link(path, pick(l, l.dirs...)+"/"+libraryName(pick(l, i, i, l.IntN(libraryCount))))
	default:
		l.write(path, f.Bytes())
	}
}

// generate writes the files and chooses the steps. The program needs driver,
// the library that carries the steps out.
func (l *layout) generate(driver string) {
	l.trouble = pick(l, 0.1, 0.4, 1)
	for _, dir := range []string{"d0", "d1", "d2", "d3", "bin", "cwd", "deep/d4"} {
		l.dirs = append(l.dirs, l.base+"/"+dir)
		l.must(os.MkdirAll(l.root+l.base+"/"+dir, 0o755))
	}
	l.link(l.base+"/shortcut", "deep/d4")
	l.link(l.base+"/loop", "loop")
	l.write(l.base+"/plain", nil)
	special := []string{
		"lib64", "lib", "lib/x86_64-linux-gnu", "x86_64", "haswell", "deep/d2",
		"d0/tls", "d1/x86_64", "d1/tls/x86_64", "d2/haswell",
		"d0/glibc-hwcaps/x86-64-v2", "d0/glibc-hwcaps/x86-64-v3", "d1/glibc-hwcaps/x86-64-v4", "d2/glibc-hwcaps/x86-64-v2",
	}
	for i := range libraryCount {
		for _, dir := range l.dirs {
			if l.chance(0.55) {
				l.place(i, dir)
			}
		}
		for _, dir := range special {
			if l.chance(0.1) {
				l.place(i, l.base+"/"+dir)
			}
		}
	}

	program := l.consumer(-1)
	program.Interpreter = testenv.Loader
	program.NoDefaultLibs = false
	program.Needed = append(program.Needed, driver)
	program.Imports = slices.Insert(program.Imports, 0, elftest.Import{Name: "test_drive"})
	if l.chance(0.2) {
		program.Defines = []elftest.Define{{Name: fmt.Sprint("new_", l.IntN(libraryCount))}}
	}
	l.program = l.base + "/bin/program"
	l.write(l.program, program.Bytes())
	if l.chance(0.3) {
		l.link(l.base+"/deep/d4/program", l.program)
		l.program = l.base + "/deep/d4/program"
	}
	if l.chance(0.9) {
		// A long tail lets most programs start, and so reach their steps.
		tail := pick(l, "", ":"+strings.Join(l.dirs, ":"), ":"+strings.Join(l.dirs, ":"))
		l.env = append(l.env, "LD_LIBRARY_PATH="+l.list(":", ":", ";")+tail)
	}
	if l.chance(0.15) {
		l.env = append(l.env, "LD_PRELOAD="+l.someLibrary()+pick(l, " ", ":")+l.someLibrary())
	}
	if l.chance(0.05) {
		l.env = append(l.env, "LD_BIND_NOW=1")
	}
	if l.chance(0.05) {
		l.env = append(l.env, "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=2048")
	}
	l.chooseSteps()
}

func (l *layout) someLibrary() string {
	return pick(l, "", "", pick(l, l.dirs...)+"/", "$ORIGIN/../d1/", "../d2/") + libraryName(l.IntN(libraryCount))
}

func (l *layout) chooseSteps() {
	opens := l.IntN(7)
	for i := range opens {
		mode := loader.Mode{Global: l.chance(0.35), Lazy: l.chance(0.4), DeepBind: l.chance(0.15)}
		l.steps = append(l.steps, step{"open", l.IntN(i + 1), l.someLibrary(), mode})
		name := pick(l, "shared", "common", fmt.Sprint(pick(l, "old_", "new_"), l.IntN(libraryCount)))
		l.steps = append(l.steps, step{verb: "find", handle: i + 1, name: name})
	}
	l.steps = append(l.steps, step{verb: "call", handle: l.IntN(opens + 1), name: "-"})
}

// configureSystem adds what only a chroot can vary: default folders, the cache
// and the system-wide preload list.
func (l *layout) configureSystem(defaultDirs []string, ldconfig func(format string)) {
	var listed []string
	format := "new"
	dirs := l.dirs
	if l.chance(0.25) {
		// ldconfig 2.36 corrupts a cache of this format that has glibc-hwcaps entries.
		format = "compat"
		dirs = l.dirs[3:]
	}
	for _, dir := range dirs {
		if l.chance(0.5) {
			listed = append(listed, dir)
		}
	}
	l.write("/etc/ld.so.conf", []byte(strings.Join(listed, "\n")+"\n"))
	if l.chance(0.9) {
		ldconfig(format)
	}
	// Files that come after the cache was built are found only by the last rule.
	for i := range libraryCount {
		if l.chance(0.4) {
			l.place(i, pick(l, defaultDirs...))
		}
	}
	if l.chance(0.15) {
		l.write("/etc/ld.so.preload", []byte("# "+libraryName(0)+"\n"+l.someLibrary()+"\n"))
	}
}
