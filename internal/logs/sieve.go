package logs

import "strings"

// Compiling an expression costs more than reading a short log, and most that a
// line has a cue for do not match it. So their plain texts are looked for first.

// blur writes a line as mayMatch wants it: in lower case, with every digit a 0.
func blur(text string) string {
	out := []byte(text)
	for i, c := range out {
		out[i] = blurByte(c)
	}
	return string(out)
}

func blurByte(c byte) byte {
	switch {
	case c >= '0' && c <= '9':
		return '0'
	case isLetter(c):
		return c | 0x20
	}
	return c
}

// mayMatch reports whether a blurred line holds the plain texts of any one way
// through an expression. It stops at a closing bracket, and returns what follows.
func mayMatch(source, line string) (may bool, rest string) {
	run := make([]byte, 0, 128)
	holds := true
	end := func() {
		holds = holds && strings.Contains(line, string(run))
		run = run[:0]
	}
	for source != "" && source[0] != ')' {
		// An atom is a plain byte, a group that may match or not, or something of which nothing is known.
		c := source[0]
		plain := false
		inner := true
		switch source = source[1:]; c {
		case '|':
			end()
			may = may || holds
			holds = true
			continue
		case '(':
			if strings.HasPrefix(source, "?") {
				source = source[strings.IndexAny(source, ":>)"):]
				source = strings.TrimPrefix(strings.TrimPrefix(source, ":"), ">")
			}
			inner, source = mayMatch(source, line)
		case '[':
			source = source[indexUnescaped(source, ']')+1:]
		case '\\':
			c = source[0]
			source = source[1:]
			if c == 'd' {
				c = '0'
			}
			plain = !isLetter(c)
		default:
			plain = c < 0x80 && c != '.' && c != '^' && c != '$'
		}
		var optional, repeated bool
		optional, repeated, source = cutRepetition(source)
		if plain && !optional {
			run = append(run, blurByte(c))
		}
		holds = holds && (inner || optional)
		if !plain || optional || repeated {
			end()
		}
	}
	end()
	return may || holds, strings.TrimPrefix(source, ")")
}

// cutRepetition takes off what says how often an atom comes.
func cutRepetition(source string) (optional, repeated bool, rest string) {
	if source == "" || strings.IndexByte("?*+{", source[0]) < 0 {
		return false, false, source
	}
	last := 0
	if source[0] == '{' {
		last = strings.IndexByte(source, '}')
	}
	return source[0] == '?' || source[0] == '*' || strings.HasPrefix(source, "{0"), true, strings.TrimPrefix(source[last+1:], "?")
}

// indexUnescaped returns the place of the first such byte that no backslash is before.
func indexUnescaped[T string | []byte](source T, stop byte) (i int) {
	for ; i < len(source) && source[i] != stop; i++ {
		if source[i] == '\\' {
			i++
		}
	}
	return i
}
