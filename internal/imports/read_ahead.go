package imports

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/culprit/culprit/internal/imports/syntax"
	"github.com/culprit/culprit/internal/parallel"
)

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
	// panicked is a worker's panic, which stop raises again.
	panicked atomic.Pointer[parallel.Panic]
}

func startReadAhead(scanned *sources, finder *finder, path []string) *readAhead {
	const maxWorkers = 4
	r := &readAhead{sources: scanned, finder: finder, path: path, seen: map[string]bool{}}
	r.wake = sync.NewCond(&r.mu)
	for range min(runtime.GOMAXPROCS(0)-1, maxWorkers) {
		r.workers.Go(func() { r.panicked.CompareAndSwap(nil, parallel.Catch(r.work)) })
	}
	return r
}

func (r *readAhead) stop() {
	r.mu.Lock()
	r.stopped = true
	r.mu.Unlock()
	r.wake.Broadcast()
	r.workers.Wait()
	if raised := r.panicked.Load(); raised != nil {
		panic(raised)
	}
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
