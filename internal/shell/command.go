package shell

import (
	"slices"
	"strings"
)

// Command is one command, kept in parts until it is written for a shell.
type Command struct {
	// Words are the program and its arguments, unquoted.
	Words []string
	// Code follows the words as it is, in every shell. It holds what no argument can, such as a pipe or a pattern.
	Code string
	// Variable is set in place of the others for a command that changes a variable.
	Variable *Assignment
}

// Assignment changes a variable of the shell's environment.
type Assignment struct {
	Name string
	// Value is nil to unset the variable.
	Value *string
	// Prepend keeps the old value as further entries after Value.
	Prepend bool
}

// Run returns the command that starts a program with some arguments.
func Run(words ...string) Command { return Command{Words: words} }

// Export returns the command that sets a variable, or unsets it if the value is nil.
func Export(name string, value *string) Command {
	return Command{Variable: &Assignment{Name: name, Value: value}}
}

// Prepend returns the command that puts an entry first in a search path.
func Prepend(name, entry string) Command {
	return Command{Variable: &Assignment{Name: name, Value: &entry, Prepend: true}}
}

// WithCode returns the command with shell code after its words.
func (c Command) WithCode(code string) Command {
	c.Code = code
	return c
}

// Texts lists the parts of the command that a user's names can be in.
func (c Command) Texts() []string {
	texts := append(slices.Clone(c.Words), c.Code)
	if c.Variable != nil && c.Variable.Value != nil {
		texts = append(texts, *c.Variable.Value)
	}
	return texts
}

// WithVariable returns the words that run a program with one more variable. They use env, which sh, csh and fish all take.
func WithVariable(name, value string, words []string) []string {
	return slices.Concat([]string{"env", name + "=" + value}, words)
}

// CutVariable is the reverse of WithVariable. The setting is NAME=VALUE, or "" if the words have none.
func CutVariable(words []string) (setting string, rest []string) {
	if len(words) > 2 && words[0] == "env" && strings.Contains(words[1], "=") {
		return words[1], words[2:]
	}
	return "", words
}

// Write spells a command for these shells.
func (f Family) Write(c Command) string {
	switch v := c.Variable; {
	case v == nil:
		return c.followedByCode(f.Join(c.Words...))
	case !v.Prepend:
		return f.SetVariable(v.Name, v.Value)
	case f == Fish:
		return f.SetVariable(v.Name, v.Value) + " $" + v.Name
	case f == Csh:
		// csh has no default for a variable that is unset.
		return f.SetVariable(v.Name, v.Value) + "\"`printenv " + v.Name + " | sed 's/^./:&/'`\""
	default:
		return f.SetVariable(v.Name, v.Value) + `"${` + v.Name + `:+:$` + v.Name + `}"`
	}
}

func (c Command) followedByCode(words string) string {
	if words == "" || c.Code == "" {
		return words + c.Code
	}
	return words + " " + c.Code
}

// WriteWindows spells a command for PowerShell and cmd.
func WriteWindows(c Command) Pair {
	switch v := c.Variable; {
	case v == nil && c.Words == nil:
		return Pair{c.Code, c.Code}
	case v == nil:
		pair := windowsProgram(c.Words)
		return Pair{c.followedByCode(pair.PowerShell), c.followedByCode(pair.Cmd)}
	case v.Value == nil:
		return SetWindows(v.Name, "", false)
	case v.Prepend:
		return SetWindows(v.Name, *v.Value+";", true)
	default:
		return SetWindows(v.Name, *v.Value, false)
	}
}

// windowsProgram also translates env, rm and mv, which Windows lacks.
func windowsProgram(words []string) Pair {
	switch setting, rest := CutVariable(words); {
	case setting != "":
		name, value, _ := strings.Cut(setting, "=")
		set := SetWindows(name, value, false)
		command := JoinWindows(rest...)
		return Pair{set.PowerShell + "; " + command.PowerShell, set.Cmd + " && " + command.Cmd}
	case len(words) > 2 && words[0] == "rm" && words[1] == "-rf":
		paths := words[2:]
		return Pair{"Remove-Item -Recurse -Force " + literalPaths(paths...), cmdBuiltin(paths, "rmdir", "/s", "/q")}
	case len(words) > 1 && words[0] == "rm":
		return Pair{"Remove-Item " + literalPaths(words[1:]...), cmdBuiltin(words[1:], "del")}
	case len(words) == 3 && words[0] == "mv":
		return Pair{"Move-Item " + literalPaths(words[1]) + " " + QuotePowerShell(words[2]), cmdBuiltin(words[1:], "move")}
	}
	return JoinWindows(words...)
}

// literalPaths writes the parameter that keeps PowerShell from taking paths for patterns.
func literalPaths(paths ...string) string {
	quoted := make([]string, len(paths))
	for i, name := range paths {
		quoted[i] = QuotePowerShell(name)
	}
	return "-LiteralPath " + strings.Join(quoted, ", ")
}

func cmdBuiltin(paths []string, builtin ...string) string {
	return JoinWindows(slices.Concat(builtin, paths)...).Cmd
}
