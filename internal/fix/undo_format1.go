package fix

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/solve"
)

// An entry of format 1 kept no files. It lists the packages by name and version, and their installer gets them again.

// planReinstalling works out the way back, and returns what has been changed since the fix.
func (u *Undoing) planReinstalling(inv *inventory.Inventory) (conflicts []string, err error) {
	now := installedPackages(inv)
	after := u.Entry.After
	if after == nil {
		after, u.Spared = probablyAfter(u.Entry, now, inv)
	}
	changes, conflicts := restorePackages(u.Entry, after, now)
	u.touched = touchedPackages(u.Entry.Before, after)
	u.expected = afterUndoing(now, u.touched)
	for _, pkg := range u.touched {
		if pkg.Local && find(now, pkg) != pkg {
			u.Lost = append(u.Lost, pkg.Name)
		}
	}
	u.Commands = undoCommands(inv, append(changes, u.reinstallSharers(inv, changes)...))
	if !u.Entry.Done {
		return conflicts, nil
	}
	finished, err := u.Entry.Saved()
	for _, change := range changes {
		for _, name := range change.Names() {
			if find(now, journal.Package{Name: name}).Name != "" {
				conflicts = append(conflicts, editedSince(inv, name, finished)...)
			}
		}
	}
	return conflicts, err
}

// editedSince returns the files of a wheel that were written after a time, and are not as its RECORD says.
func editedSince(inv *inventory.Inventory, name string, since time.Time) (edited []string) {
	for _, file := range inv.Python.Distribution(name).RecordedFiles() {
		info, err := os.Stat(machine.HostPath(file.Path))
		if err == nil && info.ModTime().After(since) && isEdited(file) {
			edited = append(edited, file.Path)
		}
	}
	return edited
}

// reinstallSharers returns the changes that give back the libraries which other wheels lose through these.
// A wheel of the user's own, or one with a patch, is counted as lost instead, since the index's copy is another.
func (u *Undoing) reinstallSharers(inv *inventory.Inventory, changes []*finding.PackageChange) []*finding.PackageChange {
	var fromIndex []journal.Package
	// A file with two owners has been overwritten by the other one.
	isPatch := func(file string) bool { return len(inv.Python.Owners(file, anyDistribution)) == 1 }
	for _, pkg := range sharingFiles(inv, changes) {
		if pkg.Local || slices.ContainsFunc(editedSince(inv, pkg.Name, time.Time{}), isPatch) {
			u.Lost = append(u.Lost, pkg.Name)
		} else {
			fromIndex = append(fromIndex, pkg)
		}
	}
	reinstalls := installAgain(fromIndex)
	for _, change := range reinstalls {
		change.Reinstall = true
	}
	return reinstalls
}

func anyDistribution(*python.Distribution) bool { return true }

// reinstall runs the commands and looks again, since an installer can succeed and yet do less, or more, than it was asked.
func (s *Session) reinstall(ctx context.Context, undo *Undoing) error {
	if err := s.run(ctx, undo.Commands); err != nil {
		return err
	}
	d, err := s.TakeStock()
	if err != nil {
		return err
	}
	now := installedPackages(d.Inventory)
	var wrong []string
	repeatable := false
	for _, pkg := range touchedPackages(undo.expected, now) {
		if sameRelease(find(now, pkg), pkg) {
			continue
		}
		wrong = append(wrong, pkg.Name)
		// pixi installs only what its lock file says, which the environment need not have matched.
		locked := pkg.Conda && d.Conda.Manager() == "pixi"
		repeatable = repeatable || (find(undo.touched, pkg).Name != "" && !locked)
	}
	if repeatable {
		return &IncompleteError{Different: wrong}
	}
	undo.Lost = append(wrong, undo.Lost...)
	return nil
}

func undoCommands(inv *inventory.Inventory, changes []*finding.PackageChange) (commands [][]string) {
	// pixi installs what its restored lock file says.
	var locked []finding.Requirement
	usesPixi := false
	for _, change := range changes {
		if remedy.IsPixi(inv, change) {
			locked = append(locked, change.Install...)
			usesPixi = true
		} else {
			commands = append(commands, remedy.PackageCommands(inv, change)...)
		}
	}
	if usesPixi {
		commands = append(commands, remedy.PixiSync(inv, locked))
	}
	return commands
}

// afterUndoing returns what is installed once the touched packages are back, except for those that no index has.
func afterUndoing(now, touched []journal.Package) (expected []journal.Package) {
	returning := slices.DeleteFunc(slices.Clone(touched), func(pkg journal.Package) bool { return pkg.Local })
	for _, pkg := range now {
		if find(returning, pkg).Name == "" {
			expected = append(expected, pkg)
		}
	}
	for _, pkg := range returning {
		if pkg.Version != "" {
			expected = append(expected, pkg)
		}
	}
	return expected
}

