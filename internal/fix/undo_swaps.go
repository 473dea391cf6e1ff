package fix

import (
	"maps"
	"slices"

	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/packaging"
	"github.com/culprit/culprit/internal/journal"
)

// planSwapsBack works out the return of the kept files, and returns what has been changed since the fix.
// Others' later changes are left alone, and refused only where they lie in the way.
func (u *Undoing) planSwapsBack(inv *inventory.Inventory) (conflicts []string, err error) {
	if u.way, err = u.Entry.WayBack(); err != nil {
		return nil, err
	}
	u.notePackages()
	u.spared = map[string]bool{}
	changed := map[string]bool{}
	addAll(changed, u.way.Changed)
	for _, pkg := range owners(inv) {
		brought := u.way.Brought(pkg.record)
		later := !brought && !sameRelease(pkg.Package, find(u.Entry.Before, pkg.Package))
		switch {
		case later && u.concerns(pkg.Name):
			conflicts = append(conflicts, "the package "+pkg.Name)
		case later:
			addAll(u.spared, pkg.files())
			u.Spared = append(u.Spared, pkg.Name)
			u.noteUnmet(inv, pkg)
		case brought || u.concerns(pkg.Name):
			conflicts = append(conflicts, pkg.takeEdits(inv, changed)...)
		}
	}
	// What is left belongs to no package of the fix's, as conda's history does.
	for _, file := range slices.Sorted(maps.Keys(changed)) {
		if !u.spared[file] {
			u.spared[file] = true
			u.Spared = append(u.Spared, file)
		}
	}
	u.Lost = slices.DeleteFunc(u.way.Lost, func(file string) bool { return u.spared[file] })
	return conflicts, nil
}

// notePackages lists what the fix changed, or was to change.
func (u *Undoing) notePackages() {
	var touched []journal.Package
	if u.Entry.After != nil {
		touched = touchedPackages(u.Entry.Before, u.Entry.After)
	}
	for _, pkg := range u.Entry.Before {
		if _, named := u.Entry.Named[pkg.Name]; named || find(touched, pkg).Name != "" {
			u.Returning = append(u.Returning, pkg)
		}
	}
	for _, pkg := range touched {
		if find(u.Entry.Before, pkg).Name == "" {
			u.Leaving = append(u.Leaving, pkg.Name)
		}
	}
}

// noteUnmet finds what a wheel that was installed after the fix needs of the fix's packages.
func (u *Undoing) noteUnmet(inv *inventory.Inventory, later owner) {
	if later.wheel == nil {
		return
	}
	for _, r := range later.wheel.Requirements() {
		now := inv.Python.Distribution(r.Name)
		if r.Extra != "" || r.Conditional || now == nil || !packaging.Allows(r.Spec, now.Version) {
			continue
		}
		breaks := func(old journal.Package) bool { return old.Name == r.Name && !packaging.Allows(r.Spec, old.Version) }
		if slices.Contains(u.Leaving, r.Name) || slices.ContainsFunc(u.Returning, breaks) {
			u.Unmet = append(u.Unmet, Unmet{Wheel: later.Name, Needs: r})
		}
	}
}

func (u *Undoing) concerns(name string) bool {
	_, named := u.Entry.Named[name]
	return named || slices.Contains(u.Leaving, name) ||
		slices.ContainsFunc(u.Returning, func(pkg journal.Package) bool { return pkg.Name == name })
}

// takeEdits takes a package's files out of the changed ones, and returns those that hold somebody's work.
// A wheel's file that is as its RECORD says has only been installed again, or copied.
func (o owner) takeEdits(inv *inventory.Inventory, changed map[string]bool) (edited []string) {
	if o.wheel == nil {
		for _, file := range o.files() {
			if changed[file] {
				edited = append(edited, inv.Prefix+"/"+file)
			}
		}
		return edited
	}
	for _, file := range o.wheel.RecordedFiles() {
		relative := relativeTo(inv, file.Path)
		if changed[relative] && isEdited(file) {
			edited = append(edited, file.Path)
		}
		delete(changed, relative)
	}
	return edited
}
