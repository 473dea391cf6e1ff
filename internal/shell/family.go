package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Family is a group of shells that take the same commands.
type Family int

// The families.
const (
	POSIX Family = iota
	Fish
	Csh
)

// FamilyOf takes a shell's program, as $SHELL names it.
func FamilyOf(program string) Family {
	switch path.Base(program) {
	case "fish":
		return Fish
	case "csh", "tcsh", "bsd-csh":
		return Csh
	}
	return POSIX
}

// IsPOSIX reports whether a program is a shell that reads POSIX code.
func IsPOSIX(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "ksh"}, path.Base(program))
}

// FamilyOfScript tells a script's language. Files that csh sources go by any name, and are known by their commands.
func FamilyOfScript(name, code string) Family {
	switch path.Ext(name) {
	case ".fish":
		return Fish
	case ".csh", ".cshrc", ".tcshrc", ".login":
		return Csh
	case ".sh":
		return POSIX
	}
	if strings.Contains("\n"+code, "\nsetenv ") && !strings.Contains(code, "export ") {
		return Csh
	}
	return POSIX
}

// Extension is that of the scripts which conda runs in these shells.
func (f Family) Extension() string { return [...]string{POSIX: ".sh", Fish: ".fish", Csh: ".csh"}[f] }

// VenvScript names a venv's activation script.
func (f Family) VenvScript() string {
	if f == POSIX {
		return "activate"
	}
	return "activate" + f.Extension()
}

// SetVariable writes the command that exports a variable, or unsets it if value is nil.
func (f Family) SetVariable(name string, value *string) string {
	switch {
	case value == nil:
		return [...]string{POSIX: "unset ", Fish: "set -e ", Csh: "unsetenv "}[f] + name
	case f == Fish:
		return "set -gx " + name + " " + QuoteFish(*value)
	case f == Csh:
		return "setenv " + name + " " + QuoteCsh(*value)
	}
	return "export " + name + "=" + Quote(*value)
}

// Join writes a command for people to paste. The words are those that a POSIX shell would be given.
func (f Family) Join(words ...string) string {
	if f == POSIX || len(words) == 0 {
		return Join(words...)
	}
	if f == Fish {
		return joinFish(words)
	}
	if len(words) == 3 && words[0] == "ulimit" && words[2] == "unlimited" {
		if resource, known := map[string]string{"-v": "vmemoryuse", "-d": "datasize", "-s": "stacksize"}[words[1]]; known {
			return "unlimit " + resource
		}
	}
	words = slices.Clone(words)
	if name, _, assigns := strings.Cut(words[0], "="); assigns && syntax.ValidName(name) {
		words = slices.Insert(words, 0, "env")
	}
	for i, word := range words {
		words[i] = QuoteCsh(word)
	}
	return strings.Join(words, " ")
}

func joinFish(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plain(word) {
			quoted[i] = QuoteFish(word)
		}
	}
	return strings.Join(quoted, " ")
}

// QuoteCsh quotes a word for csh, where single quotes do not protect "!", and
// only recent releases have escapes.
func QuoteCsh(word string) string {
	if plain(word) {
		return word
	}
	out := []byte{'\''}
	for len(word) > 0 {
		r, size := utf8.DecodeRuneInString(word)
		switch {
		case r == '\'' || r == '\\' || r == '!':
			out = fmt.Appendf(out, `'\%c'`, r)
		case r == '\n':
			out = append(out, `'$'\n''`...) // No command can print one for csh.
		case r != utf8.RuneError && unicode.IsPrint(r):
			out = append(out, word[:size]...)
		default:
			size = 1
			out = fmt.Appendf(out, "'\"`printf '\\%03o'`\"'", word[0])
		}
		word = word[size:]
	}
	return string(out) + "'"
}
