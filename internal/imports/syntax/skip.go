package syntax

import "strings"

// The functions here move over text without making tokens, which is where a scan spends its time.

var bracketChange = [256]int8{'(': 1, '[': 1, '{': 1, ')': -1, ']': -1, '}': -1}

var interruptsLine = [256]bool{'\n': true, '#': true, '"': true, '\'': true, '\\': true}

// findLine returns the first offset, at or after the start of a line, that is
// neither space nor a comment, and its column.
func (p *parser) findLine(at int) (offset, indent int) {
	const tabStop = 8
	for text := p.text; at < len(text); at++ {
		for strings.HasPrefix(text[at:], "    ") && at+4 < len(text) {
			at += 4
			indent += 4
		}
		switch text[at] {
		case ' ':
			indent++
		case '\t':
			indent += tabStop - indent%tabStop
		case '\n', '\f':
			indent = 0
		case '#':
			at = endOfComment(text, at) - 1
		default:
			return at, indent
		}
	}
	return len(p.text), endOfFile
}

// endOfLogicalLine returns the offset of the line break that ends the statement at an offset.
func (p *parser) endOfLogicalLine(at int) int {
	text := p.text
	brackets := 0
	for at < len(text) {
		c := text[at]
		if !interruptsLine[c] {
			brackets += int(bracketChange[c])
			at++
			continue
		}
		switch c {
		case '\n':
			if brackets <= 0 {
				return at
			}
			at++
		case '#':
			at = endOfComment(text, at)
		case '\\':
			at += 2
		default:
			at = p.endOfString(at)
		}
	}
	if brackets > 0 {
		p.fail("a bracket is never closed")
	}
	return len(text)
}

// skipBlock moves to the first line after an offset that is indented no more than a header, and returns its start.
func (p *parser) skipBlock(at, header int) int {
	for {
		start, indent := p.findLine(at)
		if indent <= header {
			p.startLine(at)
			return at
		}
		at = p.endOfLogicalLine(start)
		if p.text[start] == 'g' && strings.HasPrefix(p.text[start:], "global ") {
			p.noteGlobals(p.text[start+len("global ") : at])
		}
	}
}

func (p *parser) noteGlobals(list string) {
	list, _, _ = strings.Cut(list, "#")
	list, _, _ = strings.Cut(list, ";")
	p.globals = append(p.globals, strings.FieldsFunc(p.keep(list), func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })...)
}

func endOfComment(text string, at int) int {
	if length := strings.IndexByte(text[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(text)
}

// openingQuote returns the one or three quotes at an offset.
func openingQuote(text string, at int) string {
	if at+2 < len(text) && text[at+1] == text[at] && text[at+2] == text[at] {
		return text[at : at+3]
	}
	return text[at : at+1]
}

// prefixBefore returns the letters that say what kind of string opens at an offset.
func prefixBefore(text string, at int) string {
	start := at
	for start > 0 && at-start < 3 && isWordByte(text[start-1]) {
		start--
	}
	if start == at || !isStringPrefix(text[start:at]) {
		return ""
	}
	return text[start:at]
}

// endOfString returns the offset after the string whose first quote is at an offset.
func (p *parser) endOfString(at int) int {
	text := p.text
	quote := openingQuote(text, at)
	start := at + len(quote)
	if at > 0 && isWordByte(text[at-1]) && strings.ContainsAny(prefixBefore(text, at), "fFtT") {
		return p.endOfFormat(start, quote)
	}
	for from := start; ; {
		length := strings.IndexByte(text[from:], quote[0])
		if length < 0 {
			p.fail("a string is never closed")
		}
		end := from + length
		backslashes := 0
		for text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 && strings.HasPrefix(text[end:], quote) {
			return end + len(quote)
		}
		from = end + 1
	}
}

// endOfFormat is endOfString for the text of an f-string or t-string, whose fields may hold any quotes.
func (p *parser) endOfFormat(at int, quote string) int {
	for text := p.text; at < len(text); {
		switch c := text[at]; {
		case c == quote[0] && strings.HasPrefix(text[at:], quote):
			return at + len(quote)
		case c == '\\' && !strings.HasPrefix(text[at+1:], "{"), c == '{' && strings.HasPrefix(text[at+1:], "{"):
			at += 2
		case c == '{':
			at = p.endOfField(at + 1)
		default:
			at++
		}
	}
	p.fail("a string is never closed")
	return 0
}

// endOfField returns the offset after the brace that closes a field of an f-string.
func (p *parser) endOfField(at int) int {
	p.enter()
	defer p.leave()
	brackets := 0
	// After a colon comes the format, where quotes and # are plain characters.
	inFormat := false
	for text := p.text; at < len(text); {
		switch c := text[at]; {
		case c == '}' && brackets == 0:
			return at + 1
		case inFormat && c == '{':
			at = p.endOfField(at + 1)
		case inFormat:
			at++
		case c == '"', c == '\'':
			at = p.endOfString(at)
		case c == '#':
			at = endOfComment(text, at)
		default:
			inFormat = c == ':' && brackets == 0
			brackets += int(bracketChange[c])
			at++
		}
	}
	p.fail("a string is never closed")
	return 0
}
