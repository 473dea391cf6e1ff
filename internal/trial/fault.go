package trial

import (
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
		fault.Chain = append(fault.Chain, imports.Place{Module: frame.Module, File: frame.File, Line: frame.Line})
	}
	return fault
}
