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
		m.dynamic = boolean(m.source != nil && slices.ContainsFunc(m.source.Functions, func(def *syntax.Def) bool {
			return def.Name != "__getattr__" && changesNames(m.source.Text[def.Pos:def.End])
		}))
	}
	return m.dynamic == boolean(true)
}

func changesNames(code string) bool {
	if strings.Contains(code, "globals()") && containsAny(code, "globals()[", "globals().update", "globals().setdefault", "globals())", "= globals()") {
		return true
	}
	setsOnOthers := strings.Count(code, "setattr(") > strings.Count(code, "setattr(self")+strings.Count(code, "setattr(cls")
	return setsOnOthers || containsAny(code, "modules[__name__]", "exec(")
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

func quotes(text, word string) bool {
	return strings.Contains(text, `"`+word+`"`) || strings.Contains(text, `'`+word+`'`)
}

// changesInFunctions reports whether an indented line of a module may change one of its collections.
func (m *module) changesInFunctions(name string) bool {
	if m.source == nil {
		return false
	}
	for rest := m.source.Text; ; {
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
		if strings.HasPrefix(line, "[") && (strings.Contains(line, "] =") || strings.Contains(line, "]=") || strings.HasSuffix(start, "del ")) {
			return true
		}
	}
}

// mayBeSupplied reports whether a module that is in no folder could be imported all the same.
func (f *follower) mayBeSupplied(parent *module, name string) bool {
	top := topOf(name)
	if slices.ContainsFunc(f.hooks.installers, func(m *module) bool { return topOf(m.name) == top || quotes(m.source.Text, top) }) {
		return true
	}
	if parent == nil {
		// Those of the standard library's C modules that are private begin so, and may be in the program itself.
		return strings.HasPrefix(name, "_") || slices.ContainsFunc(f.hooks.pathChangers, func(m *module) bool { return f.mayAddFolderFor(m, name) })
	}
	_, last := splitLast(name)
	if _, named := parent.scope.names[last]; named || parent.mayAddSubmodule(last) {
		return true
	}
	for above := parent.name; above != ""; above, _ = splitLast(above) {
		if m := f.modules[above]; m != nil && (m.openPath || (m.source != nil && containsAny(m.source.Text, "meta_path", "extend_path", "declare_namespace"))) {
			return true
		}
	}
	return false
}

func (m *module) mayAddSubmodule(last string) bool {
	if m.source == nil {
		return false
	}
	code := m.source.Text
	if containsAny(code, "__path__.append", "__path__.insert", "__path__.extend") {
		return true
	}
	return strings.Contains(code, "sys.modules") && (m.folders == nil || quotes(code, last) || quotes(code, m.name+"."+last))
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
		if _, found := f.finder.find(slices.DeleteFunc(inner, func(name string) bool { return strings.Contains(path.Base(name), ".") }), name); found {
			return true
		}
	}
	return false
}

// isPatchedIn reports whether any module that was imported seems to assign what a fault misses.
func (f *follower) isPatchedIn(fault *Fault) bool {
	for _, m := range f.modules {
		if m.source == nil {
			continue
		}
		if fault.Kind == MissingName && assignsAttribute(m.source, fault) {
			return true
		}
		if fault.Kind == MissingModule && containsAny(m.source.Text, `modules["`+fault.Module+`"] =`, `modules['`+fault.Module+`'] =`) {
			return true
		}
	}
	return false
}

func assignsAttribute(source *syntax.File, fault *Fault) bool {
	if !strings.Contains(source.Text, fault.Name) {
		return false
	}
	for line := range strings.Lines(source.Text) {
		assigns := strings.Contains(line, "."+fault.Name+" = ") && !strings.Contains(line, "self."+fault.Name)
		if assigns || (strings.Contains(line, "setattr(") && quotes(line, fault.Name)) {
			return true
		}
	}
	return false
}

// mayOpenLibraries reports whether a module has code that opens libraries.
func (m *module) mayOpenLibraries() bool {
	return m.source != nil && containsAny(m.source.Text, "CDLL(", "LoadLibrary", "load_library(", "WinDLL(", "dlopen(", "add_dll_directory(")
}
