package imports

import (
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
	texts     parallel.Memo[string, string]
	functions parallel.Memo[*syntax.Def, *syntax.Function]
	patterns  parallel.Memo[string, *regexp.Regexp]
	// buffers are read into again and again, since fresh memory costs more than the scan.
	buffers sync.Pool
}

// source is a scanned file, or line of code.
type source struct {
	*syntax.File
	// text reads the file again, which few need.
	text func() string
}

type scanned struct {
	source *source
	err    error
}

func (s *sources) scan(m *machine.Machine, name string) (*source, error) {
	result := s.files.Get(name, func() (result scanned) {
		result.err = s.peek(m, name, func(text string) error {
			file, err := syntax.Scan(text)
			result.source = &source{File: file, text: func() string { return s.text(m, name) }}
			return err
		})
		return result
	})
	return result.source, result.err
}

// text returns "" for a file that can no longer be read.
func (s *sources) text(m *machine.Machine, name string) string {
	return s.texts.Get(name, func() (kept string) {
		_ = s.peek(m, name, func(text string) error {
			kept = strings.Clone(text)
			return nil
		})
		return kept
	})
}

// peek lends a file's text to a function, which must keep none of it.
func (s *sources) peek(m *machine.Machine, name string, use func(text string) error) error {
	buffer, _ := s.buffers.Get().(*[]byte)
	if buffer == nil {
		buffer = new([]byte)
	}
	defer s.buffers.Put(buffer)
	data, err := m.ReadInto(buffer, name)
	if err != nil {
		return err
	}
	return use(syntax.Normalize(unsafe.String(unsafe.SliceData(data), len(data))))
}

// function returns nil for a body that cannot be read.
func (s *sources) function(fn *function) *syntax.Function {
	return s.functions.Get(fn.def, func() *syntax.Function {
		body, _ := fn.def.Read(fn.file.text())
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
	for found, ok := r.next(); ok; found, ok = r.next() {
		if file, err := r.sources.scan(r.finder.machine, found.file); err == nil {
			r.add(r.importedBy(file, path.Dir(found.file))...)
		}
	}
}

func (r *readAhead) importedBy(file *source, folder string) (found []location) {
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
	for _, s := range file.Body {
		switch s := s.(type) {
		case *syntax.Import:
			for _, alias := range s.Names {
				descend(r.path, alias.Name)
			}
		case *syntax.From:
			folders := r.path
			if s.Level > 0 {
				folders = []string{path.Join(folder, strings.Repeat("../", s.Level-1))}
			}
			folders = descend(folders, s.Module)
			for _, alias := range s.Names {
				descend(folders, alias.Name)
			}
		}
	}
	return found
}
