//go:build linux

package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// tree describes all that is in a folder: modes, links and contents, and the times by which Python judges its bytecode.
type tree map[string]string

func treeOf(dir string) tree {
	described := tree{}
	must(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		target, _ := os.Readlink(filepath.Join(dir, name)) // Most are no links.
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(filepath.Join(dir, name))
		}
		described[name] = fmt.Sprintf("%v %s %x", info.Mode(), target, sha256.Sum256(content))
		if strings.HasSuffix(name, ".py") && target == "" {
			described[name] += info.ModTime().String()
		}
		return err
	}))
	return described
}

// differences lists the paths at which two trees differ.
func (t tree) differences(other tree) []string {
	names := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(t)), maps.Keys(other))))
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return t[name] == other[name] })
}

// shape leaves out the journal, and all about a file but its name.
func (t tree) shape() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return strings.Contains(name, ".culprit") })
}
