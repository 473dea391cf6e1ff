package imports

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
)

// Cache remembers traces, for views of one machine that differ in their variables. The zero value is ready to use.
type Cache struct {
	// Files, if set, is read in place of the view's own files.
	Files *machine.Machine
	// Shown lists the variables that a view may have set or unset. Any other has the value that it has in Files.
	Shown []string

	sources sources
	// recorded is set if nothing can be followed anew.
	recorded bool

	mu      sync.Mutex
	entries map[string][]Entry
}

// Entry is a trace with all that it depends on, other than the files.
type Entry struct {
	Subject Subject `json:"subject"`
	// Path is sys.path.
	Path  []string `json:"path"`
	Trace *Trace   `json:"trace"`
}

func (e *Entry) key() string { return fmt.Sprintf("%q %q", e.Subject, e.Path) }

// Recorded returns a cache that has only the given entries.
func Recorded(entries []Entry) *Cache {
	c := &Cache{recorded: true}
	for _, entry := range entries {
		c.add(entry)
	}
	return c
}

// ForOtherFiles returns an empty cache for a view whose files differ from those of this one's. What they share is not scanned again.
func (c *Cache) ForOtherFiles(own *machine.Machine) *Cache {
	other := new(Cache)
	other.sources.earlier = &c.sources
	other.sources.earlierView = own
	return other
}

// Predates reports whether the cache was recorded by a culprit that did not follow imports, or had none to follow.
func (c *Cache) Predates() bool { return c.recorded && c.entries == nil }

func (c *Cache) add(entry Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string][]Entry{}
	}
	c.entries[entry.key()] = append(c.entries[entry.key()], entry)
}

func (c *Cache) candidates(wanted Entry) []Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[wanted.key()]
}

// Entries returns all that has been followed, in a fixed order.
func (c *Cache) Entries() (entries []Entry) {
	for _, key := range slices.Sorted(maps.Keys(c.entries)) {
		entries = append(entries, c.entries[key]...)
	}
	return entries
}

// Traces returns a trace for each subject, which is nil only if a recorded cache
// has none. NewLoader gives a loader in which nothing has been opened yet.
func (c *Cache) Traces(m *machine.Machine, interpreter *python.Interpreter, newLoader func() Loader, request Request) []*Trace {
	traces := make([]*Trace, len(request.Subjects))
	searched := append([]string{request.Folder}, interpreter.Path...)
	unknown := request
	unknown.Subjects = nil
	for i, subject := range request.Subjects {
		for _, entry := range c.candidates(Entry{Subject: subject, Path: searched}) {
			if traces[i] == nil && entry.Trace.holdsFor(newLoader()) {
				traces[i] = entry.Trace
			}
		}
		if traces[i] == nil {
			unknown.Subjects = append(unknown.Subjects, subject)
		}
	}
	if c.recorded || unknown.Subjects == nil {
		return traces
	}
	var private []string
	if c.Files != nil {
		m, private = c.withOwnVariables(m)
	}
	for i, trace := range follow(m, interpreter, &c.sources, newLoader, unknown) {
		trace.dropMessagesWith(private)
		c.add(Entry{Subject: unknown.Subjects[i], Path: searched, Trace: trace})
		traces[slices.Index(traces, nil)] = trace
	}
	return traces
}

// withOwnVariables returns Files with a view's variables, and with those of its own that
// a snapshot leaves out, since a package may read any. It also lists the values of those.
func (c *Cache) withOwnVariables(view *machine.Machine) (m *machine.Machine, private []string) {
	env := machine.ParseEnviron(view.Environ())
	for _, name := range c.Files.Variables() {
		if _, inView := env[name]; !inView && !slices.Contains(c.Shown, name) {
			env[name] = c.Files.Getenv(name)
			private = append(private, env[name])
		}
	}
	return c.Files.WithOnlyEnv(env), private
}

// dropMessagesWith keeps the values of variables out of a trace, where a package has put one into its message.
func (t *Trace) dropMessagesWith(values []string) {
	const shortestSecret = 4
	for _, fault := range append(slices.Clip(t.Doubts), t.Fault) {
		quotes := func(value string) bool { return len(value) >= shortestSecret && strings.Contains(fault.Message, value) }
		if fault != nil && slices.ContainsFunc(values, quotes) {
			fault.Message = ""
		}
	}
}

// holdsFor reports whether a loader gives the answers that the trace rests on.
func (t *Trace) holdsFor(loader Loader) bool {
	for i, step := range t.Steps {
		if step.Answer != "" && loader.Loads(t.Steps[:i+1]) != (step.Answer == Loaded) {
			return false
		}
	}
	return true
}

// Renamed returns a copy of an entry with each path replaced.
func (e Entry) Renamed(rename func(path string) string) Entry {
	file := func(name string) string {
		if name == "" {
			return ""
		}
		return rename(name)
	}
	fault := func(old *Fault) *Fault {
		renamed := *old
		renamed.File = file(old.File)
		renamed.Chain = slices.Clone(old.Chain)
		for i, place := range old.Chain {
			renamed.Chain[i].File = file(place.File)
		}
		return &renamed
	}
	trace := &Trace{Modules: e.Trace.Modules, Absent: e.Trace.Absent, Hidden: e.Trace.Hidden}
	for _, step := range e.Trace.Steps {
		step.File = file(step.File)
		trace.Steps = append(trace.Steps, step)
	}
	if e.Trace.Fault != nil {
		trace.Fault = fault(e.Trace.Fault)
	}
	for _, doubt := range e.Trace.Doubts {
		trace.Doubts = append(trace.Doubts, fault(doubt))
	}
	for _, unread := range e.Trace.Unread {
		trace.Unread = append(trace.Unread, Unread{File: file(unread.File), Reason: unread.Reason})
	}
	renamed := Entry{Subject: Subject{Module: e.Subject.Module, Script: file(e.Subject.Script)}, Trace: trace}
	for _, folder := range e.Path {
		renamed.Path = append(renamed.Path, file(folder))
	}
	return renamed
}
