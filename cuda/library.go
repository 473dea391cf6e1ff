package cuda

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/culprit/culprit/internal/cause"
	"github.com/culprit/culprit/internal/gpu/nvidia"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/parallel"
)

// State says how far a library is known to be good.
type State int

// The states. Each implies the one before it, apart from Absent.
const (
	// Absent: there is no such file.
	Absent State = iota
	// Found: the file is there, and has not been loaded or could not be.
	Found
	// Loaded: it is in the process. That is all: a stub loads too.
	Loaded
	// Working: it has started, made a handle or compiled a kernel.
	Working
)

func (s State) String() string {
	if s < Absent || s > Working {
		return fmt.Sprintf("State(%d)", int(s))
	}
	return [...]string{"absent", "found", "loaded", "working"}[s]
}

// Library is one of NVIDIA's libraries.
type Library struct {
	stack           *Stack
	name            string
	path            func() string
	open            func() (uintptr, error)
	symbols         parallel.Memo[string, symbol]
	loaded, working atomic.Bool
}

type symbol struct {
	address uintptr
	err     error
}

func newLibrary(stack *Stack, name string) *Library {
	l := &Library{stack: stack, name: name}
	l.path = sync.OnceValue(func() string { return stack.locate(name) })
	l.open = sync.OnceValues(l.load)
	return l
}

// Path returns the file that was chosen, or "" if the library is absent.
func (l *Library) Path() string { return l.path() }

// Version returns the release that the file or its package states, or "". It loads nothing.
func (l *Library) Version() string { return l.stack.system.release(l.Path()) }

// State reports what is known so far. It loads nothing.
func (l *Library) State() State {
	switch {
	case l.working.Load():
		return Working
	case l.loaded.Load():
		return Loaded
	case l.Path() != "":
		return Found
	}
	return Absent
}

// order lists the files to open for the library.
func (l *Library) order() ([]string, error) {
	switch files := l.stack.files; {
	case l.Path() == "" && files != nil && !isDriver(l.name):
		return nil, newError(ErrAbsent, l.name, title(l.name)+" is not among Options.Files")
	case l.Path() == "":
		return nil, l.stack.system.absent(l.name)
	case slices.Contains(files, l.Path()):
		return files, nil
	case isDriver(l.name):
		return []string{l.Path()}, nil
	}
	return l.stack.system.order(l.name)
}

// Check predicts, from the files alone, whether the library would load and
// whether its parts belong together.
func (l *Library) Check() error {
	files, err := l.order()
	if err != nil {
		return err
	}
	return l.stack.system.check(l.name, l.Path(), files)
}

// Load checks the library and loads it, once. Its first use does the same.
func (l *Library) Load() error {
	_, err := l.open()
	return err
}

func (l *Library) load() (handle uintptr, err error) {
	files, err := l.order()
	if err != nil {
		return 0, err
	}
	if l.stack.files == nil {
		if err := l.stack.system.check(l.name, l.Path(), files); err != nil {
			return 0, err
		}
		if err := l.stack.system.intruder(l.name, files); err != nil {
			return 0, err
		}
	}
	for _, file := range files {
		opened, err := openFile(file)
		if err != nil {
			failure := newError(ErrLoad, l.name, err.Error())
			failure.Path = file
			failure.kinds = append(failure.kinds, err)
			l.stack.system.explainLoad(failure, files)
			return 0, failure
		}
		if file == l.Path() {
			handle = opened
		}
	}
	l.loaded.Store(true)
	return handle, nil
}

// Symbol loads the library and returns the address of a function, for use with
// purego. The name is taken literally: C's headers turn some, such as
// cuMemAlloc, into others, such as cuMemAlloc_v2.
func (l *Library) Symbol(name string) (uintptr, error) {
	found := l.symbols.Get(name, func() symbol {
		handle, err := l.open()
		if err != nil {
			return symbol{err: err}
		}
		address, err := lookUp(handle, name)
		if err != nil {
			return symbol{err: l.missing(name, err)}
		}
		return symbol{address: address}
	})
	return found.address, found.err
}

