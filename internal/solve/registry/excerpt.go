package registry

import (
	"archive/tar"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/culprit/culprit/internal/machine"
)

// Consulted lists the UUIDs of the packages that have been read. A nil Set has none.
func (s *Set) Consulted() []string {
	if s == nil {
		return nil
	}
	return s.packages.Keys()
}

// registryExcerpt keeps a file of a registry, or its whole archive, as it would be if only the consulted packages were registered.
type registryExcerpt struct{}

func (registryExcerpt) Of(file machine.Original) (string, bool) {
	uuids := file.Snapshot.JuliaPackages()
	switch {
	case path.Base(file.Path) == "Registry.toml":
		index, _ := shortIndex(file.Text(), uuids)
		return index, true
	case path.Ext(file.Path) == ".toml":
		return file.Text(), true
	}
	return shortArchive(file.Machine, file.Path, uuids), true
}

func shortArchive(m *machine.Machine, file string, uuids []string) string {
	read, err := files(m, file)
	if err != nil {
		return ""
	}
	var out strings.Builder
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	// All of it is written to memory, which cannot fail.
	add := func(name, text string) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
		_, _ = archive.Write([]byte(text))
	}
	index, _ := read("Registry.toml")
	index, dirs := shortIndex(index, uuids)
	add("Registry.toml", index)
	for _, dir := range dirs {
		for _, name := range []string{"Versions", "Deps", "Compat", "WeakDeps", "WeakCompat"} {
			if text, err := read(dir + "/" + name + ".toml"); err == nil {
				add(dir+"/"+name+".toml", text)
			}
		}
	}
	_ = archive.Close()
	_ = packed.Close()
	return out.String()
}

func shortIndex(index string, uuids []string) (short string, dirs []string) {
	short = "[packages]\n"
	_ = scan(index, func(section, uuid string, values []string) error { // The rest of a damaged index is left out.
		if section == "packages" && slices.Contains(uuids, uuid) {
			short += fmt.Sprintf("%s = { name = %q, path = %q }\n", uuid, field(values, "name"), field(values, "path"))
			dirs = append(dirs, field(values, "path"))
		}
		return nil
	})
	return short, dirs
}
