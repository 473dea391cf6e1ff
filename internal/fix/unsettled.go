package fix

import (
	"slices"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/project"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/version"
)

// Unsettled is a place where a project's files would bring back what a fix has changed.
type Unsettled struct {
	File string `json:"file"`
	// Line is 0 where there is none to change, as in a lock file.
	Line int `json:"line,omitempty"`
	// Has and Needs are requirements. Has is "" if one is to be added, and Needs if one is to go.
	Has   string `json:"has,omitempty"`
	Needs string `json:"needs,omitempty"`
}

// UnsettledBy compares a project's files with an environment in which some steps have been carried out.
func UnsettledBy(inv *inventory.Inventory, steps []Step) (found []Unsettled) {
	p := project.Of(inv)
	if p == nil || p.Tool == project.Pixi {
		return nil
	}
	var names []string
	var requirements []finding.Requirement
	for _, step := range steps {
		change := step.Fix.Remedy.Packages
		if change == nil || change.Conda {
			continue
		}
		names = append(names, change.Names()...)
		if step.Staged != nil {
			requirements = append(requirements, step.Staged.Requirements...)
		} else {
			requirements = append(requirements, change.Install...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if p.Managed() {
			found = append(found, unsettledInLock(p, name, inv.Python.Distribution(name))...)
		} else {
			found = append(found, unsettledInList(declarer{inv: inv, project: p}, name, requirements)...)
		}
	}
	return found
}

func unsettledInLock(p *project.Project, name string, installed *python.Distribution) []Unsettled {
	locked := p.Locked()
	if locked[name] == nil || (installed != nil && isLocked(locked, name, installed.Version)) {
		return nil
	}
	place := Unsettled{File: p.Lock, Has: name + "==" + string(locked[name][0])}
	if installed != nil {
		place.Needs = name + "==" + string(installed.Version)
	}
	return []Unsettled{place}
}

// unsettledInList also bounds a line that allows the new release, if the fix was to keep others out.
func unsettledInList(d declarer, name string, requirements []finding.Requirement) (found []Unsettled) {
	installed := d.inv.Python.Distribution(name)
	needed := finding.Requirement{Name: name}
	at := slices.IndexFunc(requirements, func(r finding.Requirement) bool { return r.Package() == name })
	if at >= 0 {
		needed = requirements[at]
	}
	declarations := d.declarations(name)
	for _, declared := range declarations {
		place := Unsettled{File: declared.File, Line: declared.Line, Has: declared.String()}
		switch {
		case installed == nil:
		case !declared.Spec.Allows(installed.Version) || needed.Spec.Exact() != "":
			place.Needs = remedy.Redeclare(declared, finding.Pin(needed.Name, installed.Version)).String()
		case needed.Spec != "" && declared.Spec.Exact() == "":
			bounded := finding.Requirement{Name: needed.Name, Spec: version.Intersect(declared.Spec, needed.Spec)}
			place.Needs = remedy.Redeclare(declared, bounded).String()
		default:
			continue
		}
		if place.Needs != place.Has {
			found = append(found, place)
		}
	}
	if declarations == nil && at >= 0 && installed != nil {
		found = append(found, Unsettled{File: d.project.Manifest, Needs: needed.Name + string(needed.Spec)})
	}
	return found
}
