package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Package is one registered package.
type Package struct {
	// Releases come oldest first. Err says why they could not be read.
	Releases []Release
	Err      error
	// Needs reads what the releases depend on.
	Needs func() (*Needs, error)
}

// Release is one registered version.
type Release struct {
	Version version.Version
	Number  Number
	Yanked  bool
	// Tree is the hash of its source.
	Tree string
}

// Needs holds a package's four tables of dependencies.
type Needs struct {
	Deps, WeakDeps, Compat, WeakCompat []Entry
}

// Entry says something about the dependency Name, For some releases: its UUID,
// or the ranges of its versions that are compatible.
type Entry struct {
	For    Ranges
	Name   string
	Values []string
}

// Package returns a package by UUID, or nil.
func (s *Set) Package(uuid string) *Package {
	entry, listed := s.listed[uuid]
	if !listed {
		return nil
	}
	return s.packages.Get(uuid, func() *Package {
		p := &Package{Needs: sync.OnceValues(entry.needs)}
		p.Releases, p.Err = entry.releases()
		return p
	})
}

// scan reads one of the package's files, any of which may be absent.
func (l listing) scan(file string, visit func(section, key string, values []string) error) error {
	text, err := l.read(l.dir + "/" + file)
	if err == nil {
		err = scan(text, visit)
	}
	if err == nil || machine.IsAbsent(err) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("cannot read %s/%s in the registry: %s", l.dir, file, machine.Reason(err))
}

func (l listing) releases() (releases []Release, err error) {
	err = l.scan("Versions.toml", func(section, key string, values []string) error {
		if v := version.Version(section); releases == nil || releases[len(releases)-1].Version != v {
			releases = append(releases, Release{Version: v, Number: NumberOf(v)})
		}
		if key == "yanked" {
			releases[len(releases)-1].Yanked = slices.Contains(values, "true")
		} else if key == "git-tree-sha1" && len(values) > 0 {
			releases[len(releases)-1].Tree = values[0]
		}
		return nil
	})
	slices.SortStableFunc(releases, func(a, b Release) int {
		// Among the builds of one number, "+10" comes after "+9".
		return cmp.Or(a.Number.Compare(b.Number), len(a.Version)-len(b.Version), cmp.Compare(a.Version, b.Version))
	})
	return releases, err
}

func (l listing) needs() (*Needs, error) {
	needs := new(Needs)
	table := func(file string, entries *[]Entry) error {
		return l.scan(file, func(section, name string, values []string) error {
			ranges, err := ParseRanges(section)
			if len(values) > 0 {
				*entries = append(*entries, Entry{ranges, name, slices.Clone(values)})
			}
			return err
		})
	}
	return needs, errors.Join(table("Deps.toml", &needs.Deps), table("WeakDeps.toml", &needs.WeakDeps),
		table("Compat.toml", &needs.Compat), table("WeakCompat.toml", &needs.WeakCompat))
}

// scan visits each key of a TOML text, which is several times faster than
// decoding it. An inline table comes as keys and values in turn, and the slice
// is valid only during the call.
func scan(text string, visit func(section, key string, values []string) error) error {
	var parser unstable.Parser
	var section string
	var values []string
	parser.Reset([]byte(machine.WithoutBOM(text)))
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind != unstable.KeyValue {
			section = keyOf(node)
			continue
		}
		values = flatten(values[:0], node.Value())
		if err := visit(section, keyOf(node), values); err != nil {
			return err
		}
	}
	return parser.Error()
}

func keyOf(node *unstable.Node) (key string) {
	for parts := node.Key(); parts.Next(); {
		if key != "" {
			key += "."
		}
		key += string(parts.Node().Data)
	}
	return key
}

func flatten(values []string, node *unstable.Node) []string {
	switch node.Kind {
	case unstable.KeyValue:
		return flatten(append(values, keyOf(node)), node.Value())
	case unstable.Array, unstable.InlineTable:
		for children := node.Children(); children.Next(); {
			values = flatten(values, children.Node())
		}
		return values
	}
	return append(values, string(node.Data))
}

// field looks a key up in a flattened inline table.
func field(values []string, key string) string {
	for i := 0; i+1 < len(values); i += 2 {
		if values[i] == key {
			return values[i+1]
		}
	}
	return ""
}
