package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/cli"
)

// file is one member of a package.
type file struct {
	name       string
	content    []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

type files []file

// under returns the files with a prefix on their names.
func (list files) under(prefix string) files {
	list = slices.Clone(list)
	for i := range list {
		list[i].name = prefix + list[i].name
	}
	return list
}

func (list files) sorted() files {
	return slices.SortedFunc(slices.Values(list), func(a, b file) int { return cmp.Compare(a.name, b.name) })
}

// archive is laid out as a prefix, so that man finds the pages of a bin folder on PATH.
func (b *bundle) archive() (name string, content []byte, err error) {
	name = fmt.Sprintf("culprit-%s-%s-%s", cli.Version, strings.Replace(b.os, "darwin", "macos", 1), b.arch)
	if b.os == "windows" {
		content, err = zipped(slices.Concat(b.programs, b.licences).under(name+"/"), b.date)
		return name + ".zip", content, err
	}
	members := slices.Concat(b.programs.under("bin/"), b.share.under("share/"), b.licences.under("share/doc/culprit/"))
	content, err = tarball(members.under(name+"/"), b.date)
	return name + ".tar.gz", content, err
}

// tarball writes each file after its folders, all owned by root.
func tarball(members files, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	written := map[string]bool{}
	header := func(kind byte, name string, mode fs.FileMode, size int) error {
		return writer.WriteHeader(&tar.Header{
			Typeflag: kind, Name: name, Mode: int64(mode), Size: int64(size), ModTime: date,
			Uname: "root", Gname: "root", Format: tar.FormatGNU,
		})
	}
	for _, member := range members.sorted() {
		for i, c := range member.name {
			if dir := member.name[:i+1]; c == '/' && !written[dir] {
				written[dir] = true
				if err := header(tar.TypeDir, dir, 0o755, 0); err != nil {
					return nil, err
				}
			}
		}
		if err := header(tar.TypeReg, member.name, member.mode(), len(member.content)); err != nil {
			return nil, err
		}
		if _, err := writer.Write(member.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return gzipped(out.Bytes()), err
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestCompression) // The level is valid,
	_, _ = writer.Write(content)                                 // and it writes to memory.
	_ = writer.Close()
	return out.Bytes()
}

// zipped keeps the order of the files, and their modes.
func zipped(members files, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, member := range members {
		header := &zip.FileHeader{Name: member.name, Method: zip.Deflate, Modified: date}
		header.SetMode(member.mode())
		entry, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(member.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return out.Bytes(), err
}
