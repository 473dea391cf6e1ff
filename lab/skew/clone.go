package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// clone makes a copy of an environment's folder out of hard links, as uv left it or as pip would have.
func clone(original, dir, installer string, r *record) error {
	if _, err := run("", nil, "cp", "-al", original, dir); err != nil {
		return err
	}
	scripts, _ := filepath.Glob(dir + "/env/bin/*") // The pattern is well formed.
	for _, script := range scripts {
		if err := rewrite(script, original, dir); err != nil {
			return err
		}
	}
	for i := range r.Env {
		r.Env[i] = strings.ReplaceAll(r.Env[i], original, dir)
	}
	if installer == "uv" {
		return nil
	}
	return handToPip(dir, r)
}

// handToPip takes uv's marks away. pip marks only what was asked for by name.
func handToPip(dir string, r *record) error {
	if _, err := run(dir, nil, "uv", "pip", "install", "--python", "env/bin/python", "--compile-bytecode", "--target", "pip", "pip"); err != nil {
		return err
	}
	sites, _ := filepath.Glob(dir + "/env/lib/python*/site-packages")
	parts, _ := filepath.Glob(dir + "/pip/pip*")
	for _, part := range parts {
		if _, err := os.Stat(filepath.Join(sites[0], filepath.Base(part))); err == nil {
			break // A package has brought pip along.
		}
		if err := os.Rename(part, filepath.Join(sites[0], filepath.Base(part))); err != nil {
			return err
		}
	}
	folders, _ := filepath.Glob(sites[0] + "/*.dist-info")
	for _, folder := range folders {
		name, _, _ := strings.Cut(filepath.Base(folder), "-")
		name = strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
		if name != r.Subject.Wheel && !slices.Contains(r.Subject.Beside, name) {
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

// tree describes each file and folder under the environment and the working folder, apart from compiled modules.
// Large files count by their size and time, since hashing gigabytes would take most of the run.
func tree(dir string) (map[string]string, error) {
	described := map[string]string{}
	visit := func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			target, _ := os.Readlink(file)
			content = []byte(target)
		case info.IsDir():
		case info.Size() > 1<<20 || strings.Contains(file, "/include/"):
			content = fmt.Append(nil, info.Size(), info.ModTime())
		default:
			content, err = os.ReadFile(file)
		}
		described[file] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(content))
		return err
	}
	return described, errors.Join(filepath.WalkDir(dir+"/env", visit), filepath.WalkDir(workFolder(dir), visit))
}

// firstDifference returns a path at which two trees differ, or "".
func firstDifference(a, b map[string]string) string {
	for _, file := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))) {
		if a[file] != b[file] {
			return file
		}
	}
	return ""
}
