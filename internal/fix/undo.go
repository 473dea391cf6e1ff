package fix

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/shell"
)

// Undoing is what it takes to undo the newest journal entry.
type Undoing struct {
	Entry *journal.Entry
	// Commands bring back the exact package versions.
	Commands [][]string
	// Returning are the packages that get their files back from the journal.
	Returning []journal.Kept
	// Spared are packages that have changed since an interrupted fix, and are no part of it.
	Spared []string
	// Lost are packages that the manager replaced and that no index has.
	Lost []string

	// expected are all the packages that are to be installed once the commands have run.
	expected []journal.Package
	// touched are those that the fix changed, as they were before it.
	touched []journal.Package
}

// ConflictError lists what has been changed since a fix, and so keeps it from being undone.
type ConflictError struct{ Changed []string }

func (e *ConflictError) Error() string {
	return "nothing was undone, because it would overwrite later changes to " + strings.Join(e.Changed, ", ")
}

// IncompleteError lists the packages that are not as they were before a fix, after all that could be done to undo it.
type IncompleteError struct {
	Packages []string
	// Final says that trying again cannot help, so the fix is no longer on record.
	Final bool
}

func (e *IncompleteError) Error() string {
	return "these packages are not as they were before the fix: " + strings.Join(e.Packages, ", ")
}

// PlanUndo returns nil if the journal is empty.
func (s *Session) PlanUndo() (*Undoing, error) {
	entry := s.Journal.Last()
	if entry == nil {
		return nil, nil
	}
	// A script that has been created anew holds nothing to take back.
	entry.Changes = slices.DeleteFunc(entry.Changes, func(c journal.Change) bool {
		now, err := c.Now()
		return entry.Done && err == nil && c.After != nil && bytes.Contains(c.After.Content, []byte(shell.BlockEnding)) &&
			!bytes.Contains(now.Content, []byte(shell.BlockEnding))
	})
	undo := &Undoing{Entry: entry}
	conflicts := entry.Conflicts()
	if entry.Before != nil {
		d, err := s.Diagnose(nil)
		if err != nil {
			return nil, err
		}
		changed, err := undo.planPackages(d.Inventory)
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, changed...)
	}
	if conflicts != nil {
		return nil, &ConflictError{conflicts}
	}
	return undo, nil
}

// planPackages works out the way back for packages, and returns what has been changed since the fix.
func (u *Undoing) planPackages(inv *inventory.Inventory) (conflicts []string, err error) {
	now := installedPackages(inv)
	after := u.Entry.After
	if after == nil {
		after, u.Spared = probablyAfter(u.Entry, now, inv)
	}
	if u.Returning, conflicts, err = keptToReturn(inv, u.Entry, after, now); err != nil {
		return nil, err
	}
	changes, changed := restorePackages(u.Entry, after, now)
	u.touched = touchedPackages(u.Entry.Before, after)
	u.expected = afterUndoing(now, u.touched)
	for _, pkg := range u.touched {
		if pkg.Local && find(now, pkg) != pkg {
			u.Lost = append(u.Lost, pkg.Name)
		}
	}
	edited, err := u.editedSinceFix(inv, changes)
	u.Commands = undoCommands(inv, append(changes, u.reinstallSharers(inv, changes)...))
	return slices.Concat(conflicts, changed, edited), err
}

// editedSinceFix lists the files that somebody has edited in the wheels that an undo would take away.
func (u *Undoing) editedSinceFix(inv *inventory.Inventory, changes []*finding.PackageChange) (edited []string, err error) {
	finished, err := u.Entry.Saved()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, kept := range u.Returning {
		names = append(names, kept.Name)
	}
	for _, change := range changes {
		names = append(names, change.Names()...)
	}
	for _, pkg := range installedPackages(inv) {
		if u.Entry.Done && !pkg.Conda && slices.Contains(names, pkg.Name) {
			edited = append(edited, editedSince(inv, pkg.Name, finished)...)
		}
	}
	return edited, nil
}

// reinstallSharers returns the changes that give back the libraries which other wheels lose through these.
// A wheel of the user's own, or one with a patch, is counted as lost instead, since the index's copy is another.
func (u *Undoing) reinstallSharers(inv *inventory.Inventory, changes []*finding.PackageChange) []*finding.PackageChange {
	var fromIndex []journal.Package
	for _, pkg := range sharingFiles(inv, changes) {
		// A file with two owners has been overwritten by the other one.
		isPatch := func(file string) bool { return len(inv.Python.Owners(file, anyDistribution)) == 1 }
		switch {
		case slices.ContainsFunc(u.Returning, func(kept journal.Kept) bool { return !kept.Conda && kept.Name == pkg.Name }):
		case pkg.Local || slices.ContainsFunc(editedSince(inv, pkg.Name, time.Time{}), isPatch):
			u.Lost = append(u.Lost, pkg.Name)
		default:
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

// changesPackages is false for an undo that concerns only other files.
func (u *Undoing) changesPackages() bool { return u.Commands != nil || u.Returning != nil }

// Undo can be interrupted and repeated: the entry goes last.
func (s *Session) Undo(ctx context.Context, undo *Undoing) error {
	if err := undo.Entry.Restore(); err != nil {
		return err
	}
	if undo.changesPackages() && undo.Entry.Done {
		// From here on the packages are neither as before nor as after.
		undo.Entry.Done = false
		if err := s.Journal.Save(undo.Entry); err != nil {
			return err
		}
	}
	if err := s.run(ctx, undo.Commands); err != nil {
		return err
	}
	if err := s.putBack(undo); err != nil {
		return err
	}
	wrong, repeatable, err := s.notRestored(undo)
	if err != nil {
		return err
	} else if repeatable {
		return &IncompleteError{Packages: wrong}
	}
	wrong = append(wrong, undo.Lost...)
	if err := s.Journal.Forget(); err != nil || wrong == nil {
		return err
	}
	return &IncompleteError{Packages: wrong, Final: true}
}

// notRestored looks again, since an installer can succeed and yet do less, or more, than it was asked.
// Repeatable says that another undo would ask for one of these packages again.
func (s *Session) notRestored(undo *Undoing) (wrong []string, repeatable bool, err error) {
	if !undo.changesPackages() {
		return nil, false, nil
	}
	d, err := s.Diagnose(nil)
	if err != nil {
		return nil, false, err
	}
	now := installedPackages(d.Inventory)
	for _, pkg := range touchedPackages(undo.expected, now) {
		// A channel can go by another name once a package has been installed by its address.
		if is := find(now, pkg); is.Version == pkg.Version && is.Build == pkg.Build {
			continue
		}
		wrong = append(wrong, pkg.Name)
		// pixi installs only what its lock file says, which the environment need not have matched.
		locked := pkg.Conda && d.Conda.Manager() == "pixi"
		repeatable = repeatable || (find(undo.touched, pkg).Name != "" && !locked)
	}
	for _, kept := range undo.Returning {
		if !slices.Contains(wrong, kept.Name) && recordDiffers(undo.Entry, kept, d.Prefix) {
			wrong = append(wrong, kept.Name)
			repeatable = true
		}
	}
	return wrong, repeatable, nil
}
