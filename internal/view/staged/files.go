package staged

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/machine"
)

// LinkFiles gives some files of a folder the same names in another.
func LinkFiles(from, to string, files []string) error {
	for _, file := range files {
		if err := LinkFile(from+"/"+file, to+"/"+file); err != nil {
			return err
		}
	}
	return nil
}

// LinkFile makes a hard link, or else a copy, and the folders above it. A symbolic link is made anew.
func LinkFile(from, to string) error {
	err := linkOr(copyFile, from, to)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(machine.HostPath(path.Dir(to)), 0o755); err != nil {
		return err
	}
	return linkOr(copyFile, from, to)
}

// linkOr falls back on another way where a hard link is not possible, as across file systems.
func linkOr(fallBack func(from, to string) error, from, to string) error {
	from = machine.HostPath(from)
	to = machine.HostPath(to)
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fallBack(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// Unrequest takes from a staged wheel the mark which says that the user asked for it by name.
func (p *Package) Unrequest() error {
	at := slices.IndexFunc(p.Files, func(file string) bool { return strings.HasSuffix(file, ".dist-info/REQUESTED") })
	if at < 0 {
		return nil
	}
	metadata := path.Dir(p.Files[at])
	record := machine.HostPath(p.Root + "/" + metadata + "/RECORD")
	text, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
		return strings.HasPrefix(line, path.Base(metadata)+"/REQUESTED,")
	})
	// The record is replaced, since it may be a link into the installer's cache.
	if err := errors.Join(os.Remove(record), os.Remove(machine.HostPath(p.Root+"/"+p.Files[at]))); err != nil {
		return err
	}
	p.Files = slices.Delete(slices.Clone(p.Files), at, at+1)
	return os.WriteFile(record, []byte(strings.Join(lines, "")), 0o666)
}