// sharingFiles returns the wheels that stay, and that lose libraries when these changes remove another owner of them.
func sharingFiles(inv *inventory.Inventory, changes []*finding.PackageChange) (sharers []journal.Package) {
	var changed, files []string
	for _, change := range changes {
		changed = append(changed, change.Names()...)
		for _, name := range change.Remove {
			if d := inv.Python.Distribution(name); d != nil && !change.Conda {
				files = append(files, d.NativeFiles()...)
			}
		}
	}
	removed := func(file string) bool { return slices.Contains(files, file) }
	for _, pkg := range installedPackages(inv) {
		if !pkg.Conda && !slices.Contains(changed, pkg.Name) &&
			slices.ContainsFunc(inv.Python.Distribution(pkg.Name).NativeFiles(), removed) {
			sharers = append(sharers, pkg)
		}
	}
	return sharers
}

// installAgain returns the changes that install exactly these packages by name, one for each place that they come from.
func installAgain(packages []journal.Package) (changes []*finding.PackageChange) {
	for _, pkg := range packages {
		index := cmp.Or(pkg.Channel, solve.IndexOf(pkg.Name, pkg.Version))
		i := slices.IndexFunc(changes, func(c *finding.PackageChange) bool { return c.Conda == pkg.Conda && c.Index == index })
		if i < 0 {
			i = len(changes)
			changes = append(changes, &finding.PackageChange{Conda: pkg.Conda, Alone: true, Index: index})
		}
		requirement := finding.Pin(pkg.Name, pkg.Version)
		requirement.Build = pkg.Build
		changes[i].Install = append(changes[i].Install, requirement)
	}
	return changes
}

// probablyAfter stands in for the list that an interrupted fix never wrote. The
// manager can have changed only the named packages and what they require, so
// any other change is the user's.
func probablyAfter(entry *journal.Entry, now []journal.Package, inv *inventory.Inventory) (after []journal.Package, spared []string) {
	reached := map[string]bool{}
	var reach func(name string)
	reach = func(name string) {
		if reached[python.Normalize(name)] {
			return
		}
		reached[python.Normalize(name)] = true
		if pkg := inv.Conda.Package(name); pkg != nil {
			for _, spec := range inv.Conda.Record(pkg).Depends {
				needed, _, _ := strings.Cut(spec, " ")
				reach(needed)
			}
		}
		if inv.Python != nil && inv.Python.Distribution(name) != nil {
			for _, requirement := range inv.Python.Distribution(name).Requirements() {
				if requirement.Extra == "" || strings.HasPrefix(requirement.Name, "nvidia-") {
					reach(requirement.Name)
				}
			}
		}
	}
	for name := range entry.Named {
		reach(name)
	}
	for i, pkg := range slices.Concat(now, entry.Before) {
		was := find(entry.Before, pkg)
		is := find(now, pkg)
		if i >= len(now) && is.Name != "" {
			continue
		}
		asked := entry.Named[pkg.Name]
		if was != is && (!reached[python.Normalize(pkg.Name)] || (is.Name != "" && asked != "" && !asked.Allows(is.Version))) {
			is = was
			spared = append(spared, pkg.Name)
		}
		if is.Name != "" {
			after = append(after, is)
		}
	}
	return after, spared
}

// restorePackages returns the changes that lead back, and the packages that the
// fix touched and someone has changed again. Others' later changes are left alone.
func restorePackages(entry *journal.Entry, after, now []journal.Package) (changes []*finding.PackageChange, conflicts []string) {
	condaRemoval := &finding.PackageChange{Conda: true}
	wheelRemoval := new(finding.PackageChange)
	var returning []journal.Package
	for _, touched := range touchedPackages(entry.Before, after) {
		was := find(entry.Before, touched)
		became := find(after, touched)
		is := find(now, touched)
		switch {
		case is == was || was.Local:
		case is != became && (entry.Done || is.Name != ""):
			conflicts = append(conflicts, "the package "+touched.Name)
		case was.Name != "":
			returning = append(returning, was)
		case touched.Conda:
			condaRemoval.Remove = append(condaRemoval.Remove, touched.Name)
		default:
			wheelRemoval.Remove = append(wheelRemoval.Remove, touched.Name)
		}
	}
	// Removals come first, since a package that was added may own files of one that comes back.
	for _, removal := range []*finding.PackageChange{condaRemoval, wheelRemoval} {
		if removal.Remove != nil {
			changes = append(changes, removal)
		}
	}
	return append(changes, installAgain(returning)...), conflicts
}
