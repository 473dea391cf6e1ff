package play

import (
	"strings"
	"unicode/utf8"
)

// Shells take any bytes, and the parser only UTF-8. So each byte that is not
// UTF-8 passes through it as a private-use character, counted from rawBase.
const rawBase = 0x10FF00

func hideRawBytes(code string) string {
	if utf8.ValidString(code) {
		return code
	}
	var out strings.Builder
	for at, r := range code {
		if r == utf8.RuneError && !strings.HasPrefix(code[at:], string(utf8.RuneError)) {
			r = rawBase + rune(code[at])
		}
		out.WriteRune(r)
	}
	return out.String()
}

func restoreRawBytes(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= rawBase }) {
		return text
	}
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r >= rawBase {
			out = append(out, byte(r-rawBase))
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
