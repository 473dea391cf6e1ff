package shell

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// Pair is one command as Windows' two shells take it at their prompts.
type Pair struct{ PowerShell, Cmd string }

// JoinWindows writes a command for both shells, in the same text wherever one serves.
func JoinWindows(words ...string) Pair {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = printable(word)
	}
	return Pair{joinPowerShell(words), joinCmd(words)}
}

// IsBatch reports whether a program's arguments are read by cmd, to which the bound in numpy<2 is a redirection.
func IsBatch(program string) bool {
	return slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(path.Ext(program)))
}

// printable replaces what cmd has no way to quote with a character that no file name can hold.
func printable(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, word)
}

// bare reports whether both shells leave a word alone. PowerShell splits one like -Dx.y.
func bare(word string) bool {
	option := strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--")
	return plain(strings.ReplaceAll(word, `\`, "/")) && word != "--" && !strings.ContainsAny(word, ",@") &&
		(!option || !strings.ContainsAny(word, ".:"))
}

// escapeArgument doubles the backslashes that a program would take for the escape of a quote, and escapes the quotes.
func escapeArgument(word string, quoteFollows bool) string {
	var out strings.Builder
	backslashes := 0
	for _, r := range word {
		if r == '"' {
			out.WriteString(strings.Repeat(`\`, backslashes+1))
		}
		backslashes++
		if r != '\\' {
			backslashes = 0
		}
		out.WriteRune(r)
	}
	if quoteFollows {
		out.WriteString(strings.Repeat(`\`, backslashes))
	}
	return out.String()
}

// QuotePowerShell writes a string literal. PowerShell takes typographic quotes for plain ones.
func QuotePowerShell(text string) string {
	var out strings.Builder
	for _, r := range printable(text) {
		if strings.ContainsRune("'‘’‚‛", r) {
			out.WriteRune(r)
		}
		out.WriteRune(r)
	}
	return "'" + out.String() + "'"
}

func joinPowerShell(words []string) string {
	// PowerShell 5 drops an empty argument and escapes nothing, and 7.3 does both unless it is told to be like 5.
	legacy := slices.ContainsFunc(words, func(word string) bool { return word == "" || strings.Contains(word, `"`) })
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case bare(word):
			quoted[i] = word
		case word == "":
			quoted[i] = `'""'`
		case legacy:
			quoted[i] = QuotePowerShell(escapeArgument(word, false))
		case strings.ContainsAny(word, "$`%“”„") || strings.HasSuffix(word, `\`):
			quoted[i] = QuotePowerShell(word)
		default:
			quoted[i] = `"` + word + `"`
		}
	}
	line := strings.Join(quoted, " ")
	if !bare(words[0]) {
		line = "& " + line
	}
	if legacy {
		return "& { $PSNativeCommandArgumentPassing = 'Legacy'; " + line + " }"
	}
	return line
}

func joinCmd(words []string) string {
	var out strings.Builder
	// cmd knows nothing of backslashes, so an escaped quote ends its quoting all the same.
	inQuotes := false
	for i, word := range words {
		if i > 0 {
			out.WriteByte(' ')
		}
		// An equals sign ends the program's name.
		if bare(word) && (i > 0 || !strings.Contains(word, "=")) {
			out.WriteString(word)
			continue
		}
		// Nothing escapes a percent sign, but a quote after it keeps a variable's name from following.
		for _, piece := range strings.SplitAfter(word, "%") {
			text, percent := strings.CutSuffix(piece, "%")
			for _, r := range `"` + escapeArgument(text, true) + `"` {
				if inQuotes = inQuotes != (r == '"'); !inQuotes && strings.ContainsRune("&|<>^()", r) {
					out.WriteByte('^')
				}
				out.WriteRune(r)
			}
			if percent {
				out.WriteByte('%')
			}
		}
	}
	return out.String()
}

// SetWindows sets a variable, or unsets it if the value is empty. With keep, its old value follows the new text.
func SetWindows(name, value string, keep bool) Pair {
	value = printable(value)
	pair := Pair{"$env:" + name + " = " + QuotePowerShell(value), `set "` + name + "=" + value}
	switch {
	case keep:
		pair.PowerShell += " + $env:" + name
		pair.Cmd += "%" + name + "%"
	case value == "":
		pair.PowerShell = "$env:" + name + " = $null"
	}
	pair.Cmd += `"`
	if strings.ContainsAny(value, `"%`) {
		pair.Cmd = "set " + name + "=" + carets(value)
		if keep {
			pair.Cmd += "%" + name + "%"
		}
	}
	return pair
}

// carets escapes text for cmd outside quotes. The caret after a percent sign keeps a variable's name from following.
func carets(text string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range text {
		if previous == '%' || strings.ContainsRune(`&|<>^()"`, r) {
			out.WriteByte('^')
		}
		out.WriteRune(r)
		previous = r
	}
	return out.String()
}
