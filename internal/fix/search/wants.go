package search

import (
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/diagnose"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/inventory/python"
)

// wants says which of the installed packages the user cares about.
type wants struct {
	// fixed must stay as they are: the user said so, or they could not be brought back.
	fixed map[string]bool
	// named were asked for, and applications are those of them that no other package requires.
	named, applications map[string]bool
	heavy               map[string]bool
}

// wantsOf takes a project's declared dependencies, or else what was installed by name, and always the subjects.
func wantsOf(d *diagnose.Diagnosis, subjects, keep []string) wants {
	w := wants{fixed: map[string]bool{"python": true}, named: map[string]bool{}, applications: map[string]bool{}}
	for _, name := range keep {
		w.fixed[name] = true
		w.fixed[python.Normalize(name)] = true
	}
	dependents := dependentsIn(d)
	names := project.Of(d.Inventory).Declared()
	if len(names) == 0 {
		names = installedByName(d, dependents)
	}
	for _, module := range subjects {
		for _, wheel := range d.Python.Recorders(strings.Split(module, ".")[0]) {
			names = append(names, wheel.Name)
		}
	}
	for _, name := range names {
		w.named[name] = true
		w.applications[name] = dependents[name] == nil
	}
	w.heavy = heavyIn(d)
	return w
}

// installedByName trusts pip's marks. uv marks every wheel, as does pip for a frozen list, and then only the graph tells.
func installedByName(d *diagnose.Diagnosis, dependents map[string][]dependency) (names []string) {
	var unrequired []string
	wheels := ownWheels(d)
	for _, wheel := range wheels {
		if d.Machine.Exists(wheel.Dir + "/REQUESTED") {
			names = append(names, wheel.Name)
		}
		if dependents[wheel.Name] == nil {
			unrequired = append(unrequired, wheel.Name)
		}
	}
	libraries := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dependents[name] == nil })
	if names == nil || 2*len(libraries) > len(wheels)-len(unrequired) {
		return unrequired
	}
	return names
}

// heavyIn finds the wheels whose other releases are likely to be large downloads too.
func heavyIn(d *diagnose.Diagnosis) map[string]bool {
	const heavySize = 300 << 20
	heavy := map[string]bool{}
	for _, wheel := range ownWheels(d) {
		var size int64
		for _, file := range wheel.NativeFiles() {
			recorded, _ := wheel.RecordedSize(file)
			size += recorded
		}
		if size > heavySize {
			heavy[wheel.Name] = true
		}
	}
	return heavy
}

// rank is higher for a package that the user would more mind to see changed.
func (w wants) rank(name string) int {
	switch {
	case w.applications[name]:
		return 2
	case w.named[name]:
		return 1
	}
	return 0
}
