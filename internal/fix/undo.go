package fix

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/shell"
)

// Undoing is what it takes to undo the newest journal entry.
type Undoing struct {
	Entry *journal.Entry
	// Commands bring back the exact package versions.
	Commands [][]string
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
		return entry.Done && err == nil && c.After != nil && bytes.Contains(c.After.Content, []byte(shell.BlockEnding)) && !bytes.Contains(now.Content, []byte(shell.BlockEnding))
	})
	undo := &Undoing{Entry: entry}
	conflicts := entry.Conflicts()
	if entry.Before != nil {
		d, err := s.Diagnose(nil)
		if err != nil {
			return nil, err
		}
		now := installedPackages(d.Inventory)
		after := entry.After
		if after == nil {
			after, undo.Spared = probablyAfter(entry, now, d.Inventory)
		}
		changes, changed := restorePackages(entry, after, now)
		conflicts = append(conflicts, changed...)
		undo.touched = touchedPackages(entry.Before, after)
		undo.expected = afterUndoing(now, undo.touched)
		sharers := sharingFiles(d.Inventory, changes)
		for _, pkg := range slices.Concat(undo.touched, sharers) {
			if pkg.Local && (find(now, pkg) != pkg || slices.Contains(sharers, pkg)) {
				undo.Lost = append(undo.Lost, pkg.Name)
			}
		}
		for _, change := range installAgain(slices.DeleteFunc(sharers, func(pkg journal.Package) bool { return pkg.Local })) {
			change.Reinstall = true
			changes = append(changes, change)
		}
		undo.Commands = undoCommands(d.Inventory, changes)
	}
	if conflicts != nil {
		return nil, &ConflictError{conflicts}
	}
	return undo, nil
}

// Undo can be interrupted and repeated: the entry goes last.
func (s *Session) Undo(ctx context.Context, undo *Undoing) error {
	if err := undo.Entry.Restore(); err != nil {
		return err
	}
	if undo.Commands != nil && undo.Entry.Done {
		// From here on the packages are neither as before nor as after.
		undo.Entry.Done = false
		if err := s.Journal.Save(undo.Entry); err != nil {
			return err
		}
	}
	if err := s.run(ctx, undo.Commands); err != nil {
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
	if undo.Commands == nil {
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
	return wrong, repeatable, nil
}
