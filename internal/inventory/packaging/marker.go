package packaging

import (
	"errors"
	"slices"
	"strings"
)

// marker is a condition of PEP 508: two markers joined by "and" or "or", or a variable compared with a literal.
type marker struct {
	operator    string
	left, right *marker

	variable, literal string
	literalFirst      bool
}

// maxMarker bounds the work on one marker. Real ones have a few hundred bytes at most.
const maxMarker = 4 << 10

var errMarker = errors.New("not a marker")

func parseMarker(text string) (*marker, error) {
	if len(text) > maxMarker {
		return nil, errMarker
	}
	p := &markerParser{rest: text}
	parsed, err := p.alternatives()
	if p.next() != "" {
		return nil, errMarker
	}
	return parsed, err
}

type markerParser struct {
	rest string
}

func (p *markerParser) alternatives() (*marker, error) { return p.joined("or", p.conjunction) }

func (p *markerParser) conjunction() (*marker, error) { return p.joined("and", p.term) }

// joined reads one or more parts with a word between them.
func (p *markerParser) joined(word string, part func() (*marker, error)) (*marker, error) {
	whole, err := part()
	for err == nil && p.accept(word) {
		whole = &marker{operator: word, left: whole}
		whole.right, err = part()
	}
	return whole, err
}

func (p *markerParser) term() (*marker, error) {
	if !p.accept("(") {
		return p.comparison()
	}
	inner, err := p.alternatives()
	if !p.accept(")") {
		return nil, errMarker
	}
	return inner, err
}

func (p *markerParser) comparison() (*marker, error) {
	variable := p.next()
	m := &marker{operator: p.next(), literalFirst: isQuoted(variable)}
	if m.operator == "not" && p.accept("in") {
		m.operator = "not in"
	}
	literal := p.next()
	if m.literalFirst {
		variable, literal = literal, variable
	}
	operators := []string{"==", "!=", "<", "<=", ">", ">=", "~=", "===", "in", "not in"}
	if variable == "" || isQuoted(variable) || !isQuoted(literal) || !slices.Contains(operators, m.operator) {
		return nil, errMarker
	}
	// Old wheels write "sys.platform".
	m.variable = strings.ReplaceAll(variable, ".", "_")
	m.literal = literal[1 : len(literal)-1]
	return m, nil
}

func isQuoted(token string) bool { return len(token) > 1 && (token[0] == '"' || token[0] == '\'') }

// accept takes the next token if it is the one wanted.
func (p *markerParser) accept(wanted string) bool {
	before := p.rest
	if p.next() == wanted {
		return true
	}
	p.rest = before
	return false
}

// next takes a quoted string, an operator, a word, or else one byte. It returns "" at the end.
func (p *markerParser) next() string {
	text := strings.TrimLeft(p.rest, " \t")
	if text == "" {
		return ""
	}
	var length int
	switch text[0] {
	case '"', '\'':
		length = strings.IndexByte(text[1:], text[0]) + 2
	case '<', '>', '=', '!', '~':
		length = len(text) - len(strings.TrimLeft(text, "<>=!~"))
	default:
		length = max(1, len(text)-len(strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz_.")))
	}
	p.rest = text[length:]
	return text[:length]
}
