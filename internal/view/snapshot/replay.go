package snapshot

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/culprit/culprit/internal/imports"
	"github.com/culprit/culprit/internal/machine"
)

// replayed is the tree of a snapshot.
type replayed struct {
	head   *Head
	traces *imports.Cache
	nodes  map[string]*node
	// spelt gives each path of a Windows machine by its lower case.
	spelt   map[string]string
	anyCase bool
}

func replay(nodes map[string]*node, windows *windowsFacts) replayed {
	if windows == nil {
		return replayed{nodes: nodes}
	}
	t := replayed{nodes: nodes, spelt: make(map[string]string, len(nodes)), anyCase: windows.AnyCase}
	for name, n := range nodes {
		t.spelt[strings.ToLower(name)] = max(name, t.spelt[strings.ToLower(name)])
		if n.Listing != nil {
			n.Listing.windows = true
			for entry := range n.Listing.Entries {
				entry = machine.Join(name, entry)
				t.spelt[strings.ToLower(entry)] = max(entry, t.spelt[strings.ToLower(entry)])
			}
		}
	}
	return t
}

// recordedAs returns the spelling under which a path is known, or else the path.
func (t replayed) recordedAs(name string) string {
	if t.spelt == nil || t.nodes[name] != nil {
		return name
	}
	return cmp.Or(t.spelt[strings.ToLower(name)], name)
}

func (t replayed) node(asked string) (*node, error) {
	name := t.recordedAs(asked)
	if name != asked && !t.anyCase {
		return nil, syscall.ENOENT
	}
	if n := t.nodes[name]; n != nil {
		return n, n.Error.err()
	}
	if dir := t.nodes[t.recordedAs(path.Dir(name))]; dir != nil && dir.Listing != nil {
		if _, listed := dir.Listing.Entries[path.Base(name)]; !listed && dir.Listing.covers(path.Base(name)) {
			return nil, syscall.ENOENT
		}
	}
	return nil, errNotRecorded
}

// readable returns a node whose contents the user could get at.
func (t replayed) readable(name string) (*node, error) {
	n, err := t.node(name)
	if err == nil {
		err = n.Unreadable.err()
	}
	return n, err
}

func (t replayed) Lstat(name string) (machine.Info, error) {
	n, err := t.node(name)
	if err != nil {
		return machine.Info{}, err
	}
	return n.info(), nil
}

func (t replayed) Readlink(name string) (string, error) {
	n, err := t.readable(name)
	switch {
	case err != nil:
		return "", err
	case n.Link == "":
		return "", errNotRecorded
	}
	return n.Link, nil
}

func (t replayed) ReadDir(dir string) (entries []machine.Entry, err error) {
	n, err := t.readable(dir)
	switch {
	case err != nil:
		return nil, err
	case !n.Type.mode().IsDir():
		return nil, syscall.ENOTDIR
	case n.Listing == nil:
		return nil, errNotRecorded
	}
	for name, letter := range n.Listing.Entries {
		entries = append(entries, machine.Entry{Name: name, Type: letter.mode()})
	}
	return entries, nil
}

func (t replayed) Access(name string, want machine.Permission) error {
	n, err := t.node(name)
	if err != nil {
		return err
	}
	if answer, asked := n.Access[uint32(want)]; asked {
		return answer.err()
	}
	return errNotRecorded
}

func (t replayed) Open(name string) (machine.File, error) {
	n, err := t.readable(name)
	switch {
	case err != nil:
		return nil, err
	case n.Text != nil:
		return newExcerptFile([]byte(*n.Text)), nil
	case n.Data != nil:
		return newExcerptFile(n.Data), nil
	}
	return nil, notRecorded{contents}
}

func (t replayed) Traces() *imports.Cache { return t.traces }

func (replayed) Close()       {}
func (replayed) Named(string) {}

func (t replayed) Matching(dir, pattern string) error {
	n := t.nodes[t.recordedAs(dir)]
	if n == nil || n.Listing == nil || n.Listing.Whole {
		return nil
	}
	if slices.Contains(n.Listing.Patterns, pattern) || isLibrary(strings.TrimRight(pattern, "*"), n.Listing.windows) {
		return nil
	}
	return errNotRecorded
}

// excerptFile stands for a file that is longer than it.
type excerptFile struct {
	*bytes.Reader
	data []byte
}

func newExcerptFile(data []byte) excerptFile { return excerptFile{bytes.NewReader(data), data} }

func (excerptFile) Close() error { return nil }

// Range gives the whole excerpt, since ranges are asked for only to search a file from its start.
func (f excerptFile) Range(offset, _ int64) ([]byte, error) {
	if offset != 0 {
		return nil, errNotRecorded
	}
	return f.data, nil
}
