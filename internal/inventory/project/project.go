// Package project reads the files that say what an environment is meant to hold:
// those of uv, Poetry and pixi, and requirements.txt.
package project

import (
	"crypto/sha256"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/version"
)

// Tool is the program that keeps an environment in step with a project's files, by the name that starts it.
type Tool string

// The tools. A requirements.txt has none.
const (
	UV     Tool = "uv"
	Poetry Tool = "poetry"
	Pixi   Tool = "pixi"
	NoTool Tool = ""
)

const pyproject = "pyproject.toml"

// Project is the folder whose files govern an environment.
type Project struct {
	Tool Tool
	Dir  string
	// Manifest is the file that people edit. Lock is "" without a tool.
	Manifest, Lock string

	machine *machine.Machine
}

// Dependency is a package that a project asks for.
type Dependency struct {
	// Name is in canonical form.
	Name  string
	Conda bool
	// Spec is "" where the manifest has a notation of its own, as Poetry's and pixi's tables do.
	Spec version.Spec
	// Extras are the package's optional features, with commas. Marker says on which machines it is wanted.
	Extras, Marker string
	// Group or Optional is the list that has it, and Member the part of a uv workspace. Each is "" for the main one.
	Group, Optional, Member string
	// File and Line are set for a requirements file.
	File string
	Line int
}

// Of returns the project of an environment, or nil. It only asks which files exist.
func Of(inv *inventory.Inventory) *Project {
	m := inv.Machine
	if inv.Prefix == "" || inv.Julia != nil {
		return nil
	}
	if inv.Conda != nil && inv.Conda.Dir == inv.Prefix && inv.Conda.Manager() == string(Pixi) {
		return OfPixi(m, inv.Prefix)
	}
	for _, dir := range candidates(m, inv.Prefix) {
		for _, tool := range []Tool{UV, Poetry} {
			lock := machine.Join(dir, string(tool)+".lock")
			if tool.uses(m, dir, inv.Prefix) && m.Exists(lock) && m.Exists(machine.Join(dir, pyproject)) {
				return &Project{Tool: tool, Dir: dir, Manifest: machine.Join(dir, pyproject), Lock: lock, machine: m}
			}
		}
	}
	dirs := []string{path.Dir(inv.Prefix)}
	if m.Getenv("VIRTUAL_ENV") == inv.Prefix || m.Getenv("CONDA_PREFIX") == inv.Prefix {
		dirs = append(dirs, m.Cwd)
	}
	for _, dir := range dirs {
		if file := machine.Join(dir, "requirements.txt"); m.Exists(file) {
			return &Project{Dir: dir, Manifest: file, machine: m}
		}
	}
	return nil
}

// candidates lists the folder around an environment, and then those in which a tool would look for its project.
func candidates(m *machine.Machine, prefix string) []string {
	dirs := []string{path.Dir(prefix)}
	for dir := m.Cwd; dir != path.Dir(dir); dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// uses reports whether the tool would take this environment for a project in a folder.
func (t Tool) uses(m *machine.Machine, dir, prefix string) bool {
	if chosen := m.FromNative(m.Getenv("UV_PROJECT_ENVIRONMENT")); t == UV && chosen != "" {
		return prefix == path.Clean(chosen) || prefix == path.Join(dir, chosen)
	}
	if prefix == machine.Join(dir, ".venv") {
		return true
	}
	if t != Poetry || !strings.Contains(path.Base(prefix), "-py") {
		return false
	}
	// Source: generate_env_name in poetry/utils/env/env_manager.py.
	sum := sha256.Sum256([]byte(m.Real(dir)))
	return strings.Contains(path.Base(prefix), "-"+base64.URLEncoding.EncodeToString(sum[:])[:8]+"-py")
}

// Managed reports whether a tool would take back a change to the environment alone. A nil Project has no tool.
func (p *Project) Managed() bool { return p != nil && p.Tool != NoTool }

// Files lists those that the tool rewrites.
func (p *Project) Files() []string {
	if !p.Managed() {
		return nil
	}
	files := []string{p.Manifest, p.Lock}
	for _, member := range p.members() {
		files = append(files, member.manifest)
	}
	return files
}

// Dependencies lists what the project asks for, in all its groups. A file that is damaged asks for nothing.
func (p *Project) Dependencies() []Dependency {
	switch {
	case p == nil:
		return nil
	case p.Tool == NoTool:
		return readRequirements(p.machine, p.Manifest, map[string]bool{})
	case p.Tool == Pixi:
		return append(p.PixiManifest().dependencies(), p.readPyproject(p.Manifest, "")...)
	}
	found := p.readPyproject(p.Manifest, "")
	for _, member := range p.members() {
		found = append(found, p.readPyproject(member.manifest, member.name)...)
	}
	return found
}

// Declared returns the names of the Dependencies, in order and once each.
func (p *Project) Declared() (names []string) {
	for _, dependency := range p.Dependencies() {
		if !slices.Contains(names, dependency.Name) {
			names = append(names, dependency.Name)
		}
	}
	return names
}

// decode fills in as much as it can. The tool itself says what is wrong with a file.
func (p *Project) decode(file string, into any) {
	if text, err := p.machine.ReadText(file); err == nil {
		_ = toml.Unmarshal([]byte(machine.WithoutBOM(text)), into)
	}
}
