package julia

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/parallel"
	"github.com/culprit/culprit/internal/version"
)

// Environment is what one Julia sees with one project active.
type Environment struct {
	Installation
	Machine *machine.Machine
	Depots  []string
	// Stack is the load path's projects, the active one first.
	Stack []*Project
	// Legacy marks the package folder of a Julia before 1.0.
	Legacy bool
	// Damaged lists the files that Julia would read, and that cannot be.
	Damaged []Damage

	artifacts parallel.Memo[*Package, []Artifact]
}

// IsProject reports whether a folder holds a project, or the packages of a Julia before 1.0.
func IsProject(m *machine.Machine, dir string) bool {
	return ProjectIn(m, dir) != "" || isLegacy(m, dir)
}

func isLegacy(m *machine.Machine, dir string) bool {
	return strings.HasPrefix(path.Base(dir), "v0.") && m.Exists(dir+"/REQUIRE")
}

// Active returns the folder of the project that a Julia starts with, or "".
func (j Installation) Active(m *machine.Machine) string {
	if legacy := m.Home() + "/.julia/v" + string(j.Version.Cut(2)); isLegacy(m, legacy) {
		return legacy
	}
	for _, entry := range j.loadPath(m) {
		if entry == "@" {
			entry = cmp.Or(projectOption(m.Args), m.Getenv("JULIA_PROJECT"))
		}
		if file := j.expand(m, entry); file != "" {
			return path.Dir(file)
		}
	}
	return ""
}

// projectOption returns what --project says on Julia's command line, or "".
func projectOption(args []string) string {
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--project="); ok {
			return value
		} else if arg == "--project" {
			return "@."
		}
	}
	return ""
}

func (j Installation) loadPath(m *machine.Machine) (entries []string) {
	for _, entry := range j.entries(m.Getenv("JULIA_LOAD_PATH")) {
		if entry == "" {
			entries = append(entries, "@", "@v#.#")
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
}

// expand returns the project file that an entry of the load path names, or "".
func (j Installation) expand(m *machine.Machine, entry string) (file string) {
	switch name, named := strings.CutPrefix(entry, "@"); {
	case entry == "":
	case entry == "@.":
		for dir := m.Cwd; ; dir = path.Dir(dir) {
			if file = ProjectIn(m, dir); file != "" || dir == m.Home() || dir == path.Dir(dir) {
				break
			}
		}
	case named:
		for i := range 3 {
			name = strings.Replace(name, "#", fmt.Sprint(j.Version.Field(i)), 1)
		}
		for _, depot := range j.Depots(m) {
			file = cmp.Or(file, ProjectIn(m, depot+"/environments/"+name))
		}
	case strings.HasSuffix(entry, ".toml") && m.Exists(expandHome(m, entry)):
		return m.Tidy(expandHome(m, entry))
	default:
		return ProjectIn(m, m.Tidy(expandHome(m, entry)))
	}
	return file
}

// Open reads the project in a folder, and those stacked behind it, as a Julia
// would. Without a program, the manifest says which release that is.
func Open(m *machine.Machine, program, dir string) (*Environment, error) {
	e := &Environment{Installation: OpenInstallation(m, program), Machine: m, Legacy: isLegacy(m, dir)}
	if e.Legacy {
		e.Version = version.Find(path.Base(dir))
		e.Stack = []*Project{readLegacy(m, dir)}
		return e, nil
	}
	if err := e.push(ProjectIn(m, dir)); err != nil {
		return nil, err
	}
	e.Version = cmp.Or(e.Version, e.Stack[0].Resolved)
	e.Depots = e.Installation.Depots(m)
	for _, entry := range e.loadPath(m) {
		file := e.expand(m, entry)
		if entry == "@" || file == "" || slices.ContainsFunc(e.Stack, func(p *Project) bool { return m.SameFile(p.File, file) }) {
			continue
		}
		if err := e.push(file); err != nil {
			e.noteDamage(file, err)
		}
	}
	e.link()
	return e, nil
}

func (e *Environment) push(file string) error {
	project, err := ReadProject(e.Machine, file)
	if err == nil {
		err = project.readManifest(e.Machine, e.Version)
	}
	if err == nil {
		e.Stack = append(e.Stack, project)
	}
	return err
}

// link finds each package's source. A process holds one version of a package:
// that of the first project whose manifest has it.
func (e *Environment) link() {
	first := map[string]*Package{}
	for _, project := range e.Stack {
		for i, pkg := range project.Packages {
			if earlier := first[pkg.UUID]; earlier != nil {
				project.Packages[i] = earlier
				continue
			}
			first[pkg.UUID] = pkg
			if pkg.Tree != "" {
				pkg.Dir = e.source(pkg)
			} else if !e.Machine.IsDir(pkg.Dir) {
				pkg.Dir = ""
			}
		}
	}
	for _, pkg := range first {
		for i, dep := range pkg.Deps {
			pkg.Deps[i] = first[dep.UUID]
		}
	}
}

func (e *Environment) source(pkg *Package) string {
	slug := Slug(pkg.UUID, pkg.Tree)
	for _, name := range []string{slug, slug[:4]} {
		for _, depot := range e.Depots {
			if dir := depot + "/packages/" + pkg.Name + "/" + name; e.Machine.IsDir(dir) {
				return dir
			}
		}
	}
	return ""
}

// readLegacy takes each folder for a package. Its version is that of the METADATA
// entry whose commit is checked out, and unknown after any other checkout.
func readLegacy(m *machine.Machine, dir string) *Project {
	project := &Project{File: dir + "/REQUIRE", ManifestFile: dir + "/REQUIRE", Deps: map[string]string{}}
	for _, source := range m.Glob(dir, "*/src") {
		pkg := &Package{Dir: path.Dir(source), Name: path.Base(path.Dir(source))}
		head, _ := m.Keeping(commitExcerpt).ReadHead(pkg.Dir+"/.git/HEAD", 40)
		for _, file := range m.Glob(dir+"/METADATA/"+pkg.Name, "versions/*/sha1") {
			if commit, _ := m.Keeping(commitExcerpt).ReadHead(file, 40); commit == head {
				pkg.Version = version.Version(path.Base(path.Dir(file)))
			}
		}
		if pkg.Version == "" {
			pkg.Tracked = pkg.Dir
		}
		project.Packages = append(project.Packages, pkg)
		project.Deps[pkg.Name] = ""
	}
	return project
}

// Direct returns the package that `using NAME` loads, or nil. The first project that
// lists the name gives its UUID, which the manifest of any project may then locate.
func (e *Environment) Direct(name string) *Package {
	for _, project := range e.Stack {
		if uuid, listed := project.Deps[name]; listed {
			return e.locate(name, uuid)
		}
	}
	return nil
}

func (e *Environment) locate(name, uuid string) *Package {
	for _, project := range e.Stack {
		for _, pkg := range project.Packages {
			if pkg.Name == name && strings.EqualFold(pkg.UUID, uuid) {
				return pkg
			}
		}
	}
	return nil
}

// Bundled reports whether a name is that of a module which comes with Julia, and so needs no entry.
func (e *Environment) Bundled(name string) bool {
	for _, stdlib := range knowledge.JuliaStdlibs(cmp.Or(e.Version, "1.0.0")) {
		if stdlib.Name == name {
			return true
		}
	}
	return name == "Base" || name == "Core" || (e.Dir != "" && e.Machine.Glob(e.Dir, "share/julia/stdlib/v*/"+name) != nil)
}

// Unresolved lists the active project's dependencies that no manifest has.
func (e *Environment) Unresolved() []string {
	resolved := func(name string) bool { return e.Direct(name) != nil || e.Bundled(name) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.Stack[0].Deps)), resolved)
}

