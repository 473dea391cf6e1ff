package loader

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
	"github.com/culprit/culprit/internal/testing/elftest"
	"github.com/culprit/culprit/internal/testing/testenv"
)

// TestCacheMatchesLdconfig has the real ldconfig list and link the same folders.
func TestCacheMatchesLdconfig(t *testing.T) {
	testenv.Glibc(t)
	ldconfig := testenv.Tool(t, "ldconfig")
	root := t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for file, soname := range map[string]string{
		"a/libx.so.1.9": "libx.so.1", "a/libx.so.1.10": "libx.so.1", "b/libx.so.1.11": "libx.so.1", "b/libx.so.10": "libx.so.10",
		"a/libplain.so": "", "b/librenamed.so": "libother.so.2", "b/module.so": "module.so", "hidden/libfar.so.3.1": "libfar.so.3",
	} {
		check(elftest.File{Soname: soname}.Write(filepath.Join(root, file)))
	}
	for link, target := range map[string]string{
		"a/libx.so": "libx.so.1.9", "a/libx.so.1": "libx.so.1.9", "b/libfar.so.3.1": "../hidden/libfar.so.3.1", "b/libgone.so.1": "nowhere",
	} {
		check(os.Symlink(target, filepath.Join(root, link)))
	}
	check(os.MkdirAll(root+"/etc/conf.d", 0o755))
	for file, text := range map[string]string{
		"etc/ld.so.conf": "include /etc/conf.d/*.conf\n/b/ # last\n", "etc/conf.d/a.conf": "# first\n /a\n", "a/libempty.so.1": "",
	} {
		check(os.WriteFile(filepath.Join(root, file), []byte(text), 0o644))
	}

	before, err := machine.Rooted(root)
	check(err)
	var entries []CacheEntry
	for _, dir := range ConfiguredDirs(before, "/etc/ld.so.conf") {
		entries = append(entries, ScanForCache(before, new(object.Store), dir)...)
	}
	if output, err := exec.Command(ldconfig, "-r", root).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	data, err := os.ReadFile(root + "/etc/ld.so.cache")
	check(err)
	got := parseLibraryCache(EncodeCache(entries)).withPrefix("")
	want := parseLibraryCache(data).withPrefix("")
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("the cache lists %v, and ldconfig's %v", got, want)
	}
	for _, e := range entries {
		if target, _ := os.Readlink(filepath.Join(root, e.Dir, e.Name)); e.File != e.Name && target != e.File {
			t.Errorf("%s/%s is to lead to %s, and ldconfig made it lead to %q", e.Dir, e.Name, e.File, target)
		}
	}
}
