package play

import (
	"cmp"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// Change is something that a script does to files.
type Change struct {
	// Path has no links in its folders. With a Pattern, it is the folder below which the files of such a name change.
	Path, Pattern string
	// Removes is set if no file is made.
	Removes bool
	At      string
}

// Place spells a name without the links of its folders, which need not exist.
func Place(m *machine.Machine, name string) string {
	dir, base := path.Split(strings.TrimRight(m.Abs(name), "/"))
	if base == "" {
		return "/"
	}
	actual, err := m.RealPath(dir)
	if err != nil {
		actual = Place(m, dir)
	}
	return path.Join(actual, base)
}

// change records that a file is made, replaced or removed. Its name may be unknown in part.
func (p *Process) change(name string, removes bool) {
	dir, base := path.Split(name)
	switch m := p.files(); {
	// A name that is made from a variable which is not set will be another one.
	case name == "" || len(name) > 4096 || p.madeFrom[name] != nil:
	case IsUnknown(name), !path.IsAbs(name) && p.IsUnknown("PWD"):
		p.changeBelow(dir, strings.ReplaceAll(base, unknown, "*"), removes)
	default:
		p.written[m.Tidy(name)] = true
		p.record(Change{Path: Place(m, name), Removes: removes})
	}
}

// overwrite records that a file is written to, which goes through a link.
func (p *Process) overwrite(name string) {
	p.change(name, false)
	if m := p.files(); name != "" && m.Readlink(name) != "" {
		p.change(m.Real(name), false)
	}
}

// changeBelow records changes to the files of some names in a folder, or further down.
func (p *Process) changeBelow(dir, pattern string, removes bool) {
	// In a folder that is unknown, only a library's name is cause for doubt.
	if IsUnknown(dir) || strings.HasPrefix(pattern, "*") && dir == "" || !path.IsAbs(dir) && p.IsUnknown("PWD") {
		dir = "/"
	}
	if len(dir) <= 4096 && (pattern == "*" || strings.HasPrefix(pattern, "lib") || strings.Contains(pattern, ".so")) {
		p.record(Change{Path: Place(p.files(), cmp.Or(dir, ".")+"/."), Pattern: pattern, Removes: removes})
	}
}

func (p *Process) record(c Change) {
	c.At = p.At
	if p.spend() {
		p.Changes = append(p.Changes, c)
	}
}
