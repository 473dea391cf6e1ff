//go:build unix

package machine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/machine"
)

// rootWith makes a machine from entries such as "/file=text" and "/link->target".
func rootWith(t *testing.T, entries string) *machine.Machine {
	t.Helper()
	dir := t.TempDir()
	for entry := range strings.FieldsSeq(entries) {
		name, target, isLink := strings.Cut(entry, "->")
		name, text, _ := strings.Cut(name, "=")
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(dir)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// entriesBelow lists a machine as rootWith takes it. An empty folder ends in a slash.
func entriesBelow(t *testing.T, m *machine.Machine, dir string) (found []string) {
	t.Helper()
	entries, err := m.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	if len(entries) == 0 {
		return []string{dir + "/"}
	}
	for _, entry := range entries {
		name := machine.Join(dir, entry.Name)
		switch {
		case entry.Type.IsDir():
			found = append(found, entriesBelow(t, m, name)...)
		case entry.Type.IsRegular():
			text, err := m.ReadText(name)
			if err != nil {
				t.Fatal(err)
			}
			found = append(found, name+"="+text)
		default:
			found = append(found, name+"->"+m.Readlink(name))
		}
	}
	return found
}

func TestChanges(t *testing.T) {
	const before = "/env/lib/a/old=1 /env/lib/a/same=1 /env/lib/b=1 /env/lib64->lib"
	base := rootWith(t, before)
	staged := rootWith(t, "/new/a/added=2 /new/a/same=2 /new/c->a/old /other/b/inner=2 /other/lib64/own=2")
	for _, c := range []struct {
		name    string
		changes []machine.Change
		want    string
		absent  string
	}{
		{
			name:    "a merged folder adds and replaces, also through a link",
			changes: []machine.Change{machine.Merge("/env/lib64", staged, "/new")},
			want:    "/env/lib/a/added=2 /env/lib/a/old=1 /env/lib/a/same=2 /env/lib/b=1 /env/lib/c->a/old /env/lib64->lib",
		},
		{
			name:    "a merged folder takes the place of a file",
			changes: []machine.Change{machine.Remove("/env/lib/a"), machine.Merge("/env/lib", staged, "/other")},
			want:    "/env/lib/b/inner=2 /env/lib/lib64/own=2 /env/lib64->lib",
			absent:  "/env/lib/a/old",
		},
		{
			name:    "a merged folder takes the place of a link, and hides what that led to",
			changes: []machine.Change{machine.Merge("/env", staged, "/other")},
			want:    "/env/b/inner=2 /env/lib/a/old=1 /env/lib/a/same=1 /env/lib/b=1 /env/lib64/own=2",
			absent:  "/env/lib64/a/old",
		},
		{
			name: "a removed folder that comes back has only what is new",
			changes: []machine.Change{
				machine.Remove("/env/lib64/a"), machine.Remove("/env/lib/b"), machine.Merge("/env/lib", staged, "/new"),
			},
			want:   "/env/lib/a/added=2 /env/lib/a/same=2 /env/lib/c->a/old /env/lib64->lib",
			absent: "/env/lib/c",
		},
		{
			name: "a later removal wins",
			changes: []machine.Change{
				machine.Merge("/env/lib", staged, "/new"), machine.Remove("/env/lib/a"), machine.Remove("/env/lib64"),
			},
			want:   "/env/lib/b=1 /env/lib/c->a/old",
			absent: "/env/lib/a/added",
		},
		{
			name:    "folders above a change are made",
			changes: []machine.Change{machine.Link("/env/lib64/x/y/z", "../../b"), machine.Merge("/opt/f", staged, "/new/a")},
			want:    "/env/lib/a/old=1 /env/lib/a/same=1 /env/lib/b=1 /env/lib/x/y/z->../../b /env/lib64->lib /opt/f/added=2 /opt/f/same=2",
		},
		{
			name:    "a removed folder that is made again is empty",
			changes: []machine.Change{machine.Remove("/env/lib"), machine.Link("/env/lib/a/z", "y")},
			want:    "/env/lib/a/z->y /env/lib64->lib",
			absent:  "/env/lib/a/old",
		},
		{
			name:    "a link takes the place of a folder",
			changes: []machine.Change{machine.Link("/env/lib/a", "/nowhere")},
			want:    "/env/lib/a->/nowhere /env/lib/b=1 /env/lib64->lib",
			absent:  "/env/lib/a/old",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			view := base.WithChanges(c.changes...)
			if diff := cmp.Diff(strings.Fields(c.want), entriesBelow(t, view, "/")); diff != "" {
				t.Error(diff)
			}
			if _, err := view.ReadText(c.absent); c.absent != "" && !machine.IsAbsent(err) {
				t.Errorf("reading %s gave %v", c.absent, err)
			}
			if diff := cmp.Diff(strings.Fields(before), entriesBelow(t, base.WithChanges(machine.Remove("/none")), "/")); diff != "" {
				t.Errorf("the machine below has changed: %s", diff)
			}
		})
	}
}

func TestLinksThatAreLaidOverLeadIntoTheView(t *testing.T) {
	base := rootWith(t, "/lib/real=below")
	staged := rootWith(t, "/lib/real=outside /new/absolute->/lib/real /new/relative->../lib/real")
	view := base.WithChanges(machine.Merge("/env", staged, "/new"))
	for _, name := range []string{"/env/absolute", "/env/relative"} {
		if text, err := view.ReadText(name); text != "below" || !view.SameFile(name, "/lib/real") {
			t.Errorf("%s has %q (%v)", name, text, err)
		}
	}
}

func TestChangesIgnoreCaseOnWindows(t *testing.T) {
	var files machine.Tree
	rootWith(t, "/Env/Lib/Old.dll=1 /Env/Lib/Kept.dll=1").Through(func(tree machine.Tree) machine.Tree {
		files = tree
		return tree
	})
	staged := rootWith(t, "/new/New.dll=2")
	view := machine.WindowsOver(files, machine.Drive, nil).WithChanges(
		machine.Remove(`C:\env\lib\OLD.DLL`), machine.Merge(`C:\ENV\lib`, staged, "/new"))
	if diff := cmp.Diff([]string{"/Env/Lib/Kept.dll=1", "/Env/Lib/New.dll=2"}, entriesBelow(t, view, "/")); diff != "" {
		t.Error(diff)
	}
	if !view.Exists(`C:\env\LIB\new.dll`) {
		t.Error("the new file is not found under another spelling")
	}
}
