package machine

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// maxLinks is the kernel's limit on symbolic links in one path.
const maxLinks = 40

// RealPath returns the absolute path of a file with no link or ".." in it.
func (m *Machine) RealPath(path string) (string, error) {
	actual, err := m.resolve(m.Abs(path))
	return actual, m.fail("open", path, err)
}

// Real is RealPath for display and comparison: a path that leads nowhere is
// only cleaned.
func (m *Machine) Real(name string) string {
	if actual, err := m.RealPath(name); err == nil {
		return actual
	}
	return path.Clean(m.Abs(name))
}

// Tidy removes "." and ".." from a path but keeps its links, so that it still
// ends in the name that was asked for.
func (m *Machine) Tidy(name string) string {
	name = m.Abs(name)
	clean := path.Clean(name)
	dir, base := path.Split(name)
	if !strings.Contains(name, "/..") || m.SameFile(dir, path.Dir(clean)) || base == ".." {
		return clean
	}
	return Join(m.Real(dir), base)
}

// Readlink returns the target of a symbolic link, or "" for anything else.
func (m *Machine) Readlink(name string) string {
	dir, base := path.Split(m.Abs(name))
	actual, err := m.resolve(dir)
	if err != nil {
		return ""
	}
	target, _ := m.link(Join(actual, base))
	return target
}

// Barrier returns the first element of a path that is closed to the user: a
// folder that may not be entered, or else the file itself.
func (m *Machine) Barrier(name string) string {
	name = path.Clean(m.Abs(name))
	for range maxLinks {
		if _, err := m.Stat(name); !errors.Is(err, syscall.EACCES) {
			break
		}
		if target := m.Readlink(name); target == "" {
			name = path.Dir(name)
		} else if path.IsAbs(target) {
			name = target
		} else {
			name = path.Join(m.Real(path.Dir(name)), target)
		}
	}
	return m.Real(name)
}

// locate returns the path under which the tree knows a file.
func (m *Machine) locate(path string) (string, error) {
	if _, ok := m.tree.(follower); ok {
		return m.Abs(path), nil
	}
	return m.resolve(m.Abs(path))
}

// link returns what one element of a path is: a link's target, "" for a
// folder, or ENOTDIR beside "" for any other file.
func (f *files) link(path string) (string, error) {
	r := f.links.Get(path, func() (r result[string]) {
		info, err := f.tree.Lstat(path)
		switch {
		case err != nil:
			r.err = err
		case info.Mode&fs.ModeSymlink != 0:
			r.value, r.err = f.tree.Readlink(path)
		case !info.Mode.IsDir():
			r.err = syscall.ENOTDIR
		}
		return r
	})
	return r.value, r.err
}

// resolve walks an absolute path as the kernel does. Absolute links and ".."
// are taken against the tree's own top, which keeps them inside a root.
func (f *files) resolve(rest string) (string, error) {
	actual := "/"
	for links := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		if name == "" || name == "." {
			continue
		}
		if name == ".." {
			actual = path.Dir(actual)
			continue
		}
		next := Join(actual, name)
		target, err := f.link(next)
		if f.caseless && errors.Is(err, syscall.ENOENT) {
			next = Join(actual, f.spelling(actual, name))
			target, err = f.link(next)
		}
		switch {
		case err == syscall.ENOTDIR && !more: //nolint:errorlint // link returns this value bare.
			return next, nil
		case err != nil:
			return "", err
		case target == "":
			actual = next
			continue
		}
		links++
		if links > maxLinks {
			return "", syscall.ELOOP
		}
		if target[0] == '/' {
			actual = "/"
		}
		if more {
			target += "/" + rest
		}
		rest = target
	}
	return actual, nil
}
