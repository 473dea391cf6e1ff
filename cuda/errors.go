package cuda

import (
	"errors"
	"fmt"
	"strings"

	"github.com/culprit/culprit/internal/gpu/nvidia"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrAbsent means that the library is not installed, or not in the chosen installation.
	ErrAbsent = errors.New("library absent")
	// ErrLoad means that the library is there, and cannot or must not be loaded.
	ErrLoad = errors.New("library not loadable")
	// ErrSymbol means that the library lacks a function, or has it in another form.
	ErrSymbol = errors.New("function missing")
	// ErrCall means that a function returned an error code.
	ErrCall = errors.New("call failed")
	// ErrNoGPU accompanies another kind when there is no driver, or it has no GPU to offer.
	ErrNoGPU = errors.New("no GPU")
	// ErrClosed means that something was used after its Close or its context's.
	ErrClosed = errors.New("cuda: used after Close")
	// ErrArgument means that the arguments were refused before any library saw them.
	ErrArgument = errors.New("cuda: bad argument")
)

// Error is a failure to find, load or call a library.
type Error struct {
	// Library is named as in "cublas". Path is the file concerned, if there is one.
	Library, Path string
	// Function is the one that is missing, or that returned Code.
	Function string
	Code     int
	// Message says what happened. If the system's loader refused, it is in the loader's own words.
	Message string

	// Cause is the name of a page of `culprit causes`, and Reason that cause in
	// this instance. Both are empty if the machine is not known to be at fault.
	Cause, Reason string
	// Fix says what to do about the cause, and Commands how, where commands can.
	Fix      string
	Commands []string

	kinds []error
}

func (e *Error) Error() string {
	text := "cuda: " + e.Message
	if e.Cause != "" {
		text += " [" + e.Cause + "]"
		if e.Reason != "" {
			text += ": " + e.Reason
		}
	}
	if e.Fix != "" {
		text += "; fix: " + e.Fix
	}
	if commands := strings.Join(e.Commands, " && "); commands != "" && commands != e.Fix {
		text += " (" + commands + ")"
	}
	return text
}

// Unwrap returns the kinds of failure that e is.
func (e *Error) Unwrap() []error { return e.kinds }

func newError(kind error, library, message string) *Error {
	return &Error{Library: library, Message: message, kinds: []error{kind}}
}

// assume gives a driver's error the cause that its code alone suggests.
func (e *Error) assume(status *nvidia.DriverStatus) {
	e.Fix = status.Advice
	if status.Assume != "" {
		e.Cause = status.Assume
		e.Reason = status.Meaning
	}
}

func badArgument(format string, values ...any) error {
	return fmt.Errorf("%w: %s", ErrArgument, fmt.Sprintf(format, values...))
}
