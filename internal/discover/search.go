package discover

import (
	"cmp"

	"github.com/culprit/culprit/internal/gpu"
	"github.com/culprit/culprit/internal/inventory"
	"github.com/culprit/culprit/internal/inventory/python"
	"github.com/culprit/culprit/internal/loader"
	"github.com/culprit/culprit/internal/machine"
)

// NewSearch prepares the search that package cuda makes in a process: in one
// folder, or else from the active environment on.
func NewSearch(process *loader.Process, cache *loader.Cache, dir string, whatIf gpu.WhatIf) *Search {
	m := process.Machine
	prefix := dir
	program := ""
	if dir == "" {
		// A program must not load code from an environment that merely lies in its working folder.
		elsewhere := *m
		elsewhere.Cwd = "/dev/null"
		prefix, program = inventory.Active(&elsewhere, "")
	}
	if prefix != "" {
		program = python.In(m, prefix)
	} else if program != "" && inventory.IsEnvironment(m, inventory.HomeOf(program)) {
		prefix = inventory.HomeOf(program)
	}
	return &Search{Inventory: inventory.New(m, cache, prefix, openPython(m, program), whatIf), Process: process, Dir: dir}
}

// openPython returns nil unless there is an interpreter that can be understood.
// It follows no wrapper script, which would link a shell parser into every user of package cuda.
func openPython(m *machine.Machine, program string) *python.Interpreter {
	if program == "" {
		return nil
	}
	interpreter, _ := python.Open(m, cmp.Or(python.BehindShim(m, program), program))
	return interpreter
}
