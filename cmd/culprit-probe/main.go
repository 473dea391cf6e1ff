// Command culprit-probe does the real GPU work of `culprit probe`.
//
// It is a program of its own because it needs the system's loader, and so can
// die of the faults that culprit has to outlive.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/culprit/culprit/cuda"
	"github.com/culprit/culprit/internal/knowledge"
	"github.com/culprit/culprit/internal/probe/wire"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "culprit-probe:", err)
		os.Exit(2)
	}
}

func run() error {
	if !slices.Equal(os.Args[1:], []string{"--child"}) {
		return errors.New("this is a helper; keep it beside culprit, and run `culprit probe`")
	}
	var request wire.Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil || request.Version != wire.Version || len(request.Stages) == 0 {
		return errors.New("it is of another release than culprit; install the two together")
	}
	p := &prober{
		out:         json.NewEncoder(os.NewFile(request.Results, "results")),
		driverFiles: append([]string{}, request.Stages[0].Files...),
		atOnce:      request.AtOnce,
	}
	if p.atOnce {
		return p.runAtOnce(request.Stages)
	}
	return p.runInTurn(request.Stages)
}

// prober is the state that the stages share.
type prober struct {
	out         *json.Encoder
	driverFiles []string
	atOnce      bool
	devices     []cuda.Device
	// first is the first GPU that works, on which the later stages run. It is never closed,
	// so that they share its context.
	first *cuda.Context
	// failed is set once a failure has been sent.
	failed bool
}

func (p *prober) runInTurn(stages []wire.Stage) error {
	for _, stage := range stages {
		result := wire.Result{Stage: stage.Name}
		failure := p.prepare(stage)(&result)
		// A failure can leave the context unusable, so the parent starts afresh for the rest.
		if err := p.send(&result, failure); err != nil || (failure != nil && (stage.Name != wire.GPU || p.first == nil)) {
			return err
		}
	}
	return nil
}

// prepare opens the files of a library's stage, and returns the work that needs the stages before it.
func (p *prober) prepare(stage wire.Stage) (work func(*wire.Result) error) {
	switch stage.Name {
	case wire.States:
		return readStates
	case wire.Driver:
		return p.startDriver
	case wire.GPU:
		return p.tryEachGPU
	case wire.Kernel:
		return func(*wire.Result) error { return runKernel(p.first, []byte(scalePTX)) }
	}
	compute := map[string]func(*stageState) error{
		wire.NVRTC: compile, wire.CuBLAS: multiply, wire.CuDNN: convolve, wire.CuSPARSE: multiplySparse,
	}[stage.Name]
	if compute == nil {
		return func(*wire.Result) error { return unsupported(fmt.Sprintf("there is no stage %q", stage.Name)) }
	}
	// A stack of its own keeps the files of later stages out of this one.
	stack, err := cuda.Find(cuda.Options{Files: slices.Concat(p.driverFiles, stage.Files)})
	if err == nil {
		err = stack.Library(stage.Name).Load()
	}
	if err != nil {
		return func(*wire.Result) error { return err }
	}
	return func(result *wire.Result) error { return p.computeWith(stack, compute, result) }
}

func (p *prober) computeWith(stack *cuda.Stack, compute func(*stageState) error, result *wire.Result) error {
	devices, err := stack.Devices()
	if err != nil {
		return err
	}
	context, err := devices[p.first.Device().Index].Open()
	if err != nil {
		return err
	}
	b := &stageState{stack: stack, context: context, result: result}
	return b.allowForFullGPU(compute(b))
}

// unsupported is a failure that is the probe's own, and says nothing about the libraries.
type unsupported string

func (u unsupported) Error() string { return string(u) }

func (unsupported) Unwrap() error { return errors.ErrUnsupported }

func (p *prober) send(result *wire.Result, failure error) error {
	if failure != nil {
		p.failed = true
		result.Error = failure.Error()
		result.Unsupported = errors.Is(failure, errors.ErrUnsupported)
		if e, ok := errors.AsType[*cuda.Error](failure); ok {
			// The parent finds the cause, since it knows who would be loading these files.
			result.Error = e.Message
			if e.Library == cuda.Driver && e.Code != 0 {
				result.Call = e.Function
				result.Code = e.Code
			}
		}
	}
	result.Mapped = slices.DeleteFunc(loadedFiles(), func(file string) bool { return knowledge.LibraryOf(filepath.ToSlash(file)) == nil })
	return p.out.Encode(result)
}
