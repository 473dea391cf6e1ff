package imports

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/imports/syntax"
	"github.com/culprit/culprit/internal/version"
)

func (f *follower) callMethod(of value, name string, a arguments) value {
	var result value
	switch of := of.(type) {
	case text:
		result = f.textMethod(string(of), name, a)
	case *collection:
		return f.collectionMethod(of, name, a)
	case globals:
		return f.globalsMethod(of, name, a)
	case filePath:
		result = f.pathMethod(of, name, a)
	case fileFinder:
		if module, known := a.first().(text); known && name == "find_spec" {
			if found, ok := f.finder.find([]string{string(of)}, string(module)); ok && found.origin == fromExtension {
				result = specOf(found)
			}
		}
	case pattern:
		result = f.search(name, text(of), a.first())
	case *match:
		result = f.matchMethod(*of, name, a)
	}
	if result == nil {
		f.risks++
	}
	return result
}

func (f *follower) textMethod(s, name string, a arguments) value {
	if parts := contents(a.first()); parts != nil {
		words, known := texts(parts.items)
		switch {
		case known && name == "join" && parts.shape != syntax.Set && len(words)*len(s) < maxItems:
			return f.add(text(strings.Join(words, s)), text(""))
		case known && (name == "startswith" || name == "endswith"):
			return anyOf(parts.items, func(one value) value { return f.textMethod(s, name, arguments{positional: []value{one}}) })
		}
		return nil
	}
	first, hasText := a.first().(text)
	argument := string(first)
	switch plain := len(a.positional) == 0 && a.keywords == nil; {
	case plain && name == "lower":
		return text(strings.ToLower(s))
	case plain && name == "upper":
		return text(strings.ToUpper(s))
	case plain && name == "strip":
		return text(strings.TrimSpace(s))
	case plain && name == "isdigit":
		return boolean(s != "" && strings.Trim(s, "0123456789") == "")
	case !hasText || argument == "":
		return nil
	case name == "split":
		limit, known := a.get(1, "maxsplit", integer(-2)).(integer)
		if !known || limit == -1 {
			return nil
		}
		return f.textList(syntax.List, strings.SplitN(s, argument, int(limit)+1)...)
	case name == "replace" && len(a.positional) == 2:
		if with, ok := a.positional[1].(text); ok && len(s)*len(with) < maxItems {
			return text(strings.ReplaceAll(s, argument, string(with)))
		}
	case len(a.positional) > 1:
	case name == "startswith":
		return boolean(strings.HasPrefix(s, argument))
	case name == "endswith":
		return boolean(strings.HasSuffix(s, argument))
	case name == "partition":
		before, after, found := strings.Cut(s, argument)
		if !found {
			argument = ""
		}
		return f.textList(syntax.Tuple, before, argument, after)
	}
	return nil
}

func (f *follower) textList(shape syntax.Shape, words ...string) *collection {
	list := f.newCollection(shape)
	for _, word := range words {
		list.add(text(word))
	}
	return list
}

func changesCollection(method string) bool {
	switch method {
	case "append", "extend", "insert", "remove", "pop", "popitem", "clear", "add", "discard", "update", "setdefault", "sort", "reverse":
		return true
	}
	return false
}

func (f *follower) collectionMethod(c *collection, name string, a arguments) value {
	switch sure := f.sure(c.region) && c.shape != syntax.Tuple && a.keywords == nil; {
	case sure && c.shape != syntax.Dict && (name == "append" || name == "add"):
		c.add(a.first())
		return none{}
	case sure && (name == "extend" || name == "update"):
		c.extend(a.first())
		return none{}
	case changesCollection(name):
		forget(c)
		return f.callUnseen(a)
	case contents(c) == nil || c.shape != syntax.Dict:
		f.risks++
		return nil
	case name == "get":
		return f.itemOr(c, a)
	case name == "keys":
		return f.newCollection(syntax.Tuple, slices.Clone(c.items)...)
	case name == "values":
		return f.newCollection(syntax.Tuple, slices.Clone(c.entries)...)
	case name == "items":
		pairs := f.newCollection(syntax.Tuple)
		for i, key := range c.items {
			pairs.add(tuple(key, c.entries[i]))
		}
		return pairs
	}
	return nil
}

