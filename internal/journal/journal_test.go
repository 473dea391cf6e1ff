//go:build unix

package journal_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// environment makes a folder with one script in it.
func environment(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/activate", []byte("the original\n"), 0o640))
	return dir
}

func open(t *testing.T, dir string) *journal.Journal {
	t.Helper()
	j, err := journal.Open(dir + "/.culprit")
	must(t, err)
	return j
}

func text(path, content string) journal.File {
	return journal.File{Path: path, State: journal.State{Content: []byte(content)}}
}

// write makes one entry, and closes the journal as a process that ends would.
func write(t *testing.T, dir string, files ...journal.File) {
	t.Helper()
	j := open(t, dir)
	defer j.Close()
	must(t, j.Write(new(journal.Entry), files))
}

// undo takes back the newest entry, from what is on disk alone.
func undo(t *testing.T, dir string) {
	t.Helper()
	j := open(t, dir)
	defer j.Close()
	if conflicts := j.Last().Conflicts(); conflicts != nil {
		t.Fatalf("conflicts in %q", conflicts)
	}
	must(t, j.Last().Restore())
	must(t, j.Forget())
}

func lastEntry(t *testing.T, dir string) *journal.Entry {
	t.Helper()
	entries, err := journal.Read(machine.Live(), dir+"/.culprit")
	must(t, err)
	return entries[len(entries)-1]
}

// tree describes everything in a folder by its mode, and its contents or target.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, dir)
		if target, err := os.Readlink(path); err == nil {
			found[name] = "link to " + target
			return nil
		}
		content, _ := os.ReadFile(path) // A folder has none.
		found[name] = fmt.Sprintf("%v %s", info.Mode(), content)
		return nil
	}))
	return found
}

func requireTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, tree(t, dir)); diff != "" {
		t.Errorf("the folder differs (-want +got):\n%s", diff)
	}
}

func requireFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got := tree(t, dir)[name]; got != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
}

func TestUndoLeavesNoTrace(t *testing.T) {
	dir := environment(t)
	must(t, os.Symlink("old.so", dir+"/lib.so"))
	before := tree(t, dir)
	write(t, dir,
		text(dir+"/activate", "changed \xff"),
		text(dir+"/etc/conda/new.sh", "new"),
		journal.File{Path: dir + "/lib.so", State: journal.State{Link: "new.so"}},
	)
	requireFile(t, dir, "/activate", "-rw-r----- changed \xff")
	requireFile(t, dir, "/etc/conda/new.sh", "-rw-r--r-- new")
	requireFile(t, dir, "/lib.so", "link to new.so")
	undo(t, dir)
	requireTree(t, dir, before)
}

func TestEntriesAreUndoneNewestFirst(t *testing.T) {
	dir := environment(t)
	for i := range 11 {
		write(t, dir, text(dir+"/activate", fmt.Sprint(i)))
	}
	for i := 10; i >= 0; i-- {
		requireFile(t, dir, "/activate", fmt.Sprint("-rw-r----- ", i))
		undo(t, dir)
	}
	requireFile(t, dir, "/activate", "-rw-r----- the original\n")
}

func TestAFileWrittenTwiceGoesBackToTheStart(t *testing.T) {
	dir := environment(t)
	before := tree(t, dir)
	j := open(t, dir)
	entry := new(journal.Entry)
	must(t, j.Write(entry, []journal.File{text(dir+"/activate", "first")}))
	must(t, j.Write(entry, []journal.File{text(dir+"/activate", "second")}))
	j.Close()
	undo(t, dir)
	requireTree(t, dir, before)
}

func TestALinkedScriptStaysALink(t *testing.T) {
	dir := environment(t)
	must(t, os.Symlink("activate", dir+"/alias"))
	before := tree(t, dir)
	write(t, dir, text(dir+"/alias", "changed"))
	requireFile(t, dir, "/alias", "link to activate")
	requireFile(t, dir, "/activate", "-rw-r----- changed")
	undo(t, dir)
	requireTree(t, dir, before)
}

func TestAHardLinkIntoACacheIsNotWrittenThrough(t *testing.T) {
	dir := environment(t)
	must(t, os.Link(dir+"/activate", dir+"/cached"))
	write(t, dir, text(dir+"/activate", "changed"))
	requireFile(t, dir, "/cached", "-rw-r----- the original\n")
}

