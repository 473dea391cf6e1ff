package imports

import (
	"cmp"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/culprit/culprit/internal/imports/syntax"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
)

// sources holds scanned files, for any number of requests. The zero value is ready to use.
type sources struct {
	files     parallel.Memo[string, scanned]
	functions parallel.Memo[*syntax.Def, *syntax.Function]
	patterns  parallel.Memo[string, *regexp.Regexp]
	// buffers are read into again and again, since fresh memory costs more than the scan.
	buffers sync.Pool
	// earlier, if set, has the files as another view shows them. Those that are the same in both are scanned once.
	earlier     *sources
	earlierView *machine.Machine
}

// source is a scanned file, or line of code.
type source struct {
	*syntax.File
	// peek lends its text, which is read again, since few are needed twice. It is "" if the file has gone.
	peek func(use func(text string))
}

// has reports whether the text passes a test.
func (s *source) has(test func(text string) bool) (passes bool) {
	s.peek(func(text string) { passes = test(text) })
	return passes
}

func (s *source) mentions(parts ...string) bool {
	return s != nil && s.has(func(text string) bool { return containsAny(text, parts...) })
}

func (s *source) quotes(word string) bool { return s.mentions(`"`+word+`"`, `'`+word+`'`) }

func (s *source) hasWord(word string) bool {
	return s.has(func(text string) bool { return hasWord(text, word) })
}

type scanned struct {
	source *source
	err    error
}

func (s *sources) scan(m *machine.Machine, name string) (*source, error) {
	if s.earlier != nil && isSameInBoth(m, s.earlierView, name) {
		return s.earlier.scan(s.earlierView, name)
	}
	result := s.files.Get(name, func() (result scanned) {
		again := func(use func(text string)) { _ = s.peek(m, name, use) }
		var file *syntax.File
		unread := s.peek(m, name, func(text string) { file, result.err = syntax.Scan(text) })
		return scanned{source: &source{File: file, peek: again}, err: cmp.Or(unread, result.err)}
	})
	return result.source, result.err
}

func isSameInBoth(a, b *machine.Machine, name string) bool {
	inA, errA := a.Stat(name)
	inB, errB := b.Stat(name)
	return errA == nil && errB == nil && inA == inB
}

// peek lends a file's text to a function, which must keep none of it.
func (s *sources) peek(m *machine.Machine, name string, use func(text string)) error {
	b, _ := s.buffers.Get().(*buffer)
	if b == nil {
		b = new(buffer)
	}
	defer s.buffers.Put(b)
	// The functions of one file are often called one after another.
	if b.holds != name {
		b.holds = ""
		data, err := m.ReadInto(&b.data, name)
		if err != nil {
			return err
		}
		b.text = syntax.Normalize(machine.WithoutBOM(unsafe.String(unsafe.SliceData(data), len(data))))
		b.holds = name
	}
	use(b.text)
	return nil
}

// buffer has the text of the file that it holds.
type buffer struct {
	data        []byte
	holds, text string
}

// function returns nil for a body that cannot be read.
func (s *sources) function(fn *function) *syntax.Function {
	return s.functions.Get(fn.def, func() (body *syntax.Function) {
		fn.file.peek(func(text string) { body, _ = fn.def.Read(text) })
		return body
	})
}

// readAhead scans, on the other processors, the files that the ones being
// followed import outright. Following is sequential, and scanning is most of the work.
type readAhead struct {
	sources *sources
	finder  *finder
	path    []string

	mu      sync.Mutex
	wake    *sync.Cond
	pending []location
	seen    map[string]bool
	stopped bool
	workers sync.WaitGroup
}

func startReadAhead(scanned *sources, finder *finder, path []string) *readAhead {
	const maxWorkers = 4
	r := &readAhead{sources: scanned, finder: finder, path: path, seen: map[string]bool{}}
	r.wake = sync.NewCond(&r.mu)
	for range min(runtime.GOMAXPROCS(0)-1, maxWorkers) {
		r.workers.Go(r.work)
	}
	return r
}

func (r *readAhead) stop() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	r.wake.Broadcast()
	r.workers.Wait()
}

// add queues modules, so that the first is scanned next.
func (r *readAhead) add(found ...location) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, one := range slices.Backward(found) {
		if one.origin == fromSource && !r.seen[one.file] {
			r.seen[one.file] = true
			r.pending = append(r.pending, one)
			r.wake.Signal()
		}
	}
}

func (r *readAhead) next() (location, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.pending) == 0 && !r.stopped {
		r.wake.Wait()
	}
	if r.stopped {
		return location{}, false
	}
	last := r.pending[len(r.pending)-1]
	r.pending = r.pending[:len(r.pending)-1]
	return last, true
}

func (r *readAhead) work() {
	// Most modules import the same few others.
	known := map[string][]string{}
	for found, ok := r.next(); ok; found, ok = r.next() {
		if file, err := r.sources.scan(r.finder.machine, found.file); err == nil {
			r.add(r.importedBy(file, path.Dir(found.file), known)...)
		}
	}
}

// importedBy leaves out the absolute names that are known, which it maps to their folders.
func (r *readAhead) importedBy(file *source, folder string, known map[string][]string) (found []location) {
	// descend adds the modules along a dotted name, and returns the folders of the last.
	descend := func(folders []string, name string) []string {
		for part := range strings.FieldsFuncSeq(name, func(c rune) bool { return c == '.' }) {
			next, _ := r.finder.find(folders, part)
			folders = next.folders
			if next.file != "" {
				found = append(found, next)
			}
		}
		return folders
	}
	absolute := func(name string) []string {
		if _, seen := known[name]; !seen {
			known[name] = descend(r.path, name)
		}
		return known[name]
	}
	for _, s := range file.Body {
		switch s := s.(type) {
		case *syntax.Import:
			for _, alias := range s.Names {
				absolute(alias.Name)
			}
		case *syntax.From:
			var folders []string
			if s.Level > 0 {
				folders = descend([]string{path.Join(folder, strings.Repeat("../", s.Level-1))}, s.Module)
			} else {
				folders = absolute(s.Module)
			}
			for _, alias := range s.Names {
				descend(folders, alias.Name)
			}
		}
	}
	return found
}