// Preferences is one package's settings.
type Preferences struct {
	// Values holds them as text, and Files says where each was set.
	Values, Files map[string]string
	// Ignored lists the files whose settings do not count, since their project does not list the package.
	Ignored []string
}

// Preferences merges a package's settings. Earlier projects win, and local files over project files.
func (e *Environment) Preferences(pkg *Package) Preferences {
	merged := Preferences{Values: map[string]string{}, Files: map[string]string{}}
	for _, project := range slices.Backward(e.Stack) {
		uuids := []string{project.UUID, project.Deps[pkg.Name], project.Extras[pkg.Name], project.WeakDeps[pkg.Name]}
		listed := slices.Contains(uuids, pkg.UUID)
		apply := func(file string, settings table) {
			if !listed && len(settings) > 0 {
				merged.Ignored = append(merged.Ignored, file)
				return
			}
			for _, key := range listOf[string](settings["__clear__"]) {
				delete(merged.Values, key)
			}
			for key, value := range settings {
				merged.Values[key] = fmt.Sprint(value)
				merged.Files[key] = file
			}
		}
		apply(project.File, project.Preferences[pkg.Name])
		var local table
		if file := firstOf(e.Machine, project.Dir(), "JuliaLocalPreferences.toml", "LocalPreferences.toml"); file != "" {
			e.noteDamage(file, decode(e.Machine, file, &local))
			settings, _ := local[pkg.Name].(table)
			apply(file, settings)
		}
	}
	return merged
}

// Damage says why a file cannot be read.
type Damage struct {
	File string
	Err  error
}

func (e *Environment) noteDamage(file string, err error) {
	if err != nil && !slices.ContainsFunc(e.Damaged, func(known Damage) bool { return known.File == file }) {
		e.Damaged = append(e.Damaged, Damage{file, err})
	}
}