func TestNothingIsWrittenIfOnePathCannotBeRecorded(t *testing.T) {
	for _, obstacle := range []string{"/dangling", "/folder"} {
		dir := environment(t)
		must(t, os.Symlink("nowhere", dir+"/dangling"))
		must(t, os.Mkdir(dir+"/folder", 0o755))
		before := tree(t, dir)
		j := open(t, dir)
		err := j.Write(new(journal.Entry), []journal.File{text(dir+"/activate", "changed"), text(dir+obstacle, "changed")})
		j.Close()
		if err == nil || !strings.Contains(err.Error(), obstacle) {
			t.Errorf("writing over %s gave %v", obstacle, err)
		}
		requireTree(t, dir, before)
	}
}

func TestALaterEditIsAConflict(t *testing.T) {
	dir := environment(t)
	write(t, dir, text(dir+"/activate", "changed"), text(dir+"/other", "new"))
	must(t, os.WriteFile(dir+"/activate", []byte("the user's"), 0))
	if got := lastEntry(t, dir).Conflicts(); !slices.Equal(got, []string{dir + "/activate"}) {
		t.Errorf("the conflicts are %q", got)
	}
}

func TestUndoAfterACrash(t *testing.T) {
	const fixed = "a text that is longer than the original\n"
	for name, left := range map[string]string{
		"before the file was replaced":        "the original\n",
		"during an undo that writes in place": "the original\n" + fixed[len("the original\n"):],
	} {
		t.Run(name, func(t *testing.T) {
			dir := environment(t)
			before := tree(t, dir)
			write(t, dir, text(dir+"/activate", fixed))
			must(t, os.WriteFile(dir+"/activate", []byte(left), 0))
			must(t, os.WriteFile(dir+"/activate.culprit-new", []byte("a te"), 0o600))
			undo(t, dir)
			requireTree(t, dir, before)
		})
	}
}

func TestAFileOfUnknownAuthorIsKeptAside(t *testing.T) {
	dir := environment(t)
	j := open(t, dir)
	entry := new(journal.Entry)
	for _, name := range []string{"/activate", "/lock file"} {
		change, err := journal.Watch(dir + name)
		must(t, err)
		entry.Changes = append(entry.Changes, change)
	}
	must(t, j.Save(entry))
	j.Close()
	must(t, os.WriteFile(dir+"/activate", []byte("the manager's, or the user's"), 0))
	must(t, os.WriteFile(dir+"/lock file", []byte("new"), 0o600))
	undo(t, dir)
	requireFile(t, dir, "/activate", "-rw-r----- the original\n")
	requireFile(t, dir, "/lock file", "-rw------- new")
	kept, _ := filepath.Glob(dir + "/activate.before-undo-*")
	if len(kept) != 1 {
		t.Fatalf("the copies are %q", kept)
	}
	requireFile(t, dir, strings.TrimPrefix(kept[0], dir), "-rw------- the manager's, or the user's")
}

func TestACopyDoesNotUndoTheOriginal(t *testing.T) {
	dir := environment(t)
	write(t, dir, text(dir+"/activate", "changed"))
	clone := t.TempDir()
	must(t, os.CopyFS(clone, os.DirFS(dir)))
	fixed := tree(t, dir)
	undo(t, clone)
	requireTree(t, dir, fixed)
	if got, _ := os.ReadFile(clone + "/activate"); string(got) != "the original\n" {
		t.Errorf("the copy has %q", got)
	}
}

func TestTheRecordOfAPrivateFileIsPrivate(t *testing.T) {
	dir := environment(t)
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(dir+"/activate", 0o600))
	write(t, dir, text(dir+"/activate", "changed"))
	info, err := os.Stat(dir + "/.culprit/000001.json")
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the entry has mode %v", info.Mode())
	}
}

func TestOnlyOneHoldsTheJournal(t *testing.T) {
	dir := environment(t)
	first := open(t, dir)
	if _, err := journal.Open(dir + "/.culprit"); !errors.Is(err, journal.ErrBusy) {
		t.Errorf("a second opening gave %v", err)
	}
	first.Close()
	open(t, dir).Close()
}

func TestVariablesKeepEveryByte(t *testing.T) {
	dir := environment(t)
	edits := []finding.VariableEdit{{Name: "A", Drop: []string{"/caf\xe9"}, Prepend: []string{"/é"}}, {Name: "B", Value: new("\xff")}}
	j := open(t, dir)
	must(t, j.Save(&journal.Entry{Variables: edits}))
	j.Close()
	if diff := cmp.Diff(edits, lastEntry(t, dir).Variables); diff != "" {
		t.Error(diff)
	}
}

func TestAnUnreadableEntryIsRefusedAndKept(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 3, "changes": "in another shape"}`: "written by a newer culprit",
		`{"format": 1, "summ`:                          "is damaged",
		`{}`:                                           "is damaged",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/000001.json", []byte(content), 0o600))
		if _, err := journal.Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", content, err)
		}
		requireFile(t, dir, "/000001.json", "-rw------- "+content)
	}
}