func (l *Library) missing(name string, failure error) *Error {
	e := newError(ErrSymbol, l.name, failure.Error())
	e.Path = l.Path()
	e.Function = name
	e.kinds = append(e.kinds, failure)
	switch removal := knowledge.RemovalOf(name); {
	case removal != nil && removal.Successor != "":
		e.Cause = string(cause.SymbolRemoved)
		e.Reason = fmt.Sprintf("%s %s dropped it", removal.Library, removal.Release)
		e.Fix = "call " + removal.Successor
	case isDriver(l.name):
		e.Cause = string(cause.DriverOld)
		e.Reason = "this driver does not have it"
		e.Fix = "update the driver"
	default:
		e.Cause = string(cause.ABIMismatch)
		e.Reason = "this release of " + title(l.name) + " does not have it"
		e.Fix = "use a release that has " + name
	}
	return e
}

// Call calls a function that takes integers and pointers and returns a status,
// zero for success. Convert each pointer in the call itself, as in
// uintptr(unsafe.Pointer(&x)), so that it stays valid. A function that needs a
// context must be called inside [Context.Do].
//
//go:uintptrescapes
func (l *Library) Call(name string, args ...uintptr) error {
	const maxArgs = 32
	if len(args) > maxArgs {
		return badArgument("%s is given %d arguments, and the limit is %d", name, len(args), maxArgs)
	}
	address, err := l.Symbol(name)
	if err != nil {
		return err
	}
	return l.invoke(name, address, args)
}

// invoke allocates nothing if args is on the heap already and the call succeeds.
func (l *Library) invoke(name string, address uintptr, args []uintptr) error {
	result, _, _ := purego.SyscallN(address, args...)
	return l.status(name, result)
}

// status turns what a function returned into an error.
func (l *Library) status(name string, result uintptr) error {
	code := int(int32(result))
	if code == 0 {
		return nil
	}
	e := newError(ErrCall, l.name, fmt.Sprintf("%s returned %d%s", name, code, l.statusName(code)))
	e.Path = l.Path()
	e.Function = name
	e.Code = code
	if status := nvidia.DriverStatusOf(code); status != nil && l.name == Driver {
		// These come from the caller's own work, and the machine need not be examined for them.
		const outOfMemory, noCode, newPTX, noDevice = 2, 209, 222, 100
		e.assume(status)
		if name == "cuInit" || !slices.Contains([]int{outOfMemory, noCode, newPTX}, code) {
			l.stack.system.explainStatus(e)
		}
		if code == noDevice {
			e.kinds = append(e.kinds, ErrNoGPU)
		}
	}
	return e
}

// statusName returns the library's own name for a code, in brackets, or "".
func (l *Library) statusName(code int) string {
	function := map[string]string{Driver: "cuGetErrorName", CuBLAS: "cublasGetStatusName", "cusparse": "cusparseGetErrorName"}[l.name]
	if function == "" {
		function = l.name + "GetErrorString"
	}
	address, err := l.Symbol(function)
	if err != nil {
		return ""
	}
	var text uintptr
	if l.name == Driver {
		_, _, _ = purego.SyscallN(address, uintptr(code), uintptr(unsafe.Pointer(&text)))
	} else {
		text, _, _ = purego.SyscallN(address, uintptr(code))
	}
	if text == 0 {
		return ""
	}
	start := *(**byte)(unsafe.Pointer(&text))
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(start), length)) != 0 {
		length++
	}
	return " (" + unsafe.String(start, length) + ")"
}

func cString(text string) *byte { return &append([]byte(text), 0)[0] }

func goString(buffer []byte) string {
	return string(buffer[:slices.Index(append(buffer, 0), 0)])
}
