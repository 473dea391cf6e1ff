package fix

import (
	"bytes"
	"context"
	"slices"

	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/journal"
	"github.com/culprit/culprit/internal/rules/rule"
	"github.com/culprit/culprit/internal/shell"
)

// Undoing is what it takes to undo the newest journal entry.
type Undoing struct {
	Entry *journal.Entry
	// Returning are the packages that get their files back from the journal, and Leaving those that the fix added.
	Returning []journal.Package
	Leaving   []string
	// Commands bring back the packages of an entry that kept no files.
	Commands [][]string
	// Spared are packages and files that have changed since the fix, and are no part of it.
	Spared []string
	// Unmet are the requirements of spared wheels that hold now, and will not afterwards.
	Unmet []Unmet
	// Lost are packages and files that an installer replaced, and that neither the journal nor an index has.
	Lost []string

	// way is nil for an entry that kept no files. It is to leave the spared ones alone.
	way    *journal.WayBack
	spared map[string]bool
	// expected are all the packages that are to be installed once the commands have run.
	expected []journal.Package
	// touched are those that the commands change, as they were before the fix.
	touched []journal.Package
}

// Unmet is a wheel's requirement.
type Unmet struct {
	Wheel string
	Needs python.Requirement
}

// ConflictError lists what has been changed since a fix, and so keeps it from being undone.
type ConflictError struct{ Changed []string }

func (e *ConflictError) Error() string {
	return "nothing was undone, because it would overwrite later changes to " + rule.List(e.Changed)
}

// IncompleteError lists the packages and files that are not as they were before a fix, after all that could be done to undo it.
type IncompleteError struct {
	Different []string
	// Final says that trying again cannot help, so the fix is no longer on record.
	Final bool
}

func (e *IncompleteError) Error() string {
	return "these are not as they were before the fix: " + rule.List(e.Different)
}

// PlanUndo returns nil if the journal has nothing to undo.
func (s *Session) PlanUndo() (*Undoing, error) {
	entry := s.Journal.Last()
	if entry == nil || entry.Permanent {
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
	if entry.Before != nil || entry.Prefix != "" {
		d, err := s.TakeStock()
		if err != nil {
			return nil, err
		}
		plan := undo.planSwapsBack
		if entry.Prefix == "" {
			plan = undo.planReinstalling
		}
		changed, err := plan(d.Inventory)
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

// Undo can be interrupted and repeated: the entry goes last.
func (s *Session) Undo(ctx context.Context, undo *Undoing) error {
	if undo.way != nil || undo.Commands != nil {
		if err := s.Journal.BeginUndo(undo.Entry); err != nil {
			return err
		}
	}
	if undo.way != nil {
		if err := undo.way.Go(undo.spared); err != nil {
			return err
		}
	}
	if err := undo.Entry.Restore(); err != nil {
		return err
	}
	if undo.Commands != nil {
		if err := s.reinstall(ctx, undo); err != nil {
			return err
		}
	}
	if err := s.Journal.Forget(); err != nil || len(undo.Lost) == 0 {
		return err
	}
	return &IncompleteError{Different: undo.Lost, Final: true}
}

// Drop gives up undoing the fixes on record, and frees the files that were kept for it.
func (s *Session) Drop() error { return s.Journal.Drop(recorded(s.Journal.Entries)) }
