//go:build unix

package journal_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/culprit/culprit/internal/journal"
)

// plant writes files, each with its own name and a mark as its contents.
func plant(t *testing.T, dir, mark string, files ...string) {
	t.Helper()
	for _, file := range files {
		must(t, os.MkdirAll(filepath.Dir(dir+"/"+file), 0o755))
		must(t, os.WriteFile(dir+"/"+file, []byte(mark+" "+file), 0o644))
	}
}

// awkwardEnvironment has the package "old" with all that an installer's own uninstall gets wrong, and returns its files.
func awkwardEnvironment(t *testing.T) (dir string, old []string) {
	t.Helper()
	dir = t.TempDir()
	old = []string{
		"bin/tool", "lib/single.py", "lib/old/a.py", "lib/old/caf\xe9", "lib/old/closed/b.py", "lib/shared/old.so", "lib/becomes",
	}
	plant(t, dir, "old", old...)
	plant(t, dir, "compiled", "lib/old/__pycache__/a.cpython-312.pyc", "lib/__pycache__/single.cpython-312.opt-1.pyc")
	plant(t, dir, "other", "bin/python", "lib/shared/other.so", "lib/shared/both.py", "lib/__pycache__/other.cpython-312.pyc")
	must(t, os.Chmod(dir+"/bin/tool", 0o751))
	must(t, os.Chmod(dir+"/lib/old/closed", 0o700))
	must(t, os.Symlink("a.py", dir+"/lib/old/link"))
	must(t, os.Symlink("lib", dir+"/lib64"))
	return dir, append(old, "lib64/old/link", "lib/old/never-there")
}

func stage(t *testing.T, scratch string, files ...string) (incoming []journal.Incoming) {
	t.Helper()
	plant(t, scratch, "brand new", files...)
	for _, file := range files {
		incoming = append(incoming, journal.Incoming{Path: file, Source: scratch + "/" + file})
	}
	return incoming
}

func wayBack(t *testing.T, dir string) *journal.WayBack {
	t.Helper()
	way, err := lastEntry(t, dir).WayBack()
	must(t, err)
	return way
}

func swapBack(t *testing.T, dir string, spared map[string]bool) {
	t.Helper()
	j := open(t, dir)
	defer j.Close()
	way, err := j.Last().WayBack()
	must(t, err)
	must(t, j.BeginUndo(j.Last()))
	must(t, way.Go(spared))
	must(t, j.Forget())
}

func TestExchangesAreUndoneExactly(t *testing.T) {
	dir, old := awkwardEnvironment(t)
	cache := t.TempDir()
	must(t, os.Link(dir+"/lib/shared/both.py", cache+"/both.py"))
	before := tree(t, dir)
	cached := tree(t, cache)

	j := open(t, dir)
	entry := &journal.Entry{Prefix: dir}
	first := stage(t, t.TempDir(),
		"bin/tool", "lib64/old/a.py", "lib/shared/both.py", "lib/becomes/folder.py", "lib/new/\xff.py", "lib/top.py")
	must(t, j.Exchange(context.Background(), entry, old, first))
	requireFile(t, dir, "/lib/old/a.py", "-rw-r--r-- brand new lib64/old/a.py")
	for _, gone := range []string{"/lib/old/closed", "/lib/old/__pycache__", "/lib/__pycache__/single.cpython-312.opt-1.pyc"} {
		requireFile(t, dir, gone, "")
	}
	second := stage(t, t.TempDir(), "lib/single.py", "bin/tool")
	must(t, j.Exchange(context.Background(), entry, []string{"lib/old/a.py"}, second))
	if usage := j.Usage(); usage.Alone == 0 || usage.Alone >= usage.Held {
		t.Errorf("the usage is %+v, although some files are shared and some are not", usage)
	}
	j.Close()
	requireTree(t, cache, cached)

	plant(t, dir, "imported", "lib/new/__pycache__/numba.nbi", "lib/__pycache__/top.cpython-312.pyc")
	if changed := wayBack(t, dir).Changed; changed != nil {
		t.Errorf("%q count as changed", changed)
	}
	swapBack(t, dir, nil)
	requireTree(t, dir, before)
}

func TestAnExchangeThatStopsIsUndoneExactly(t *testing.T) {
	stopped, stop := context.WithCancel(context.Background())
	stop()
	for name, ctx := range map[string]context.Context{"before the list": context.Background(), "after the list": stopped} {
		dir, old := awkwardEnvironment(t)
		before := tree(t, dir)
		incoming := stage(t, t.TempDir(), "lib/old/a.py")
		if ctx.Err() == nil {
			must(t, os.Remove(incoming[0].Source))
		}
		j := open(t, dir)
		if j.Exchange(ctx, &journal.Entry{Prefix: dir}, old, incoming) == nil {
			t.Fatalf("it did not stop %s", name)
		}
		j.Close()
		swapBack(t, dir, nil)
		requireTree(t, dir, before)
	}
}

