package project

import (
	"cmp"
	"path"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/version"
)

// lockFile is what uv.lock and poetry.lock have in common, and uv's list of a workspace's members.
type lockFile struct {
	Manifest struct{ Members []string }
	Package  []struct {
		Name    string
		Version version.Version
		Source  struct{ Editable, Virtual string }
	}
}

// Locked returns the versions in uv's or Poetry's lock file, by name. A package can have one for each kind of machine.
func (p *Project) Locked() map[string][]version.Version {
	var lock lockFile
	p.decode(p.Lock, &lock)
	versions := map[string][]version.Version{}
	for _, pkg := range lock.Package {
		name := python.Normalize(pkg.Name)
		versions[name] = append(versions[name], pkg.Version)
	}
	return versions
}

// member is a part of a uv workspace, other than its root.
type member struct{ name, manifest string }

func (p *Project) members() (found []member) {
	if p.Tool != UV {
		return nil
	}
	var lock lockFile
	p.decode(p.Lock, &lock)
	for _, name := range lock.Manifest.Members {
		for _, pkg := range lock.Package {
			if dir := cmp.Or(pkg.Source.Editable, pkg.Source.Virtual, "."); pkg.Name == name && dir != "." {
				found = append(found, member{name, path.Join(p.Dir, dir, pyproject)})
			}
		}
	}
	return found
}
