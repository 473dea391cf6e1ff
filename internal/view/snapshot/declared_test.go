//go:build unix

package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/redact"
)

func rootWith(t *testing.T, files map[string]string) *machine.Machine {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	m, err := machine.Rooted(dir)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOnlyWhatReadersDeclareIsKept(t *testing.T) {
	const text = "export LD_LIBRARY_PATH=/lib\nrelease 1.2 secret\n"
	m := rootWith(t, map[string]string{"/undeclared": text, "/declared": text, "/twice": text})
	r := &recorder{notes: map[string]*note{}}
	seen := m.Through(func(tree machine.Tree) machine.Tree {
		r.Tree = tree
		return r
	})
	_, _ = seen.ReadText("/undeclared")
	seen.Keeping(machine.FirstVersion(64)).Include("/declared")
	seen.Keeping(machine.Verbatim(6)).Include("/twice")
	seen.Keeping(machine.FirstVersion(64)).Include("/twice")
	seen.Keeping(machine.Verbatim(6)).Include("/twice")

	nodes := r.prune(func(string, machine.Entry) bool { return false })
	excerpts := &excerpter{machine: m, notes: r.notes}
	for name, n := range nodes {
		n.setContents(excerpts.of(name, new(collector)))
	}
	replayed := machine.Over(replay(nodes, nil))
	if got, err := replayed.ReadText("/undeclared"); !errors.Is(err, machine.ErrUndetermined) {
		t.Errorf("an undeclared file gave %q, %v", got, err)
	}
	for name, want := range map[string]string{"/declared": "1.2", "/twice": "1.2\nexport"} {
		if got, err := replayed.ReadText(name); got != want {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestReadingAnUnlistedVariableIsUndetermined(t *testing.T) {
	s := &Snapshot{Head: Head{Cwd: "/", Listed: diagnose.Variables(), Variables: map[string]string{"PATH": "/bin"}}}
	s.index()
	m := s.View().Machine
	for _, name := range []string{"PATH", "LD_PRELOAD", "CUDA_PATH_V12_4", "WINEPATH", "SOME_NEW_SETTING"} {
		m.WithEnv(nil).Getenv(name)
	}
	if gaps := m.Gaps(); len(gaps) != 1 || gaps[0].Path != "$SOME_NEW_SETTING" {
		t.Errorf("got the gaps %v", gaps)
	}
}

func TestFoldersBesideTheHome(t *testing.T) {
	for _, c := range []struct {
		name, home, user, passwd string
		arePeople                bool
	}{
		{name: "the home bears the login name", home: "/site/group/mkim", user: "mkim", arePeople: true},
		{name: "the home bears the account's name", home: "/site/group/mkim", passwd: "mkim:x:7:7::/:", arePeople: true},
		{name: "the user's name is unknown", home: "/site/group/mkim", arePeople: true},
		{name: "the home is a folder of a job", home: "/site/group/jobhome", user: "mkim"},
		{name: "only the account shows that", home: "/site/group/jobhome", passwd: "mkim:x:7:7::/:"},
	} {
		m := rootWith(t, map[string]string{"/etc/passwd": c.passwd})
		m = m.WithOnlyEnv(map[string]string{"HOME": c.home, "USER": c.user, "LD_LIBRARY_PATH": "/site/group/beside/lib"})
		m.UID = 7
		got := identify(m, redact.Identity{Home: c.home}, nil, nil).Path("/site/group/beside/lib")
		if strings.Contains(got, "USER2") != c.arePeople {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
