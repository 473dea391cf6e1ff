package logs

import "sync/atomic"

// wording is one way to say a pattern. Few are ever compiled, since a line must hold its cue and pass mayMatch first.
type wording struct {
	entry *entry
	// place is its order in the data files.
	place    int
	source   []byte
	prepared atomic.Pointer[lazy]
}

func (w *wording) expression() *lazy {
	if w.prepared.Load() == nil {
		w.prepared.Store(&lazy{source: "(?i)" + placeholders().Replace(string(w.source))})
	}
	return w.prepared.Load()
}

// plainText returns the longest text that every match of a wording holds, which is nil if it is a choice as a whole.
func plainText(source []byte) (longest []byte) {
	run := make([]byte, 0, 128)
	end := func() {
		if len(run) > len(longest) {
			longest = append(longest[:0], run...)
		}
		run = run[:0]
	}
	for i, depth := 0, 0; i < len(source); i++ {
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