func TestAnExchangeStaysWithinTheEnvironment(t *testing.T) {
	outer := t.TempDir()
	plant(t, outer, "mine", "outside", "env/inside")
	j := open(t, outer+"/env")
	defer j.Close()
	if err := j.Exchange(context.Background(), &journal.Entry{Prefix: outer + "/env"}, []string{"../outside"}, nil); err == nil {
		t.Error("a file outside was accepted")
	}
	requireFile(t, outer, "/outside", "-rw-r--r-- mine outside")
}

func protect(file string, _ int64) journal.Protection {
	switch {
	case file == "history":
		return journal.Copied
	case strings.Contains(file, "other"):
		return journal.Unprotected
	}
	return journal.Linked
}

// install does what conda does: it deletes, replaces, appends, and makes a folder anew.
func install(t *testing.T, dir string) {
	t.Helper()
	must(t, errors.Join(os.RemoveAll(dir+"/lib/old"), os.Remove(dir+"/empty"), os.Remove(dir+"/bin/tool")))
	plant(t, dir, "brand new", "lib/old/closed/b.py", "bin/tool", "lib/new/c.py")
	must(t, os.WriteFile(dir+"/history", []byte("written in place"), 0))
}

func TestAnInstallersWorkIsUndoneExactly(t *testing.T) {
	dir, _ := awkwardEnvironment(t)
	plant(t, dir, "old", "history")
	must(t, os.Mkdir(dir+"/empty", 0o750))
	before := tree(t, dir)
	j := open(t, dir)
	must(t, j.Observe(&journal.Entry{Prefix: dir}, protect, func() error {
		install(t, dir)
		return nil
	}))
	j.Close()
	requireFile(t, dir, "/.culprit/000001.kept/1/files/lib/single.py", "")
	swapBack(t, dir, nil)
	requireTree(t, dir, before)
}

func TestWhatComesLongAfterACrashIsNotTheInstallers(t *testing.T) {
	dir, _ := awkwardEnvironment(t)
	plant(t, dir, "old", "history")
	must(t, os.Mkdir(dir+"/empty", 0o750))
	before := tree(t, dir)
	j := open(t, dir)
	var unfinished []byte
	list := dir + "/.culprit/000001.kept/1/list.json"
	must(t, j.Observe(&journal.Entry{Prefix: dir}, protect, func() (err error) {
		install(t, dir)
		unfinished, err = os.ReadFile(list)
		return err
	}))
	j.Close()
	must(t, os.WriteFile(list, unfinished, 0))
	plant(t, dir, "mine", "notes")
	must(t, os.Chtimes(dir+"/notes", time.Time{}, time.Now().Add(time.Minute)))

	if changed := wayBack(t, dir).Changed; !slices.Equal(changed, []string{"notes"}) {
		t.Fatalf("%q count as changed", changed)
	}
	swapBack(t, dir, map[string]bool{"notes": true})
	must(t, os.Remove(dir+"/notes"))
	requireTree(t, dir, before)
}

func TestWhatAnInstallerDestroysUnannouncedIsNamed(t *testing.T) {
	dir, _ := awkwardEnvironment(t)
	j := open(t, dir)
	must(t, j.Observe(&journal.Entry{Prefix: dir}, protect, func() error {
		return errors.Join(os.Remove(dir+"/lib/shared/other.so"), os.WriteFile(dir+"/lib/single.py", []byte("in place"), 0))
	}))
	j.Close()
	if lost := wayBack(t, dir).Lost; !slices.Equal(lost, []string{"lib/shared/other.so", "lib/single.py"}) {
		t.Errorf("%q count as lost", lost)
	}
}

func TestAListThatLeadsOutsideIsRefused(t *testing.T) {
	dir, old := awkwardEnvironment(t)
	j := open(t, dir)
	must(t, j.Exchange(context.Background(), &journal.Entry{Prefix: dir}, old, nil))
	j.Close()
	must(t, os.WriteFile(dir+"/.culprit/000001.kept/1/list.json", []byte(`{"added": [{"path": "../outside"}]}`), 0))
	if _, err := lastEntry(t, dir).WayBack(); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("the error is %v", err)
	}
}

func FuzzList(f *testing.F) {
	f.Add(`{"kept": 1, "added": [{"path": "lib/caf\\xe9", "mode": 420}], "lost": ["bin/tool"]}`)
	f.Add(`{"before": [{"path": "lib", "mode": 2147484141}, {"path": "gone", "mode": 420}]}`)
	f.Fuzz(func(t *testing.T, list string) {
		dir, old := awkwardEnvironment(t)
		j := open(t, dir)
		defer j.Close()
		must(t, j.Exchange(context.Background(), &journal.Entry{Prefix: dir}, old, nil))
		must(t, os.WriteFile(dir+"/.culprit/000001.kept/1/list.json", []byte(list), 0))
		way, err := j.Last().WayBack()
		if err == nil && slices.ContainsFunc(way.Changed, func(file string) bool { return !filepath.IsLocal(file) }) {
			t.Errorf("%q lead out of the environment", way.Changed)
		}
	})
}
