package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/redact"
)

// PyTorch's symbol names alone would be megabytes. But imports that are defined
// by the same files resolve or fail together in any process, so one of them can
// stand for the rest.

// wanted is a symbol that some file refers to, or that was looked up.
type wanted struct {
	symbol
	// definers is the same for symbols that the same files define.
	definers string
	// number is its place in the snapshot, or 0 while nothing there needs it.
	number int
}

// use is one file's reference to a symbol.
type use struct {
	key symbolKey
	reference
	wanted *wanted
}

// recordSymbols fills in each file's references, and returns the symbols that they point to.
func recordSymbols(files []*watched, private *redact.Paths) (symbols []symbol) {
	imports := make([][]use, len(files))
	threadLocals := make([][]use, len(files))
	parallel.Each(len(files), func(i int) { imports[i], threadLocals[i] = files[i].references() })
	byName := map[string][]*wanted{}
	want := func(key symbolKey) *wanted {
		// A name comes in very few versions.
		known := byName[key.Name]
		if i := slices.IndexFunc(known, func(w *wanted) bool { return w.symbolKey == key }); i >= 0 {
			return known[i]
		}
		w := &wanted{symbol: symbol{symbolKey: key}}
		byName[key.Name] = append(known, w)
		return w
	}
	for i, file := range files {
		for _, uses := range [][]use{imports[i], threadLocals[i]} {
			for j := range uses {
				uses[j].wanted = want(uses[j].key)
			}
		}
		for key := range file.sought {
			want(key)
		}
	}
	findDefiners(files, byName)

	parallel.Each(len(files), func(i int) { imports[i] = files[i].representatives(imports[i]) })

	number := func(w *wanted) int {
		if w.number == 0 && w.Name != "" {
			symbols = append(symbols, w.symbol)
			w.number = len(symbols)
		}
		return w.number
	}
	store := func(u use) reference {
		u.Symbol = number(u.wanted)
		u.Library = private.Path(u.Library)
		return u.reference
	}
	for i, file := range files {
		file.tables.Imports = mapped(imports[i], store)
		file.tables.StaticTLS = mapped(threadLocals[i], store)
		for _, key := range slices.SortedFunc(maps.Keys(file.sought), func(a, b symbolKey) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version))
		}) {
			number(want(key))
		}
	}
	return symbols
}

// representatives keeps one import of each class, and those that a report may name.
func (w *watched) representatives(imports []use) []use {
	type class struct {
		definers, version string
		reference
	}
	represented := map[class]bool{}
	return slices.DeleteFunc(imports, func(u use) bool {
		c := class{u.wanted.definers, u.key.Version, u.reference}
		spare := represented[c] && !w.unresolved[u.key] && nvidia.ReleaseInSymbol(u.key.Name) == ""
		represented[c] = true
		return spare
	})
}

func (w *watched) references() (imports, threadLocals []use) {
	if w.Contents == nil {
		return nil, nil
	}
	for s := range w.Imports() {
		ref := reference{Library: s.Library, Use: uint8(w.Contents.Use(s)), Weak: s.Weak, Copied: s.Copied}
		imports = append(imports, use{key: keyOf(s), reference: ref})
	}
	for _, access := range w.StaticTLS() {
		ref := reference{Library: access.Symbol.Library, Optional: access.Optional}
		threadLocals = append(threadLocals, use{key: keyOf(&access.Symbol), reference: ref})
	}
	return imports, threadLocals
}

// findDefiners goes through each file's exports, which takes time in proportion
// to the symbols, where asking each file for each would take their square.
func findDefiners(files []*watched, byName map[string][]*wanted) {
	type definition struct {
		*wanted
		unique bool
	}
	found := make([][]definition, len(files))
	parallel.Each(len(files), func(i int) {
		contents := files[i].Contents
		if contents == nil {
			return
		}
		for name := range contents.Exports("") {
			for _, w := range byName[name] {
				d := contents.Lookup(&object.Symbol{Name: name, Version: w.Version, Hidden: w.Hidden, Newest: w.Newest})
				if d.Answer == machine.Present {
					found[i] = append(found[i], definition{w, d.Unique})
				}
			}
		}
	})
	for i, definitions := range found {
		mark := fmt.Sprint(i, " ")
		for _, d := range definitions {
			// A name is exported once for each of its versions.
			if n := len(d.In); n > 0 && d.In[n-1] == i+1 {
				continue
			}
			d.In = append(d.In, i+1)
			d.definers += mark
			if d.unique {
				d.UniqueIn = append(d.UniqueIn, i+1)
			}
		}
	}
}
