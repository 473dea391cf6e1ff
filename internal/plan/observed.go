package plan

import (
	"slices"

	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/object"
)

// Adopt loads into the host the libraries that a real process had mapped, so
// that plans start from what really happened. It returns their modules.
func (t *Simulator) Adopt(files []string) map[*loader.Module]bool {
	bySoname := map[string]string{}
	for _, name := range files {
		if file := t.Inventory.Open(name); file != nil && file.Soname != "" && bySoname[file.Soname] == "" {
			bySoname[file.Soname] = name
		}
	}
	adopted := map[*loader.Module]bool{}
	visited := map[string]bool{"": true}
	var adopt func(name string)
	adopt = func(name string) {
		file := t.Inventory.Open(name)
		if visited[name] || file == nil || file.Kind != object.Library {
			return
		}
		visited[name] = true
		// Dependencies go first, so that the real choice of each stands.
		for _, needed := range file.Needed {
			adopt(bySoname[needed])
		}
		// The real scopes are unknown, and global ones raise no false alarm.
		if load := t.Host.Open(name, t.Host.Program, loader.Mode{Global: true, Lazy: true}); !load.Failed() {
			for _, module := range load.Added {
				adopted[module] = true
			}
		}
	}
	for _, name := range files {
		adopt(name)
	}
	return adopted
}

// Imported lists the frameworks that some of these files belong to, in their order.
func (t *Simulator) Imported(files []string) (names []string) {
	for _, name := range files {
		f := t.FrameworkOf(name)
		if f != nil && !f.OnRequest && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Watched lists the imports that some plan covers.
func Watched() (modules []string) {
	for _, name := range Names() {
		if plan := Named(name); !plan.Support {
			if !plan.OnRequest {
				modules = append(modules, name)
			}
			for _, stage := range plan.Stages {
				if stage.Module != "" && !slices.Contains(modules, stage.Module) {
					modules = append(modules, stage.Module)
				}
			}
		}
	}
	return modules
}
