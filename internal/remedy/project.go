package remedy

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/inventory/python"
)

// Redeclare returns a dependency, which may be empty, with a requirement's bounds. It keeps its extras, marker and place.
func Redeclare(declared project.Dependency, r finding.Requirement) project.Dependency {
	_, asked, _ := strings.Cut(strings.TrimSuffix(r.Name, "]"), "[")
	extras := slices.Concat(python.Extras(declared.Extras).Names(), python.Extras(asked).Names())
	slices.Sort(extras)
	declared.Name = python.Normalize(r.Package())
	declared.Extras = strings.Join(slices.Compact(extras), ",")
	declared.Spec = r.Spec
	return declared
}

// ProjectEdit is a change to the manifest and the lock file of a uv or Poetry project, which leaves its environment alone.
type ProjectEdit struct {
	Remove, Add []project.Dependency
	// Lock are the releases that uv is to take without being bound to them. Poetry has no such option.
	Lock []project.Dependency
	// Index is where those of Add come from, or "".
	Index string
}

// Commands writes the edit.
func (e ProjectEdit) Commands(p *project.Project) (commands [][]string) {
	// uv can edit without resolving, so the manifest has to make sense only once all edits are made.
	only := "--frozen"
	if p.Tool == project.Poetry {
		only = "--lock"
	}
	for _, d := range e.Remove {
		commands = append(commands, slices.Concat(projectCommand(p, "remove"), []string{only}, placeOf(p, d, "remove"), []string{d.Name}))
	}
	if len(e.Add) > 0 {
		setup, source := indexOptions(p, e.Index)
		commands = append(commands, setup...)
		var places [][]string
		for _, d := range e.Add {
			place := placeOf(p, d, "add")
			if !slices.ContainsFunc(places, func(other []string) bool { return slices.Equal(other, place) }) {
				places = append(places, place)
			}
		}
		for _, place := range places {
			command := slices.Concat(projectCommand(p, "add"), []string{only}, place, source)
			for _, d := range e.Add {
				if slices.Equal(placeOf(p, d, "add"), place) {
					command = append(command, d.String())
				}
			}
			commands = append(commands, command)
		}
	}
	if p.Tool != project.UV || len(commands)+len(e.Lock) == 0 {
		return commands
	}
	lock := projectCommand(p, "lock")
	for _, d := range e.Lock {
		lock = append(lock, "--upgrade-package", d.String())
	}
	return append(commands, lock)
}

func projectCommand(p *project.Project, verb ...string) []string {
	return slices.Concat([]string{string(p.Tool)}, verb, []string{"--project", p.Dir})
}

// placeOf writes the options that name a dependency's list.
func placeOf(p *project.Project, d project.Dependency, verb string) (options []string) {
	if d.Member != "" {
		options = append(options, "--package", d.Member)
	}
	if d.Group != "" {
		options = append(options, "--group", d.Group)
	}
	// Poetry finds an optional dependency by itself when it removes one.
	if d.Optional != "" && (p.Tool == project.UV || verb == "add") {
		options = append(options, "--optional", d.Optional)
	}
	return options
}

// indexOptions returns the commands that declare an index, and the options that take packages from it.
func indexOptions(p *project.Project, index string) (setup [][]string, options []string) {
	address, err := url.Parse(index)
	if index == "" || err != nil {
		return nil, nil
	}
	// The name is such as "pytorch-cu128".
	labels := strings.Split(address.Hostname(), ".")
	name := strings.Trim(labels[max(len(labels)-2, 0)]+"-"+path.Base("/"+address.Path), "-/")
	if p.Tool == project.UV {
		return nil, []string{"--index", name + "=" + index}
	}
	return [][]string{append(projectCommand(p, "source", "add"), "--priority", "explicit", name, index)}, []string{"--source", name}
}

// isDeclarable reports whether a project's tool can make a change of wheels just by adding to its manifest.
func isDeclarable(p *project.Project, change *finding.PackageChange) bool {
	adds := change.Remove == nil && !change.Reinstall && !change.Alone && !change.FromSource
	return p.Managed() && adds && (p.Tool != project.Pixi || change.Index == "")
}

// addCommands has uv or Poetry declare and install wheels, for a user to run. It does not read the manifest, which a snapshot lacks.
func addCommands(p *project.Project, change *finding.PackageChange) [][]string {
	commands, source := indexOptions(p, change.Index)
	command := append(projectCommand(p, "add"), source...)
	for _, r := range change.Install {
		switch {
		case change.Upgrade && p.Tool == project.UV:
			command = append(command, "--upgrade-package", r.Package(), r.Name+string(r.Spec))
		case change.Upgrade && r.Spec == "":
			command = append(command, r.Name+"@latest")
		default:
			command = append(command, r.Name+string(r.Spec))
		}
	}
	return append(commands, command)
}