// itemOr is a mapping's get.
func (f *follower) itemOr(of value, a arguments) value {
	v, has := f.item(of, a.first())
	if has == boolean(false) {
		return a.get(1, "default", none{})
	}
	return v
}

func (f *follower) globalsMethod(names globals, name string, a arguments) value {
	more := contents(a.first())
	switch {
	case name == "update" && more != nil && more.shape == syntax.Dict && a.keywords == nil:
		for i, key := range more.items {
			f.setAttribute(names.of, key, more.entries[i])
		}
	case name == "update", name == "setdefault", name == "__setitem__":
		names.of.open = true
		// Another package's names include its __path__.
		if name == "update" {
			names.of.openPath = true
		}
	case name == "get":
		return f.itemOr(names, a)
	}
	return nil
}

func pathAttribute(p filePath, name string) value {
	switch name {
	case "parent":
		return filePath(path.Dir(string(p)))
	case "name":
		return text(path.Base(string(p)))
	case "resolve", "absolute", "joinpath", "exists", "is_file", "is_dir", "as_posix":
		return method{p, name}
	}
	return nil
}

func (f *follower) pathMethod(p filePath, name string, a arguments) value {
	switch name {
	case "joinpath":
		return toPath(f.pathFunction("join", append([]value{p}, a.positional...)))
	case "as_posix":
		return text(p)
	case "resolve":
		return toPath(f.pathFunction("realpath", []value{p}))
	case "absolute":
		return toPath(f.pathFunction("abspath", []value{p}))
	}
	return f.pathFunction(strings.ReplaceAll(name, "_", ""), []value{p})
}

func toPath(v value) value {
	if name, ok := asPath(v); ok {
		return filePath(name)
	}
	return nil
}

func releaseAttribute(r release, name string) value {
	v := version.Version(r)
	switch name {
	case "major", "minor", "micro":
		return integer(v.Field(slices.Index([]string{"major", "minor", "micro"}, name)))
	case "base_version":
		return text(v.Cut(v.Fields()))
	case "public":
		return text(v.Public())
	case "release":
		numbers := tuple()
		for i := range v.Fields() {
			numbers.add(integer(v.Field(i)))
		}
		return numbers
	}
	return nil
}

// search is re.match and its kin, for the patterns that Go reads as Python does.
func (f *follower) search(how string, expression, subject value) value {
	given, known := texts([]value{expression, subject})
	if !known || strings.ContainsAny(given[0]+given[1], "\n#") {
		return nil
	}
	switch how {
	case "match":
		given[0] = `^(?:` + given[0] + `)`
	case "fullmatch":
		given[0] = `^(?:` + given[0] + `)$`
	case "search", "findall":
	default:
		return nil
	}
	compiled := f.sources.patterns.Get(given[0], func() *regexp.Regexp {
		compiled, _ := regexp.Compile(given[0]) // What Go cannot compile stays unknown.
		return compiled
	})
	if compiled == nil {
		return nil
	}
	if how == "findall" {
		return f.findAll(compiled, given[1])
	}
	spans := compiled.FindStringSubmatchIndex(given[1])
	if spans == nil {
		return none{}
	}
	var groups match
	for span := range slices.Chunk(spans, 2) {
		if span[0] < 0 {
			groups = append(groups, none{})
		} else {
			groups = append(groups, text(given[1][span[0]:span[1]]))
		}
	}
	return &groups
}

func (f *follower) findAll(compiled *regexp.Regexp, subject string) value {
	found := f.newCollection(syntax.List)
	for _, groups := range compiled.FindAllStringSubmatch(subject, -1) {
		if len(groups) > 2 {
			found.add(f.textList(syntax.Tuple, groups[1:]...))
		} else {
			found.add(text(groups[len(groups)-1]))
		}
	}
	return found
}

func (f *follower) matchMethod(groups match, name string, a arguments) value {
	if name == "groups" && len(a.positional) == 0 {
		return tuple(groups[1:]...)
	}
	if name == "group" && len(a.positional) <= 1 {
		group, _ := tuple(groups...).item(a.get(0, "", integer(0)))
		return group
	}
	return nil
}
