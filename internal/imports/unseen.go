package imports

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/imports/syntax"
)

// Methods, decorators and most functions are not followed. The tests here search
// the text for signs that such code could supply what seems to be missing. They
// run only after a miss, so a healthy import seldom pays for them.

// mayChangeItself reports whether a module has a function, other than its __getattr__, that reaches its names as a whole.
func (m *module) mayChangeItself() bool {
	if m.dynamic == nil {
		m.dynamic = boolean(m.source != nil && m.source.has(func(text string) bool {
			_, last := splitLast(m.name)
			holdsItself := containsAny(text, "[__name__]", "get(__name__", "module(__name__", "__import__(__name__", "setattr("+last+",")
			return slices.ContainsFunc(m.source.Functions, func(def *syntax.Def) bool {
				return def.Name != "__getattr__" && changesNames(def.Text(text), holdsItself)
			})
		}))
	}
	return m.dynamic == boolean(true)
}

func changesNames(code string, holdsItself bool) bool {
	if strings.Contains(code, "globals()") &&
		containsAny(code, "globals()[", "globals().update", "globals().setdefault", "globals())", "= globals()") {
		return true
	}
	setsOnOthers := strings.Count(code, "setattr(") > strings.Count(code, "setattr(self")+strings.Count(code, "setattr(cls")
	if setsOnOthers && (holdsItself || containsAny(code, "sys.modules", "import_module(", "getmodule(", "__import__(")) {
		return true
	}
	// Prose mentions exec() without arguments.
	return strings.Contains(code, "modules[__name__]") || strings.Count(code, "exec(") > strings.Count(code, "exec()")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func hasWord(text, word string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	for from := 0; ; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at
		before := text[max(from-1, 0):from]
		after := text[from+len(word) : min(from+len(word)+1, len(text))]
		if !strings.ContainsAny(before+after, letters) {
			return true
		}
	}
}

// changesInFunctions reports whether a function of a module may change one of its collections.
func (m *module) changesInFunctions(name string) bool {
	return m.source != nil && len(m.source.Functions) > 0 && m.source.has(func(text string) bool {
		// The search of the whole text is the quicker, and nearly always decides.
		return changesIndented(text, name) &&
			slices.ContainsFunc(m.source.Functions, func(def *syntax.Def) bool { return changesIndented(def.Text(text), name) })
	})
}

func changesIndented(text, name string) bool {
	for rest := text; ; {
		before, after, found := strings.Cut(rest, name)
		if !found {
			return false
		}
		rest = after
		start := before[strings.LastIndexByte(before, '\n')+1:]
		if !strings.HasPrefix(start, " ") && !strings.HasPrefix(start, "\t") {
			continue
		}
		line, _, _ := strings.Cut(after, "\n")
		if change, isMethod := strings.CutPrefix(line, "."); isMethod && changesCollection(topOf(strings.ReplaceAll(change, "(", "."))) {
			return true
		}
		if strings.HasPrefix(line, "[") && (containsAny(line, "] =", "]=") || strings.HasSuffix(start, "del ")) {
			return true
		}
	}
}

// mayBeSupplied reports whether a module that is in no folder could be imported all the same.
func (f *follower) mayBeSupplied(parent *module, name string) bool {
	if f.isHooked(topOf(name)) {
		return true
	}
	if _, likely := f.finder.find(f.hooks.likelyFolders, name); parent == nil && (likely || f.python.HasArchives) {
		return true
	}
	if parent == nil {
		mayAddFolder := func(m *module) bool { return f.mayAddFolderFor(m, name) }
		// Those of the standard library's C modules that are private begin so, and may be in the program itself.
		return strings.HasPrefix(name, "_") || slices.ContainsFunc(f.hooks.pathChangers, mayAddFolder)
	}
	_, last := splitLast(name)
	if _, named := parent.scope.names[last]; named || parent.mayAddSubmodule(last) {
		return true
	}
	for above := parent.name; above != ""; above, _ = splitLast(above) {
		if m := f.modules[above]; m != nil && (m.openPath || m.source.mentions("meta_path", "extend_path", "declare_namespace")) {
			return true
		}
	}
	return false
}

// isHooked reports whether a finder that a package has installed seems to be for a top-level module.
func (f *follower) isHooked(top string) bool {
	return slices.ContainsFunc(f.hooks.installers, func(m *module) bool { return topOf(m.name) == top || m.source.quotes(top) })
}

// mayAddFolders reports whether a package changes its __path__, so that it may have submodules in other folders.
func (m *module) mayAddFolders() bool {
	return m.source.mentions("__path__.append", "__path__.insert", "__path__.extend")
}

func (m *module) mayAddSubmodule(last string) bool {
	if m.mayAddFolders() {
		return true
	}
	return m.source.mentions("sys.modules") && (m.folders == nil || m.source.quotes(last) || m.source.quotes(m.name+"."+last))
}

// mayAddFolderFor reports whether the unknown folder that a module put on sys.path could hold a module.
func (f *follower) mayAddFolderFor(changer *module, name string) bool {
	top := f.modules[topOf(changer.name)]
	if top == nil || top.folders == nil {
		return true
	}
	// A package adds folders of its own, for what it brings along.
	for _, folder := range top.folders {
		inner := append(f.machine.Glob(folder, "[^.]*"), folder, path.Dir(changer.file))
		inner = slices.DeleteFunc(inner, func(entry string) bool { return strings.Contains(path.Base(entry), ".") })
		if _, found := f.finder.find(inner, name); found {
			return true
		}
	}
	return false
}

// mayOpenLibraries reports whether a module has code that opens libraries.
func (m *module) mayOpenLibraries() bool {
	return m.source.mentions("CDLL(", "LoadLibrary", "load_library(", "WinDLL(", "dlopen(", "add_dll_directory(")
}
