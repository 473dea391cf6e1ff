package image

import (
	"cmp"
	"path"
	"strings"

	"github.com/culprit/culprit/internal/inventory/gpu"
	"github.com/culprit/culprit/internal/machine"
)

// change is something that a script does to the image's files.
type change struct {
	// path has no links in its folders. With a pattern, it is the folder below which the files of such a name change.
	path, pattern string
	// removes is set if no file is made.
	removes bool
	at      string
}

// place spells a name without the links of its folders, which need not exist.
func place(m *machine.Machine, name string) string {
	dir, base := path.Split(strings.TrimRight(m.Abs(name), "/"))
	if base == "" {
		return "/"
	}
	actual, err := m.RealPath(dir)
	if err != nil {
		actual = place(m, dir)
	}
	return path.Join(actual, base)
}

// change records that a file is made, replaced or removed. Its name may be unknown in part.
func (p *process) change(name string, removes bool) {
	dir, base := path.Split(name)
	switch m := p.machine(); {
	// A name that is made from a variable which the image does not set will be another one.
	case name == "" || len(name) > 4096 || p.madeFrom[name] != nil:
	case isUnknown(name), !path.IsAbs(name) && isUnknown(p.vars["PWD"].Str):
		p.changeBelow(dir, strings.ReplaceAll(base, unknown, "*"), removes)
	default:
		p.written[m.Tidy(name)] = true
		p.record(change{path: place(m, name), removes: removes})
	}
}

// overwrite records that a file is written to, which goes through a link.
func (p *process) overwrite(name string) {
	if p.change(name, false); p.machine().Readlink(name) != "" {
		p.change(p.machine().Real(name), false)
	}
}

// changeBelow records changes to the files of some names in a folder, or further down.
func (p *process) changeBelow(dir, pattern string, removes bool) {
	// In a folder that is unknown, only a library's name is cause for doubt.
	if isUnknown(dir) || strings.HasPrefix(pattern, "*") && dir == "" || !path.IsAbs(dir) && isUnknown(p.vars["PWD"].Str) {
		dir = "/"
	}
	if len(dir) <= 4096 && (pattern == "*" || strings.HasPrefix(pattern, "lib") || strings.Contains(pattern, ".so")) {
		p.record(change{path: place(p.machine(), cmp.Or(dir, ".")+"/."), pattern: pattern, removes: removes})
	}
}

func (p *process) record(c change) {
	// NGC's start-up script makes this link, which the toolkit's model has made where it would.
	if compat := place(p.base, gpu.CompatDir+"/lib"); machine.Within(compat, c.path) && p.base.IsDir(compat+".real") {
		return
	}
	if c.at = p.at; p.spend() {
		p.changes = append(p.changes, c)
	}
}
