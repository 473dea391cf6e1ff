package machine

import (
	"slices"
	"strings"
)

// NativeText respells the paths in a sentence as Native does. Folders on Windows
// often have spaces in their names, but it is enough to know where a path begins:
// its slashes are those that follow, up to the next path or mark of punctuation.
func (m *Machine) NativeText(text string) string {
	if m == nil || !m.windows || m.driveless || !strings.Contains(text, "/") {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		end := at + 1
		if mayBeginPath(text, at) {
			end = pathEnd(text, at)
		}
		isRoot := at == 0 && (text == "/" || strings.HasPrefix(text, "/ "))
		if piece := text[at:end]; mayBeginPath(text, at) && (m.isPath(piece) || isRoot) {
			out.WriteString(ToWindows(piece))
		} else {
			out.WriteString(piece)
		}
		at = end
	}
	return out.String()
}

func mayBeginPath(text string, at int) bool {
	return text[at] == '/' && (at == 0 || strings.IndexByte(" \"'`(=;", text[at-1]) >= 0)
}

func pathEnd(text string, start int) int {
	end := start + 1
	if rest := text[start:]; strings.HasPrefix(rest, shares) {
		end = start + len(shares)
	} else if hasDrive(rest[1:]) {
		end += len("D:")
	}
	for end < len(text) && strings.IndexByte(":;\"`<>|\n", text[end]) < 0 && !mayBeginPath(text, end) {
		end++
	}
	// What follows a bare drive is not part of it.
	if hasDrive(text[start+1:]) && !strings.HasPrefix(text[start+3:], "/") {
		return start + 3
	}
	return end
}

// isPath tells a folder at the top of drive C from a switch such as /c.
func (m *Machine) isPath(text string) bool {
	word, _, _ := strings.Cut(text[1:], " ")
	word = strings.TrimRight(word, ".,)'")
	switch {
	case word == "" || word[0] == '/':
		return false
	case strings.ContainsAny(word, "/:."), len(word) > 1 && strings.Contains(text[1:], "/"):
		return true
	}
	top, _ := m.tree.ReadDir("/") // An unreadable drive leaves the word as it is.
	return slices.ContainsFunc(top, func(e Entry) bool {
		first, _, _ := strings.Cut(e.Name, " ")
		return strings.EqualFold(first, word)
	})
}
