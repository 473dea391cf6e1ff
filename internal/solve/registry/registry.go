// Package registry reads Julia's package registries, as folders or archives.
package registry

import (
	"archive/tar"
	"bufio"
	"cmp"

	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/typo"
)

// maxUnpacked bounds an archive, at several times the size of General.
const maxUnpacked = 1 << 30

// Set is some registries. A package that several list comes from the first.
type Set struct {
	Paths []string

	listed   map[string]listing
	byName   map[string][]string
	packages parallel.Memo[string, *Package]
}

type listing struct {
	name, dir string
	read      func(name string) (string, error)
}

// InDepots lists the registries of some depots. An archive hides the folder of its name.
func InDepots(m *machine.Machine, depots []string) (paths []string) {
	for _, depot := range depots {
		paths = append(paths, m.Glob(depot, "registries/*.toml")...)
		for _, index := range m.Glob(depot, "registries/*/Registry.toml") {
			if !m.Exists(path.Dir(index) + ".toml") {
				paths = append(paths, path.Dir(index))
			}
		}
	}
	return paths
}

// Open reads the indexes. Each path is a folder, an archive, or the TOML file that names one.
func Open(m *machine.Machine, paths []string) (*Set, error) {
	s := &Set{Paths: paths, listed: map[string]listing{}, byName: map[string][]string{}}
	for _, name := range paths {
		if err := s.add(m, name); err != nil {
			return nil, fmt.Errorf("cannot read the registry %s: %s", name, machine.Reason(err))
		}
	}
	return s, nil
}

func (s *Set) add(m *machine.Machine, name string) error {
	read, err := files(m, name)
	if err != nil {
		return err
	}
	index, err := read("Registry.toml")
	if machine.IsAbsent(err) || errors.Is(err, fs.ErrNotExist) {
		return errors.New("it has no Registry.toml")
	} else if err != nil {
		return err
	}
	return scan(index, func(section, uuid string, values []string) error {
		if _, known := s.listed[uuid]; section == "packages" && !known {
			entry := listing{field(values, "name"), field(values, "path"), read}
			s.listed[uuid] = entry
			s.byName[entry.name] = append(s.byName[entry.name], uuid)
		}
		return nil
	})
}

// UUIDs lists the packages that have a name.
func (s *Set) UUIDs(name string) []string { return s.byName[name] }

// Spelling returns a registered name that differs only in case or by ".jl", else
// one that also differs by a typo, or "".
func (s *Set) Spelling(name string) string {
	name = strings.ToLower(strings.TrimSuffix(name, ".jl"))
	var same, near string
	for other := range s.byName {
		if lower := strings.ToLower(other); lower == name {
			same = max(same, other)
		} else if typo.IsSlip(name, lower) {
			near = max(near, other)
		}
	}
	return cmp.Or(same, near)
}

func files(m *machine.Machine, name string) (func(string) (string, error), error) {
	if path.Base(name) == "Registry.toml" {
		name = path.Dir(name)
	}
	if m.IsDir(name) {
		return func(file string) (string, error) { return m.Keeping(registryExcerpt{}).ReadText(name + "/" + file) }, nil
	}
	if strings.HasSuffix(name, ".toml") {
		stub, err := m.Keeping(registryExcerpt{}).ReadText(name)
		if err == nil {
			err = scan(stub, func(_, key string, values []string) error {
				if key == "path" && len(values) == 1 {
					name = path.Join(path.Dir(name), values[0])
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	file, info, err := m.Keeping(registryExcerpt{}).Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	contents, err := unpack(bufio.NewReaderSize(io.NewSectionReader(file, 0, info.Size), 64<<10))
	return func(file string) (string, error) {
		if text, ok := contents[file]; ok {
			return text, nil
		}
		return "", fs.ErrNotExist
	}, err
}

func unpack(packed *bufio.Reader) (map[string]string, error) {
	var stream io.Reader
	var err error
	if magic, _ := packed.Peek(4); string(magic) == "\x28\xb5\x2f\xfd" {
		stream, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	} else {
		stream, err = gzip.NewReader(packed)
	}
	if err != nil {
		return nil, errors.New("it is neither a folder nor a gzip or zstd archive")
	}
	contents := map[string]string{}
	archive := tar.NewReader(io.LimitReader(stream, maxUnpacked))
	buffer := make([]byte, 32<<10)
	for {
		var text strings.Builder
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return contents, nil
		} else if err == nil {
			_, err = io.CopyBuffer(&text, io.LimitReader(archive, machine.MaxTextSize), buffer)
		}
		if err != nil {
			return nil, fmt.Errorf("the archive is damaged, or unpacks to more than 1 GiB (%s)", err.Error())
		}
		contents[path.Clean(header.Name)] = text.String()
	}
}
