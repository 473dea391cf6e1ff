package trial

import (
	"path"
	"slices"

	"github.com/culprit/culprit/internal/imports"
)

// Root returns the exception that says most about the failure, or nil. Packages
// wrap errors in their own, so that is the first to name what is lacking, or else the earliest.
func (o *Outcome) Root() *Exception {
	for i := range o.Exceptions {
		if o.Exceptions[i].Kind != "" || i == len(o.Exceptions)-1 {
			return &o.Exceptions[i]
		}
	}
	return nil
}

// Frames returns the calls that lead from the trial to its failure, the innermost last.
func (o *Outcome) Frames() []Frame {
	frames := slices.Clone(o.Stack)
	for i := range o.Exceptions {
		// An exception's frames begin where it was caught.
		frames = append(frames, o.Exceptions[i].Frames...)
		if &o.Exceptions[i] == o.Root() {
			break
		}
	}
	return frames
}

// Fault states an exception as the import model would have. It is nil for any other result.
func (o *Outcome) Fault() *imports.Fault {
	if o.Result != Raised {
		return nil
	}
	root := o.Root()
	fault := &imports.Fault{Kind: root.Kind, Module: root.Module, Name: root.Name, File: root.File}
	if root.Kind == "" {
		fault.Kind = imports.Refusal
		fault.Message = root.Message
	}
	for _, frame := range o.Frames() {
		// A module's own __getattr__ only refuses the name that its caller asked for.
		refuses := root.Kind == imports.MissingName && frame.Function == "__getattr__" && frame.File == root.File
		if !refuses && path.Base(frame.File) != workFile {
			fault.Chain = append(fault.Chain, imports.Place{Module: frame.Module, File: frame.File, Line: frame.Line})
		}
	}
	return fault
}

// GetsFurtherThan reports whether a trial fails at a later import than another, or at a later line of its work.
func (o *Outcome) GetsFurtherThan(other *Outcome) bool {
	if o.Imported != other.Imported {
		return o.Imported > other.Imported
	}
	return other.workLine() > 0 && o.workLine() > other.workLine()
}

// workLine returns the line of the work at which it failed, or 0.
func (o *Outcome) workLine() int {
	for _, frame := range o.Frames() {
		if path.Base(frame.File) == workFile {
			return frame.Line
		}
	}
	return 0
}
