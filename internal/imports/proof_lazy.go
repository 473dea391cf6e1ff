package imports

import (
	"path"
	"slices"
	"strings"
)

// What a lazy module tells type checkers is written by hand, and can lack names. The table
// that it really goes by may be computed, from its files or from modules that it has imported.

// tableMayList reports whether the table of a module that a lazy object has replaced could have a name.
func (f *follower) tableMayList(lazy *module, name string) bool {
	for alias, bound := range lazy.scope.names {
		if listed, isModule := bound.value.(*module); isModule && lazy.source.mentions("("+alias+")") {
			if _, has := listed.scope.names[name]; has {
				return true
			}
		}
	}
	return slices.ContainsFunc(lazy.folders, func(folder string) bool { return f.exportedBelow(folder, name, 0) })
}

// exportedBelow reports whether a file of a lazy package, or of the lazy packages in it, has a name in its __all__.
func (f *follower) exportedBelow(folder, name string, depth int) bool {
	// Links can make a cycle of folders.
	const maxDepth = 4
	exports := func(file string) (listed bool) {
		_ = f.sources.peek(f.machine, file, func(code string) { // One that cannot be read gives the table nothing either.
			_, rest, _ := strings.Cut("\n"+code, "\n__all__")
			list, _, _ := strings.Cut(rest, "]")
			listed = containsAny(list, `"`+name+`"`, `'`+name+`'`)
		})
		return listed
	}
	exportsLazily := func(inner string) bool {
		isLazy := false
		_ = f.sources.peek(f.machine, path.Join(inner, "__init__.py"), func(code string) { // Not every entry is a package.
			isLazy = strings.Contains(code, "sys.modules[__name__] =")
		})
		return isLazy && f.exportedBelow(inner, name, depth+1)
	}
	return slices.ContainsFunc(f.machine.Glob(folder, "[^._]*"), func(entry string) bool {
		if path.Ext(entry) == ".py" {
			return exports(entry)
		}
		return depth < maxDepth && path.Ext(entry) == "" && exportsLazily(entry)
	})
}
