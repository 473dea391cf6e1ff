// Package shell writes commands for each family of shells, and translates the scripts of csh and fish.
package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unknown stands in for text that only running a script would give. It is
// not a NUL, since the expander drops those from a command's output.
const Unknown = "\x1a"

func plain(word string) bool {
	return word != "" && word[0] != '=' && !strings.ContainsFunc(word, func(r rune) bool {
		return r >= utf8.RuneSelf || (!unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=/.,:@", r))
	})
}

// Literal quotes a word for a script that any POSIX shell may read.
func Literal(word string) string {
	if plain(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// AsUTF8 rewrites code whose words are from Literal, so that printf makes the bytes which are not UTF-8. JSON can then hold it.
func AsUTF8(code string) string {
	var out strings.Builder
	for len(code) > 0 {
		r, size := utf8.DecodeRuneInString(code)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `'"$(printf '\%03o')"'`, code[0])
		} else {
			out.WriteString(code[:size])
		}
		code = code[size:]
	}
	return out.String()
}

// Quote quotes a word for a command that is shown to people. If it has characters that a terminal
// would act on, or is not UTF-8, printf makes it from escapes: dash has no $'...'.
func Quote(word string) string {
	if utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Literal(word)
	}
	// A substitution drops the newlines at its end, so for those there is no other form.
	text := strings.TrimRight(word, "\n")
	ending := strings.Repeat(`$'\n'`, len(word)-len(text))
	var out strings.Builder
	for i, c := range []byte(text) {
		if c < ' ' || c > '~' || strings.IndexByte(`'"\!%`, c) >= 0 || (i == 0 && c == '-') {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return `"$(printf '` + out.String() + `')"` + ending
}

// Join writes a command for people to paste.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// QuoteFish quotes a word for the fish shell, where a backslash is special even
// between single quotes, and escapes work only outside them.
func QuoteFish(word string) string {
	out := []byte{'\''}
	for len(word) > 0 {
		r, size := utf8.DecodeRuneInString(word)
		switch {
		case r == '\'' || r == '\\':
			out = append(out, '\\', byte(r))
		case r != utf8.RuneError && unicode.IsPrint(r):
			out = append(out, word[:size]...)
		default:
			size = 1
			out = fmt.Appendf(out, `'\X%02x'`, word[0])
		}
		word = word[size:]
	}
	return string(out) + "'"
}
