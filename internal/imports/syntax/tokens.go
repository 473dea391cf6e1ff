package syntax

import "strings"

type tokenKind uint8

const (
	endOfLine tokenKind = iota
	word
	number
	quoted
	operator
)

type token struct {
	kind  tokenKind
	start int
	text  string
}

// parser holds one token at a time. Between logical lines it holds the first
// token of the next, whose column is indent.
type parser struct {
	text  string
	token token
	// next is the offset after the token, and brackets the number that are open there.
	next, brackets int
	// indent is endOfFile after the last line.
	indent  int
	nesting int

	functions []*Def
	globals   []string
	yields    bool
	kept      *strings.Builder
}

const endOfFile = -1

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '_' || c >= 0x80
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// startLine moves to the first token of the first logical line at or after an offset.
func (p *parser) startLine(offset int) {
	offset, p.indent = p.findLine(offset)
	p.brackets = 0
	p.seek(offset)
}

func (p *parser) seek(offset int) {
	p.next = offset
	p.advance()
}

// advance moves to the next token.
func (p *parser) advance() {
	text := p.text
	start := p.skipSpace(p.next)
	p.token.start = start
	end := start + 1
	switch {
	case start == len(text):
		p.token.kind = endOfLine
		end = start
	case text[start] == '\n':
		p.token.kind = endOfLine
	case isDigit(text[start]), text[start] == '.' && end < len(text) && isDigit(text[end]):
		p.token.kind = number
		end = endOfNumber(text, start)
	case text[start] == '"', text[start] == '\'':
		p.token.kind = quoted
		end = p.endOfString(start)
	case isWordByte(text[start]):
		p.token.kind = word
		for end < len(text) && isWordByte(text[end]) {
			end++
		}
		if end < len(text) && (text[end] == '"' || text[end] == '\'') && isStringPrefix(text[start:end]) {
			p.token.kind = quoted
			end = p.endOfString(end)
		}
	default:
		p.token.kind = operator
		p.brackets += int(bracketChange[text[start]])
		end = endOfOperator(text, start)
	}
	p.token.text = text[start:end]
	p.next = end
}

func (p *parser) skipSpace(at int) int {
	for text := p.text; at < len(text); at++ {
		switch c := text[at]; {
		case c == ' ', c == '\t', c == '\f', c == '\n' && p.brackets > 0:
		case c == '\\' && strings.HasPrefix(text[at+1:], "\n"):
			at++
		case c == '#':
			at = endOfComment(text, at) - 1
		default:
			return at
		}
	}
	return at
}

func isStringPrefix(letters string) bool {
	return len(letters) <= 2 && strings.Trim(letters, "rRbBuUfFtT") == ""
}

func endOfNumber(text string, start int) int {
	end := start
	inBase := len(text) > start+1 && text[start] == '0' && strings.IndexByte("xXoObB", text[start+1]) >= 0
	for ; end < len(text); end++ {
		c := text[end]
		switch rest := text[end+1:]; {
		case isDigit(c), c == '_', c == '.' && !strings.Contains(text[start:end], "."):
		case inBase && isWordByte(c), c|0x20 == 'j':
		case c|0x20 == 'e' && rest != "" && (isDigit(rest[0]) || rest[0] == '-' || rest[0] == '+'):
			end++
		default:
			return end
		}
	}
	return end
}

func endOfOperator(text string, start int) int {
	rest := text[start:]
	length := 1
	switch rest[0] {
	case '(', ')', '[', ']', '{', '}', ',', ';', '.', '~':
		return start + 1
	case '*', '/', '<', '>':
		if len(rest) > 1 && rest[1] == rest[0] {
			length = 2
		}
	case '-':
		if strings.HasPrefix(rest, "->") {
			return start + 2
		}
	}
	if strings.HasPrefix(rest[length:], "=") {
		length++
	}
	return start + length
}

// is reports whether the token is a given keyword or operator. A string's text has its quotes, so it never is.
func (p *parser) is(text string) bool { return p.token.text == text }

// accept moves past the token if it is the given one.
func (p *parser) accept(text string) bool {
	if p.token.text != text {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail("expected " + text)
	}
}

func (p *parser) name() string {
	if p.token.kind != word {
		p.fail("expected a name")
	}
	name := p.keep(p.token.text)
	p.advance()
	return name
}

// keep copies a piece of the text for the tree. Copies lie side by side, to spare an allocation for each.
func (p *parser) keep(piece string) string {
	const chunk = 512
	if p.kept == nil || p.kept.Cap()-p.kept.Len() < len(piece) {
		p.kept = new(strings.Builder)
		p.kept.Grow(max(chunk, len(piece)))
	}
	start := p.kept.Len()
	p.kept.WriteString(piece)
	return p.kept.String()[start:]
}

// peek returns the token after this one.
func (p *parser) peek() token {
	ahead := *p
	ahead.advance()
	return ahead.token
}
