// Package remedy chooses the change that mends a fault, and writes it out as a summary and commands.
// The rules, the reader of logs and the solver's report all get their advice here, so that it is the same.
package remedy

import (
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

// Terminal is where the user will paste commands.
type Terminal struct {
	Family shell.Family
	// Windows stands for both PowerShell and cmd, in place of the Family.
	Windows bool
	// machine respells paths for Windows. It is nil where they are in Windows' form already.
	machine *machine.Machine
}

// TerminalOf returns the terminal of a machine's user.
func TerminalOf(m *machine.Machine) Terminal {
	return Terminal{Family: shell.FamilyOf(m.Shell()), Windows: m.IsWindows(), machine: m}
}

// Write appends commands to a fix.
func (t Terminal) Write(fix *finding.Fix, commands ...shell.Command) {
	for _, command := range commands {
		fix.Script = append(fix.Script, command)
		if !t.Windows {
			fix.Commands = append(fix.Commands, t.Family.Write(command))
			continue
		}
		if t.machine != nil {
			command.Words = NativeWords(t.machine, command.Words)
		}
		pair := shell.WriteWindows(command)
		fix.Commands = append(fix.Commands, pair.PowerShell)
		fix.CmdCommands = append(fix.CmdCommands, pair.Cmd)
	}
}

// Spell writes one command for a machine's shell, which on Windows is taken to be PowerShell.
func Spell(m *machine.Machine, words ...string) string {
	var fix finding.Fix
	TerminalOf(m).Write(&fix, shell.Run(words...))
	return fix.Commands[0]
}

// NativeWords respells the words that are paths, alone or as an option's value.
func NativeWords(m *machine.Machine, words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		option, value, _ := strings.Cut(word, "=")
		switch {
		case path.IsAbs(word) && m.NativeText(word) != word:
			words[i] = m.Native(word)
		case strings.HasPrefix(option, "--") && path.IsAbs(value):
			words[i] = option + "=" + m.Native(value)
		}
	}
	return words
}
