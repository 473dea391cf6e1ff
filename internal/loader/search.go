package loader

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"syscall"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// entry is one folder of a search list, as written and as expanded.
type entry struct{ written, dir string }

// Candidate is one place where the loader looks for a library.
type Candidate struct {
	Path    string
	Source  Source
	Outcome Outcome
	// File is nil unless the path could be read.
	File *object.File
	Err  error
}

// Outcome is what the loader makes of a candidate.
type Outcome uint8

// The outcomes. Only the last two end a search.
const (
	NotThere Outcome = iota
	Denied
	// Unreachable, such as a link loop, makes the loader give up on that list.
	Unreachable
	Unknown
	OtherArchitecture
	Broken
	Loadable
)

// Verdict says in words what the loader makes of the candidate.
func (c Candidate) Verdict() string {
	switch c.Outcome {
	case NotThere:
		return "not there"
	case Denied, Unreachable, Unknown:
		return machine.Reason(c.Err)
	case OtherArchitecture:
		_, defect := whyUnfit(c.File)
		return "passed over: it is " + defect.String()
	case Broken:
		return "ends the search: it is " + c.File.Defect.String()
	case Loadable:
	}
	return "loadable"
}

// Search yields every place where the loader would look for name on behalf of
// a module, in order. The loader itself stops at the first that is Broken or
// Loadable, and does not search at all for a name that is loaded already.
func (p *Process) Search(name string, from *Module) iter.Seq[Candidate] {
	if p.Foreign != nil {
		return p.Foreign.Search(name)
	}
	return func(yield func(Candidate) bool) {
		if strings.Contains(name, "/") {
			yield(p.examine(p.expand(name, from), Source{Via: ViaPath}))
			return
		}
		if from.File.RunPath == nil {
			reachedProgram := false
			for owner := from; owner != nil; owner = owner.parent {
				if !p.searchList(name, owner.rpath, Source{Via: ViaRPath, Owner: owner}, yield) {
					return
				}
				reachedProgram = owner == p.Program
			}
			if !reachedProgram && !p.searchList(name, p.Program.rpath, Source{Via: ViaRPath, Owner: p.Program}, yield) {
				return
			}
		}
		if !p.searchList(name, p.libraryPath, Source{Via: ViaLibraryPath, Setting: "LD_LIBRARY_PATH"}, yield) ||
			!p.searchList(name, from.runpath, Source{Via: ViaRunPath, Owner: from}, yield) {
			return
		}
		cached := p.Runtime.cache().find(p.Runtime, name)
		inDefault := slices.ContainsFunc(p.Runtime.DefaultDirs, func(dir string) bool { return machine.Within(dir, cached) })
		if cached != "" && (!inDefault || !from.File.NoDefaultLibs) &&
			!yield(p.examine(cached, Source{Via: ViaCache, Setting: p.Runtime.CachePath})) {
			return
		}
		if !from.File.NoDefaultLibs {
			p.searchList(name, p.defaultDirs, Source{Via: ViaDefault}, yield)
		}
	}
}

// searchList follows open_path in glibc's elf/dl-load.c. It returns false once
// yield has.
func (p *Process) searchList(name string, list []entry, source Source, yield func(Candidate) bool) bool {
	for _, e := range list {
		source.Entry = e.written
		folder := p.folders.Get(e.dir, func() folder { return p.examineFolder(e.dir) })
		last := Candidate{Path: machine.Join(e.dir, name), Source: source, Outcome: folder.outcome, Err: folder.err}
		for _, dir := range folder.variants {
			last = p.examine(machine.Join(dir, name), source)
			if dir != e.dir && last.Outcome != NotThere && !yield(last) {
				return false
			}
		}
		if !yield(last) {
			return false
		}
		// Until 2.39, a relative entry that names a file ended the list too.
		notFolder := folder.variants != nil && errors.Is(last.Err, syscall.ENOTDIR) && !p.Runtime.Since("2.39")
		if notFolder || (last.Outcome == Unreachable && folder.variants != nil) {
			break
		}
	}
	return true
}

// folder is what is known about a search folder. It has no variants if the
// loader would not look inside.
type folder struct {
	variants []string
	outcome  Outcome
	err      error
}

func (p *Process) examineFolder(dir string) folder {
	// The loader never rules out a relative folder: the process may move.
	if info, err := p.Machine.Stat(dir); strings.HasPrefix(dir, "/") && (err != nil || !info.Mode.IsDir()) {
		return folder{outcome: outcomeOf(err), err: err}
	}
	return folder{variants: p.Runtime.variants(p.Machine, dir)}
}

func outcomeOf(err error) Outcome {
	switch {
	case err == nil, machine.IsAbsent(err):
		return NotThere
	case errors.Is(err, machine.ErrUndetermined):
		return Unknown
	case errors.Is(err, syscall.EACCES):
		return Denied
	}
	return Unreachable
}

func (p *Process) examine(path string, source Source) Candidate {
	c := Candidate{Path: path, Source: source}
	c.File, c.Err = p.cache.Open(p.Machine, path)
	switch {
	case c.Err != nil:
		c.Outcome = outcomeOf(c.Err)
	case c.File.Defect == nil && (c.File.Bits != 64 || c.File.Arch != p.Runtime.Arch):
		c.Outcome = OtherArchitecture
	case c.File.Defect != nil && c.File.Kind != "" && c.File.Arch != p.Runtime.Arch:
		// The loader would have turned away before it came to the damage.
		c.Outcome = OtherArchitecture
	case c.File.Defect != nil:
		c.Outcome = Broken
	default:
		c.Outcome = Loadable
	}
	return c
}

// parseList splits a search list. An empty entry is the working folder, but an
// empty list has no entries.
func (p *Process) parseList(list, separators string, owner *Module) []entry {
	var entries []entry
	seen := map[string]bool{}
	for more := list != ""; more; {
		written := list
		end := strings.IndexAny(list, separators)
		if more = end >= 0; more {
			written = list[:end]
			list = list[end+1:]
		}
		dir := p.expand(written, owner)
		for len(dir) > 1 && dir[len(dir)-1] == '/' {
			dir = dir[:len(dir)-1]
		}
		if !seen[dir] {
			seen[dir] = true
			entries = append(entries, entry{written, dir})
		}
	}
	return entries
}

// expand replaces $ORIGIN, $LIB and $PLATFORM, with or without braces.
func (p *Process) expand(text string, owner *Module) string {
	if !strings.Contains(text, "$") {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, rest := cutToken(after)
		text = rest
		switch name {
		case "ORIGIN":
			out.WriteString(owner.origin)
		case "LIB":
			out.WriteString(p.Runtime.lib)
		case "PLATFORM":
			out.WriteString(p.Runtime.platform())
		default:
			out.WriteByte('$')
			text = after
		}
	}
}

func cutToken(text string) (name, rest string) {
	if inner, ok := strings.CutPrefix(text, "{"); ok {
		if name, rest, ok = strings.Cut(inner, "}"); ok {
			return name, rest
		}
	}
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || (r >= '0' && r <= '9') || (r >= 'A' && r <= 'Z') || (r >= 'a' && r <= 'z')
	})
	return text[:len(text)-len(rest)], rest
}
