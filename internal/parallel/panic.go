package parallel

import (
	"fmt"
	"runtime/debug"
)

// Panic is a panic that was caught, with the stack of the goroutine that raised it.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprint("internal error: ", p.Value) }

// IsFault reports whether memory could not be read, as happens when a mapped file shrinks.
func (p *Panic) IsFault() bool {
	_, hasAddress := p.Value.(interface{ Addr() uintptr })
	return hasAddress
}

// Catch runs work, and returns its panic or nil. A goroutine needs one of its own, or its panic ends the process.
func Catch(work func()) (caught *Panic) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *Panic:
			caught = value
		default:
			caught = &Panic{Value: value, Stack: debug.Stack()}
		}
	}()
	work()
	return nil
}
