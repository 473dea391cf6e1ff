package julia

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Project is one entry of the load path, or a package's own description.
type Project struct {
	File string `toml:"-"`
	// ManifestFile is "" if there is none. Resolved is the Julia that wrote it, if it says.
	ManifestFile string          `toml:"-"`
	Resolved     version.Version `toml:"-"`
	Packages     []*Package      `toml:"-"`
	// Dangling lists what the manifest's packages depend on and it has no entry for.
	Dangling []string `toml:"-"`

	Name, UUID, Manifest           string
	Version                        version.Version
	Deps, WeakDeps, Extras, Compat map[string]string
	Preferences                    map[string]table
	Workspace                      struct{ Projects []string }
}

// table is a TOML table whose keys are not known beforehand.
type table = map[string]any

// Dir returns the project's folder.
func (p *Project) Dir() string { return path.Dir(p.File) }

// firstOf returns the first of some files that exists in a folder, or "".
func firstOf(m *machine.Machine, dir string, names ...string) string {
	for _, name := range names {
		if file := machine.Join(dir, name); m.Exists(file) {
			return file
		}
	}
	return ""
}

// ProjectIn returns a folder's project file, or "".
func ProjectIn(m *machine.Machine, dir string) string {
	return firstOf(m, dir, "JuliaProject.toml", "Project.toml")
}

// decode is as strict as Julia, which reads only UTF-8 without a byte-order mark.
func decode[T any](m *machine.Machine, file string, into *T) error {
	text, err := m.Keeping(tomlExcerpt{}).ReadText(file)
	if err != nil {
		return fmt.Errorf("cannot read %s: %s", file, machine.Reason(err))
	}
	if strings.HasPrefix(text, "\ufeff") || strings.ContainsRune(text[:min(len(text), 4)], 0) {
		return fmt.Errorf("%s is UTF-16 or starts with a byte-order mark, and Julia rejects both; save it as plain UTF-8", file)
	}
	err = toml.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		if strings.Contains("\n"+text, "\n<<<<<<< ") {
			return fmt.Errorf("cannot read %s:%d: a merge has left its conflict markers in the file", file, line)
		}
		file = fmt.Sprintf("%s:%d", file, line)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return nil
}

// ReadProject reads a project file alone.
func ReadProject(m *machine.Machine, file string) (*Project, error) {
	p := &Project{File: file}
	return p, decode(m, file, p)
}

// findManifest prefers that of a workspace which the project belongs to.
func (p *Project) findManifest(m *machine.Machine, release version.Version) string {
	for dir := p.Dir(); dir != path.Dir(dir) && !release.Before("1.12"); {
		if dir = path.Dir(dir); ProjectIn(m, dir) == "" {
			continue
		}
		root, _ := ReadProject(m, ProjectIn(m, dir)) // A damaged one is nobody's workspace.
		if slices.ContainsFunc(root.Workspace.Projects, func(member string) bool { return m.SameFile(resolve(dir, member), p.Dir()) }) {
			return root.findManifest(m, release)
		}
	}
	if p.Manifest != "" && m.Exists(resolve(p.Dir(), p.Manifest)) {
		return resolve(p.Dir(), p.Manifest)
	}
	names := []string{"JuliaManifest.toml", "Manifest.toml"}
	if !release.Before("1.10.8") {
		suffix := "Manifest-v" + string(release.Cut(2)) + ".toml"
		names = append([]string{"Julia" + suffix, suffix}, names...)
	}
	return firstOf(m, p.Dir(), names...)
}

// readManifest reads either format: the first has the packages at the top, and later ones under "deps".
func (p *Project) readManifest(m *machine.Machine, release version.Version) error {
	if p.ManifestFile = p.findManifest(m, release); p.ManifestFile == "" {
		return nil
	}
	var top table
	if err := decode(m, p.ManifestFile, &top); err != nil {
		return err
	}
	p.Resolved = version.Version(text(top, "julia_version"))
	if top["manifest_format"] != nil {
		top, _ = top["deps"].(table)
	}
	entries := map[*Package]table{}
	for _, name := range slices.Sorted(maps.Keys(top)) {
		for _, entry := range listOf[table](top[name]) {
			pkg := &Package{
				Name: name, UUID: text(entry, "uuid"), Version: version.Version(text(entry, "version")), Tree: text(entry, "git-tree-sha1"),
				Tracked: text(entry, "repo-url"), Pinned: entry["pinned"] == true,
			}
			if dir := text(entry, "path"); dir != "" {
				pkg.Dir = resolve(path.Dir(p.ManifestFile), m.FromNative(dir))
				pkg.Tracked = pkg.Dir
			}
			p.Packages = append(p.Packages, pkg)
			entries[pkg] = entry
		}
	}
	byKey := map[string]*Package{}
	for _, pkg := range p.Packages {
		byKey[pkg.Name] = pkg
		byKey[pkg.UUID] = pkg
	}
	for pkg, entry := range entries {
		// Dependencies are listed by name, or with their UUIDs where two share one.
		keys := listOf[string](entry["deps"])
		uuids, _ := entry["deps"].(table)
		for _, name := range slices.Sorted(maps.Keys(uuids)) {
			keys = append(keys, text(uuids, name))
		}
		for _, key := range keys {
			if dep := byKey[key]; dep != nil {
				pkg.Deps = append(pkg.Deps, dep)
			} else {
				p.Dangling = append(p.Dangling, key)
			}
		}
	}
	slices.Sort(p.Dangling)
	p.Dangling = slices.Compact(p.Dangling)
	return nil
}

func text(t table, key string) string {
	value, _ := t[key].(string)
	return value
}

// listOf returns the elements of a TOML array that have a type.
func listOf[T any](array any) (list []T) {
	elements, _ := array.([]any)
	for _, element := range elements {
		if value, ok := element.(T); ok {
			list = append(list, value)
		}
	}
	return list
}
