package imports

import (
	"slices"

	"github.com/culprit/culprit/internal/imports/syntax"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/object"
)

// Limits on the work for one request. Real imports stay far below them, and code past them counts as unknown.
const (
	maxFrames     = 400
	maxCallDepth  = 12
	maxStatements = 20_000_000
	// maxCallWork is the statements and rounds that one statement of a module may set off.
	maxCallWork = 30_000
)

// follower is the modelled interpreter.
type follower struct {
	machine *machine.Machine
	python  *python.Interpreter
	finder  *finder
	sources *sources
	ahead   *readAhead
	loader  Loader
	arch    object.Arch

	// modules is sys.modules, and path is sys.path.
	modules map[string]*module
	path    []string
	// changedVariables holds the names that the code has written to in os.environ.
	changedVariables map[string]bool
	versionInfo      *collection
	hooks            hooks
	torch            torchNames
	// damaged is by top-level package.
	damaged map[string]*damage

	// steps holds those of all subjects so far.
	steps []Step
	frame *frame
	// region is the one that is being played, and regions the last one made.
	region, regions region
	// raised is the exception on its way out, or nil.
	raised *exception
	// doubts are the uncaught exceptions of code in doubt, in the module that is being imported.
	doubts []*exception
	// consulted is what the code last tested about another package.
	consulted consultation
	// premises are the absences that this round has acted on.
	premises []premise
	proofs   *proofs
	counts
}

// counts only ever matter by how they change over some code.
type counts struct {
	statements int
	// risks counts the operations that could raise for all that is known, and effects those that mattered.
	risks, effects int
}

// frame is a module's body or a call that is being played.
type frame struct {
	caller *frame
	depth  int
	// module and file hold the code, and importing is the module whose import runs it.
	module, importing *module
	file              *source
	at                syntax.Pos
	scope             *scope
	// class is the one whose body is being played, or nil.
	class *syntax.Class
	// calls counts the calls since the body of importing, and deadline is the statement count at which they stop being followed.
	calls, deadline int
	// guards counts the enclosing statements that would catch a failed import or load.
	guards int
	// try is the innermost try body of this frame, and handling the exception of the innermost handler.
	try      *tryBody
	handling *exception

	// result is what the call returns, and returns counts the return statements played.
	result  value
	returns int
	// jumps counts the break and continue statements played in doubt.
	jumps int
	// unknownLoops counts the enclosing loops whose rounds are not known.
	unknownLoops int
}

// consultation is a test of whether a module or a wheel is there, or of its version.
type consultation struct {
	module, file, distribution string
	// unloadable is set for a native file that failed to load.
	unloadable *Fault
	// by is the module whose import made the test.
	by *module
	// when is the count of statements then.
	when int
}

// newFollower returns an interpreter that has started up.
func newFollower(m *machine.Machine, interpreter *python.Interpreter, scanned *sources, loader Loader, request Request) *follower {
	f := &follower{
		machine:          m,
		python:           interpreter,
		finder:           &finder{machine: m, python: interpreter, suffixes: append(interpreter.Suffixes(request.Arch), ".py", ".pyc")},
		sources:          scanned,
		loader:           loader,
		modules:          map[string]*module{},
		path:             slices.Clone(interpreter.Path),
		changedVariables: map[string]bool{},
		damaged:          map[string]*damage{},
		versionInfo:      newVersionInfo(interpreter.Version),
		arch:             request.Arch,
		proofs:           new(proofs),
	}
	f.startUp()
	if request.Folder != "" {
		f.path = slices.Insert(f.path, 0, request.Folder)
	}
	return f
}

// follow returns a trace for each subject of a request.
func follow(m *machine.Machine, interpreter *python.Interpreter, scanned *sources, newLoader func() Loader, request Request) []*Trace {
	proved := new(proofs)
	for round := 1; ; round++ {
		f := newFollower(m, interpreter, scanned, newLoader(), request)
		f.proofs = proved
		refuted := proved.refutations
		traces := f.traceAll(request.Subjects)
		if proved.refutations == refuted || round == maxRounds {
			return traces
		}
	}
}

func (f *follower) traceAll(subjects []Subject) (traces []*Trace) {
	f.ahead = startReadAhead(f.sources, f.finder, slices.Clone(f.path))
	defer f.ahead.stop()
	for _, subject := range subjects {
		traces = append(traces, f.trace(subject))
	}
	return traces
}

// doubt makes what follows a region of its own, which may not run.
func (f *follower) doubt() {
	f.regions++
	f.region = f.regions
}

// sure reports whether the current code runs whenever something made in a region exists.
func (f *follower) sure(made region) bool { return f.region == made || f.region == certain }

func (f *follower) consult(c consultation) {
	c.by = f.frame.importing
	c.when = f.statements
	f.consulted = c
	f.effects++
}

// justConsulted reports whether the code is likely to be in the middle of checking another package.
func (f *follower) justConsulted() bool {
	const recent = 30
	return f.consulted.by == f.frame.importing && f.statements-f.consulted.when < recent
}

// spent counts one piece of work, and reports whether that is past a limit.
func (f *follower) spent() bool {
	f.statements++
	return f.statements > f.frame.deadline
}

// chain lists the statements that are being played since the body of the current module, outermost first.
func (f *follower) chain() (chain []statement) {
	for fr := f.frame; fr != nil; fr = fr.caller {
		if fr.file != nil {
			chain = append(chain, statement{fr.module, fr.file, fr.at})
		}
		if fr.calls == 0 {
			break
		}
	}
	slices.Reverse(chain)
	return chain
}

// statement is a Place whose line has not been counted yet.
type statement struct {
	module *module
	file   *source
	at     syntax.Pos
}
