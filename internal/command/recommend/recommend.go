// Package recommend is `culprit solve`: it puts the user's question to package solve, and words the answer as one command.
package recommend

import (
	"github.com/culprit/culprit/internal/command/check"
	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/remedy"
	"github.com/culprit/culprit/internal/report"
	"github.com/culprit/culprit/internal/shell"
)

// Request says what to solve for.
type Request struct {
	Specs []string
	// Question supposes a driver and a GPU in place of the machine's.
	Question check.Question

	// Julia is a version, and Project a folder to stay near. Registries replace those of the depots.
	Julia, Project string
	Registries     []string
	AllowKnownBad  bool

	// Python is a version, and Manager is pip, uv or conda. PyPI keeps to builds that are there.
	Python, Manager string
	PyPI            bool
}

func setCommand(solution *report.Solution, m *machine.Machine, words []string) {
	var written finding.Fix
	remedy.TerminalOf(m).Write(&written, shell.Run(words...))
	solution.Commands = written.Commands
	solution.CmdCommands = written.CmdCommands
}
