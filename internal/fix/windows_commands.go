package fix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/culprit/culprit/internal/finding"
	"github.com/culprit/culprit/internal/machine"
	"github.com/culprit/culprit/internal/shell"
)

// AddCommands appends POSIX commands to a fix. Those that package shell wrote are written
// again for the user's shell, or for the two of Windows, and any other text stays as it is.
func AddCommands(fix *finding.Fix, m *machine.Machine, commands ...string) {
	if !m.IsWindows() {
		for _, command := range commands {
			fix.Commands = append(fix.Commands, familyOf(m).Respell(command))
		}
		return
	}
	for _, command := range commands {
		if words := shell.Split(command); words != nil {
			addPair(fix, windowsCommand(nativeWords(m, words)))
		} else {
			addPair(fix, shell.Pair{PowerShell: command, Cmd: command})
		}
	}
}

func addPair(fix *finding.Fix, pair shell.Pair) {
	fix.Commands = append(fix.Commands, pair.PowerShell)
	fix.CmdCommands = append(fix.CmdCommands, pair.Cmd)
}

// Spell writes one command for the machine's shell, which on Windows is taken to be PowerShell.
func Spell(m *machine.Machine, words ...string) string {
	if m.IsWindows() {
		return windowsCommand(nativeWords(m, words)).PowerShell
	}
	return familyOf(m).Join(words...)
}

// nativeWords respells the words that are paths, alone or as an option's value.
func nativeWords(m *machine.Machine, words []string) []string {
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

// windowsCommand also translates the commands for files that Windows lacks.
func windowsCommand(words []string) shell.Pair {
	literal := func(paths []string) string {
		quoted := make([]string, len(paths))
		for i, name := range paths {
			quoted[i] = shell.QuotePowerShell(name)
		}
		return " -LiteralPath " + strings.Join(quoted, ", ")
	}
	builtin := func(name string, paths []string) string {
		return name + strings.TrimPrefix(shell.JoinWindows(append([]string{"_"}, paths...)...).Cmd, "_")
	}
	switch setting, rest := cutVariable(words); {
	case setting != "":
		name, value, _ := strings.Cut(setting, "=")
		set := shell.SetWindows(name, value, false)
		command := shell.JoinWindows(rest...)
		return shell.Pair{PowerShell: set.PowerShell + "; " + command.PowerShell, Cmd: set.Cmd + " && " + command.Cmd}
	case len(words) > 2 && words[0] == "rm" && words[1] == "-rf":
		return shell.Pair{PowerShell: "Remove-Item -Recurse -Force" + literal(words[2:]), Cmd: builtin("rmdir /s /q", words[2:])}
	case len(words) > 1 && words[0] == "rm":
		return shell.Pair{PowerShell: "Remove-Item" + literal(words[1:]), Cmd: builtin("del", words[1:])}
	case len(words) == 3 && words[0] == "mv":
		return shell.Pair{PowerShell: "Move-Item" + literal(words[1:2]) + " " + shell.QuotePowerShell(words[2]), Cmd: builtin("move", words[1:])}
	}
	return shell.JoinWindows(words...)
}

// windowsVariableCommand only adds to a list where that is enough. Windows' PATH is long, and from Linux it is not all known.
func windowsVariableCommand(m *machine.Machine, edit finding.VariableEdit, value *string) shell.Pair {
	if len(edit.Prepend) > 0 && len(edit.Drop) == 0 && (m.Getenv(edit.Name) != "" || strings.EqualFold(edit.Name, "PATH")) {
		return shell.SetWindows(edit.Name, strings.Join(edit.Prepend, ";")+";", true)
	}
	return shell.SetWindows(edit.Name, *cmp.Or(value, new("")), false)
}

// nativeEdits restates a rule's edits, which hold the machine's paths, in the text of Windows' variables.
func nativeEdits(m *machine.Machine, edits []finding.VariableEdit) []finding.VariableEdit {
	if !m.IsWindows() {
		return edits
	}
	edits = slices.Clone(edits)
	for i, edit := range edits {
		if edit.Windows {
			continue
		}
		native := finding.VariableEdit{Name: edit.Name, Windows: true}
		for _, dir := range edit.Prepend {
			native.Prepend = append(native.Prepend, m.Native(dir))
		}
		for _, dir := range edit.Drop {
			native.Drop = append(native.Drop, spellings(m, edit.Name, dir)...)
		}
		native.Value = edit.Value
		if edit.Value != nil && path.IsAbs(*edit.Value) {
			native.Value = new(m.Native(*edit.Value))
		}
		edits[i] = native
	}
	return edits
}

// spellings returns each way in which a variable names a folder, such as with a final backslash.
func spellings(m *machine.Machine, variable, dir string) (found []string) {
	for _, entry := range machine.SplitWindowsList(m.Getenv(variable)) {
		if entry != "" && strings.EqualFold(m.Abs(strings.ReplaceAll(entry, `"`, "")), m.Abs(dir)) && !slices.Contains(found, entry) {
			found = append(found, entry)
		}
	}
	if found == nil {
		return []string{m.Native(dir)}
	}
	return found
}
