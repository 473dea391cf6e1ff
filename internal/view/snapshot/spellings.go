package snapshot

import (
	"cmp"
	"path"
	"strings"
	"sync/atomic"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
)

// spellings gives each path of a Windows machine the one spelling that it is
// recorded under, which is the disk's.
type spellings struct {
	tree    machine.Tree
	folders parallel.Memo[string, folder]
	paths   parallel.Memo[string, string]
	// anyCase is set once the tree has answered to another spelling.
	anyCase atomic.Bool
}

// folder holds the names in one, and the same by their lower case. A Linux disk can have both Lib and lib.
type folder struct {
	exact  map[string]bool
	folded map[string]string
}

func (s *spellings) in(dir string) folder {
	return s.folders.Get(dir, func() folder {
		entries, _ := s.tree.ReadDir(dir) // Its names then stay as they were asked for.
		f := folder{make(map[string]bool, len(entries)), make(map[string]string, len(entries))}
		for _, entry := range entries {
			lower := strings.ToLower(entry.Name)
			f.exact[entry.Name] = true
			f.folded[lower] = max(f.folded[lower], entry.Name)
		}
		return f
	})
}

// of returns any path as it is if s is nil.
func (s *spellings) of(name string) string {
	if s == nil || name == path.Dir(name) {
		return name
	}
	return s.paths.Get(name, func() string {
		dir := s.of(path.Dir(name))
		base := path.Base(name)
		if f := s.in(dir); !f.exact[base] {
			base = cmp.Or(f.folded[strings.ToLower(base)], base)
		}
		return machine.Join(dir, base)
	})
}

// isListed reports whether a path's folder has it under some spelling.
func (s *spellings) isListed(name string) bool {
	name = s.of(name)
	return s.in(path.Dir(name)).exact[path.Base(name)]
}
