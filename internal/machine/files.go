package machine

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/culprit/culprit/internal/parallel"
)

// MaxTextSize bounds the files that are read whole. The largest real ones are
// conda records and dpkg lists of a few megabytes.
const MaxTextSize = 64 << 20

// ErrNotRegular is the error for opening a folder, a FIFO, a socket or a device.
var ErrNotRegular = errors.New("not a regular file")

// files is a tree with the answers it has given so far.
type files struct {
	tree     Tree
	stats    parallel.Memo[string, result[Info]]
	links    parallel.Memo[string, result[string]]
	listings parallel.Memo[string, result[[]Entry]]
	contents parallel.Memo[string, result[[]byte]]

	// caseless has a name that is absent looked up in its folder's spellings.
	caseless  bool
	spellings parallel.Memo[string, map[string]string]

	mountsOnce sync.Once
	mounts     []Mount

	mu   sync.Mutex
	gaps map[string]error
}

type result[T any] struct {
	value T
	err   error
}

func newFiles(tree Tree) *files { return &files{tree: tree, gaps: map[string]error{}} }

// Close releases mapped ranges. Nothing read through m, or through a view
// derived from it, may be used afterwards.
func (m *Machine) Close() { m.tree.Close() }

// fail names the path in err. It also keeps every open question, so that no
// caller can lose one by ignoring an error.
func (f *files) fail(op, path string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, ErrUndetermined) {
		f.mu.Lock()
		f.gaps[path] = err
		f.mu.Unlock()
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Gaps lists the paths about which a question has gone unanswered so far.
func (m *Machine) Gaps() []*fs.PathError {
	m.mu.Lock()
	defer m.mu.Unlock()
	var gaps []*fs.PathError
	for _, path := range slices.Sorted(maps.Keys(m.gaps)) {
		gaps = append(gaps, &fs.PathError{Op: "read", Path: path, Err: m.gaps[path]})
	}
	return gaps
}

// Stat describes the file that path leads to.
func (m *Machine) Stat(path string) (Info, error) {
	path = m.Abs(path)
	r := m.stats.Get(path, func() (r result[Info]) {
		if tree, ok := m.tree.(follower); ok {
			r.value, r.err = tree.Stat(path)
		} else if actual, err := m.resolve(path); err != nil {
			r.err = err
		} else {
			r.value, r.err = m.tree.Lstat(actual)
			if m.witness != nil {
				m.witness.Named(actual)
			}
		}
		r.err = m.fail("open", path, r.err)
		return r
	})
	return r.value, r.err
}

// Exists reports whether path is known to lead to something.
func (m *Machine) Exists(path string) bool {
	_, err := m.Stat(path)
	return err == nil
}

// IsDir reports whether path is known to lead to a folder.
func (m *Machine) IsDir(path string) bool {
	info, err := m.Stat(path)
	return err == nil && info.Mode.IsDir()
}

// IsExecutable reports whether path leads to a regular file with an execute bit, which Windows does without.
func (m *Machine) IsExecutable(path string) bool {
	info, err := m.Stat(path)
	return err == nil && info.Mode.IsRegular() && (m.windows || info.Mode&0o111 != 0)
}

// SameFile reports whether two paths lead to one file.
func (m *Machine) SameFile(a, b string) bool {
	first, errA := m.Stat(a)
	second, errB := m.Stat(b)
	return errA == nil && errB == nil && first.ID == second.ID
}

// Access returns nil if the user may use the file as wanted. Unlike the mode
// bits, it accounts for access lists and device cgroups.
func (m *Machine) Access(path string, want Permission) error {
	located, err := m.locate(path)
	if err == nil {
		err = m.tree.Access(located, want)
	}
	return m.fail("access", path, err)
}

// ReadDir lists a folder, sorted by name. Callers must not change the result.
func (m *Machine) ReadDir(path string) ([]Entry, error) {
	path = m.Abs(path)
	r := m.listings.Get(path, func() (r result[[]Entry]) {
		r.value, r.err = m.List(path)
		slices.SortFunc(r.value, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
		return r
	})
	return r.value, r.err
}

// List is ReadDir for a folder that is looked at once: it neither sorts nor remembers.
func (m *Machine) List(path string) (entries []Entry, err error) {
	located, err := m.locate(path)
	if err == nil {
		entries, err = m.tree.ReadDir(located)
	}
	return entries, m.fail("list", path, err)
}

// Glob returns the existing paths under dir that match a slash-separated
// pattern, sorted. Special characters in dir are taken literally.
func (m *Machine) Glob(dir, pattern string) []string {
	first, rest, deeper := strings.Cut(pattern, "/")
	names := []string{first}
	if wild := strings.IndexAny(first, "*?["); wild >= 0 {
		names = nil
		entries, err := m.ReadDir(dir)
		if m.witness != nil && err == nil {
			m.Unanswered(dir, m.witness.Matching(m.Real(dir), first))
		}
		for _, entry := range entries {
			pattern := first
			name := entry.Name
			if m.windows {
				pattern = strings.ToLower(pattern)
				name = strings.ToLower(name)
			} else if !strings.HasPrefix(name, pattern[:wild]) {
				continue
			}
			if ok, _ := path.Match(pattern, name); ok {
				names = append(names, entry.Name)
			}
		}
	} else if !deeper && !m.Exists(Join(dir, first)) {
		return nil
	}
	var paths []string
	for _, name := range names {
		if deeper {
			paths = append(paths, m.Glob(Join(dir, name), rest)...)
		} else {
			paths = append(paths, Join(dir, name))
		}
	}
	return paths
}

// Join appends name to dir without cleaning either.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// Within reports whether path is dir or lies below it, by their text alone.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && dir != "" && (rest == "" || rest[0] == '/')
}

// Open opens a regular file. Anything else is refused unopened, since opening a
// FIFO can block and opening a device can act on it.
func (m *Machine) Open(path string) (File, Info, error) {
	info, err := m.Stat(path)
	if err != nil {
		return nil, info, err
	}
	if !info.Mode.IsRegular() {
		return nil, info, m.fail("open", path, ErrNotRegular)
	}
	file, err := m.openRegular(path)
	return file, info, err
}

func (m *Machine) openRegular(path string) (File, error) {
	located, err := m.locate(path)
	if err != nil {
		return nil, m.fail("open", path, err)
	}
	file, err := m.tree.Open(located)
	return file, m.fail("open", path, err)
}

// ReadHead returns the first limit bytes of a file, or all of a shorter one.
func (m *Machine) ReadHead(path string, limit int) (string, error) {
	file, info, err := m.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Files under /proc and /sys misstate their size, so it is only a hint.
	var text strings.Builder
	text.Grow(min(int(info.Size), limit))
	reader := io.LimitReader(io.NewSectionReader(file, 0, math.MaxInt64), int64(limit))
	_, err = io.CopyBuffer(&text, reader, make([]byte, min(max(int(info.Size)+1, 2048), 32<<10)))
	return text.String(), m.fail("read", path, err)
}

// ReadText returns a whole file of at most MaxTextSize bytes.
func (m *Machine) ReadText(path string) (string, error) {
	if info, err := m.Stat(path); err == nil && info.Size > MaxTextSize {
		return "", m.fail("read", path, undetermined(syscall.EFBIG))
	}
	return m.ReadHead(path, MaxTextSize)
}

// Map returns a whole file of at most MaxTextSize bytes without copying it. A
// file is mapped once, since a process may have only so many mappings.
func (m *Machine) Map(path string) ([]byte, error) {
	r := m.contents.Get(m.Abs(path), func() (r result[[]byte]) {
		r.value, r.err = m.mapFile(path)
		return r
	})
	return r.value, r.err
}

func (m *Machine) mapFile(path string) ([]byte, error) {
	file, info, err := m.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size > MaxTextSize {
		return nil, m.fail("read", path, undetermined(syscall.EFBIG))
	}
	data, err := file.Range(0, info.Size)
	return data, m.fail("read", path, err)
}

// Guard runs work, and turns a panic into an error. That is a *parallel.Panic,
// unless it was the fault of a mapped file that shrank meanwhile.
func Guard(work func() error) (err error) {
	switch caught := parallel.Catch(func() { err = work() }); {
	case caught == nil:
		return err
	case caught.IsFault():
		return Undecided("a file shrank while it was being read; try again when the installation has finished")
	default:
		return caught
	}
}
