package journal

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/culprit/culprit/internal/machine"
)

// Incoming is a file that is ready to be put into an environment.
type Incoming struct {
	// Path is relative to the environment, and Source is where the file lies now.
	Path, Source string
}

// Exchange moves some files of the entry's environment into the journal, and puts others in. Paths are relative to it.
// No file is ever written to, since it may be a hard link into an installer's cache.
func (j *Journal) Exchange(ctx context.Context, entry *Entry, outgoing []string, incoming []Incoming) error {
	s, err := j.beginSwap(entry)
	if err != nil {
		return err
	}
	if err := s.takeOut(outgoing); err != nil {
		return err
	}
	added, sources, err := s.makeWay(incoming)
	if err != nil {
		return err
	}
	if err := s.writeList(&list{Added: added}); err != nil {
		return err
	}
	for _, arriving := range added {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		file := string(arriving.Path)
		if arriving.Mode.IsDir() {
			err = makeFolder(s.installed(file))
		} else {
			err = linkOrCopy(sources[file], s.installed(file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeOut moves a folder whole if nothing in it stays. That is quick, and leaves no empty one for Python to take for a package.
func (s swap) takeOut(outgoing []string) error {
	spelling := newSpelling(s.prefix)
	leaving := map[string]bool{}
	folders := map[string]bool{}
	for _, file := range slices.Concat(outgoing, bytecodeOf(s.prefix, outgoing)) {
		file, err := spelling.of(file)
		if err != nil {
			return err
		}
		if info, err := os.Lstat(s.installed(file)); err != nil || info.IsDir() {
			continue
		}
		leaving[file] = true
		for dir := path.Dir(file); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		leaving[dir] = s.isEmptied(dir, leaving)
	}
	for _, file := range slices.Sorted(maps.Keys(leaving)) {
		if leaving[file] && !leaving[path.Dir(file)] {
			if err := s.keep(file, move); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s swap) isEmptied(dir string, leaving map[string]bool) bool {
	// A link to a folder is the user's, and Python needs its site folder even when that is empty.
	if info, err := os.Lstat(s.installed(dir)); err != nil || !info.IsDir() || path.Base(dir) == "site-packages" {
		return false
	}
	children, err := os.ReadDir(s.installed(dir))
	return err == nil && !slices.ContainsFunc(children, func(child os.DirEntry) bool {
		return child.Name() != bytecodeFolder && !leaving[dir+"/"+child.Name()]
	})
}

// keep puts a file or folder into the journal in one of three ways: move, linkOrCopy or copyFile.
func (s swap) keep(file string, transfer func(from, to string) error) error {
	if err := mirrorFolders(s.prefix, s.files(), path.Dir(file)); err != nil {
		return err
	}
	return transfer(s.installed(file), s.held(file))
}

// makeWay takes out whatever lies where the incoming files go. It returns all that will be new, and each file's source.
func (s swap) makeWay(incoming []Incoming) (added []item, sources map[string]string, err error) {
	spelling := newSpelling(s.prefix)
	sources = map[string]string{}
	for _, arriving := range incoming {
		file, err := spelling.of(arriving.Path)
		if err != nil {
			return nil, nil, err
		}
		sources[file] = machine.HostPath(arriving.Source)
	}
	files := slices.Sorted(maps.Keys(sources))
	known := map[string]bool{".": true}
	for _, file := range files {
		at := len(added)
		for dir := path.Dir(file); !known[dir]; dir = path.Dir(dir) {
			known[dir] = true
			if !isFolder(s.installed(dir)) {
				added = slices.Insert(added, at, item{Path: name(dir), Mode: os.ModeDir})
			}
		}
		info, err := os.Lstat(sources[file])
		if err != nil {
			return nil, nil, err
		}
		added = append(added, itemOf(file, info))
	}
	for _, file := range slices.Concat(bytecodeOf(s.prefix, files), pathsOf(added)) {
		if exists(s.installed(file)) {
			if err := s.keep(file, move); err != nil {
				return nil, nil, err
			}
		}
	}
	return added, sources, nil
}

func pathsOf(items []item) (paths []string) {
	for _, listed := range items {
		paths = append(paths, string(listed.Path))
	}
	return paths
}

// spelling gives each file of an environment one path, although links such as lib64 lead to it by several.
type spelling struct {
	prefix  string
	folders map[string]string
}

func newSpelling(prefix string) spelling {
	if resolved, err := filepath.EvalSymlinks(prefix); err == nil {
		prefix = resolved
	}
	return spelling{prefix: prefix, folders: map[string]string{".": "."}}
}

func (s spelling) of(file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("%s lies outside %s", file, s.prefix)
	}
	return path.Join(s.folder(path.Dir(file)), path.Base(file)), nil
}

// folder leaves a link that leads out of the environment as it is.
func (s spelling) folder(dir string) string {
	if known, ok := s.folders[dir]; ok {
		return known
	}
	spelt := path.Join(s.folder(path.Dir(dir)), path.Base(dir))
	if resolved, err := filepath.EvalSymlinks(filepath.Join(s.prefix, spelt)); err == nil {
		if within, err := filepath.Rel(s.prefix, resolved); err == nil && filepath.IsLocal(within) {
			spelt = filepath.ToSlash(within)
		}
	}
	s.folders[dir] = spelt
	return spelt
}
