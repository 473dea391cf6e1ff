package machine

import "fmt"

// UndecidedError is an ErrUndetermined that is worded for the user as it stands.
type UndecidedError string

// Undecided formats an UndecidedError.
func Undecided(format string, args ...any) error { return UndecidedError(fmt.Sprintf(format, args...)) }

func (e UndecidedError) Error() string { return string(e) }

func (UndecidedError) Unwrap() error { return ErrUndetermined }
