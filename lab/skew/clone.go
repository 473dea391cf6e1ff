package main

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// clone makes a copy of an environment's folder out of hard links, as uv left it or as pip would have.
func clone(original string, e *environment, installer string) error {
	dir := e.dir
	if _, err := run("", nil, "cp", "-al", original, dir); err != nil {
		return err
	}
	scripts, _ := filepath.Glob(dir + "/env/bin/*") // The pattern is well formed.
	for _, script := range scripts {
		if err := rewrite(script, original, dir); err != nil {
			return err
		}
	}
	for i := range e.Env {
		e.Env[i] = strings.ReplaceAll(e.Env[i], original, dir)
	}
	if installer == "uv" {
		return nil
	}
	return e.handToPip()
}

// handToPip takes uv's marks away. pip marks only what was asked for by name.
func (e *environment) handToPip() error {
	dir := e.dir
	pip := filepath.Join(e.shared, "pip-"+e.Python)
	if _, err := os.Stat(pip); err != nil {
		if _, err := e.pip("install", "--compile-bytecode", "--target", pip, "pip"); err != nil {
			return err
		}
	}
	sites, _ := filepath.Glob(dir + "/env/lib/python*/site-packages")
	// A package may have brought pip along.
	if _, err := os.Stat(sites[0] + "/pip"); err != nil {
		parts, _ := filepath.Glob(pip + "/pip*")
		if _, err := run("", nil, "cp", slices.Concat([]string{"-al"}, parts, sites[:1])...); err != nil {
			return err
		}
	}
	folders, _ := filepath.Glob(sites[0] + "/*.dist-info")
	for _, folder := range folders {
		name, _, _ := strings.Cut(filepath.Base(folder), "-")
		name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
		if name != e.Subject.Wheel && !slices.Contains(e.Subject.Beside, name) {
			_ = os.Remove(folder + "/REQUESTED") // Not every release of uv writes one.
		}
		if err := rewrite(folder+"/INSTALLER", "uv", "pip\n"); err != nil {
			return err
		}
	}
	return rewrite(dir+"/env/pyvenv.cfg", "\nuv = ", "\nmade-with = ")
}

// rewrite replaces a small file that has some text, since to edit it would change every link to it.
func rewrite(file, old, replacement string) error {
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 64<<10 {
		return err
	}
	data, err := os.ReadFile(file)
	if err != nil || !bytes.Contains(data, []byte(old)) {
		return err
	}
	return errors.Join(os.Remove(file), os.WriteFile(file, bytes.ReplaceAll(data, []byte(old), []byte(replacement)), info.Mode()))
}

// entry is a file or folder. Those of packages count by their inode and time, which is stricter than by their gigabytes, and quicker.
type entry struct {
	info      fs.FileInfo
	byContent bool
	content   string
}

func (a entry) equals(b entry) bool {
	switch {
	case a.info == nil || b.info == nil || a.info.Mode() != b.info.Mode():
		return false
	case a.byContent || a.info.IsDir():
		return a.content == b.content
	}
	return os.SameFile(a.info, b.info) && a.info.ModTime().Equal(b.info.ModTime())
}

// tree describes all that is under the environment and the working folder, apart from compiled modules.
func tree(dir string) (map[string]entry, error) {
	entries := map[string]entry{}
	visit := func(file string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if found.Name() == "__pycache__" {
			return fs.SkipDir
		}
		var e entry
		if e.info, err = found.Info(); err != nil {
			return err
		}
		switch {
		case e.info.Mode()&fs.ModeSymlink != 0:
			e.byContent = true
			e.content, err = os.Readlink(file)
		case !found.IsDir() && !strings.Contains(file, "/site-packages/") && e.info.Size() < 1<<20:
			var content []byte
			content, err = os.ReadFile(file)
			e.byContent = true
			e.content = string(content)
		}
		entries[file] = e
		return err
	}
	return entries, errors.Join(filepath.WalkDir(dir+"/env", visit), filepath.WalkDir(workFolder(dir), visit))
}

// firstDifference returns a path at which two trees differ, or "".
func firstDifference(a, b map[string]entry) string {
	for _, file := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))) {
		if !a[file].equals(b[file]) {
			return file
		}
	}
	return ""
}
