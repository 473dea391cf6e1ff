package logs

import "sync/atomic"

// wording is one way to say a pattern. Few are ever compiled, since a line must hold its cue and pass its sieve first.
type wording struct {
	entry *entry
	// place is its order in the data files.
	place    int
	source   []byte
	prepared atomic.Pointer[matcher]
}

// matcher is a wording with its placeholders filled in.
type matcher struct {
	sieve      *sieve
	expression lazy
}

func (w *wording) matcher() *matcher {
	if w.prepared.Load() == nil {
		source := placeholders().Replace(string(w.source))
		w.prepared.Store(&matcher{sieve: newSieve(source), expression: lazy{source: "(?i)" + source}})
	}
	return w.prepared.Load()
}

// plainText returns the longest text that every match of a wording holds, which is nil if it is a choice as a whole.
// Every run needs this of a thousand wordings. Parsing them with regexp/syntax takes 10 ms, twice all the rest of a run.
func plainText(source []byte) (longest []byte) {
	run := make([]byte, 0, 128)
	end := func() {
		if len(run) > len(longest) {
			longest = append(longest[:0], run...)
		}
		run = run[:0]
	}
	depth := 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case isLetter(c) || c == ' ':
			// Most of a wording is words, which are taken whole.
			from := i
			for i+1 < len(source) && (isLetter(source[i+1]) || source[i+1] == ' ') {
				i++
			}
			if depth == 0 {
				run = append(run, source[from:i+1]...)
			}
			continue
		case c == '\\':
			i++
			if depth == 0 && !isLetter(source[i]) {
				run = append(run, source[i])
				continue
			}
		case c == '[':
			i += indexUnescaped(source[i:], ']')
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth > 0:
		case c == '|':
			return nil
		case c == '%':
			for i+1 < len(source) && isLetter(source[i+1]) {
				i++
			}
		case c == '?' || c == '*' || c == '{':
			run = run[:max(0, len(run)-1)]
			if c == '{' {
				i += indexUnescaped(source[i:], '}')
			}
		case c != '.' && c != '+' && c != '^' && c != '$':
			run = append(run, c)
			continue
		}
		end()
	}
	end()
	return longest
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// indexUnescaped returns the place of the first such byte that no backslash is before.
func indexUnescaped(source []byte, stop byte) (i int) {
	for ; i < len(source) && source[i] != stop; i++ {
		if source[i] == '\\' {
			i++
		}
	}
	return i
}
