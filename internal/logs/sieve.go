package logs

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Compiling an expression costs more than reading a short log, and most that a
// line has a cue for do not match it. So their plain texts are looked for first.

// blur writes a line as a sieve wants it: in lower case, with every digit a 0.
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

// sieve is what a blurred line must hold to have a chance of matching an expression.
type sieve struct {
	// texts must all be in the line.
	texts []string
	// choices each have alternatives, of which the line must pass one.
	choices [][]*sieve
}

func (s *sieve) passes(blurred string) bool {
	for _, text := range s.texts {
		if !strings.Contains(blurred, text) {
			return false
		}
	}
	for _, alternatives := range s.choices {
		if !slices.ContainsFunc(alternatives, func(other *sieve) bool { return other.passes(blurred) }) {
			return false
		}
	}
	return true
}

// newSieve takes an expression from the data files, all of which a test parses.
func newSieve(expression string) *sieve {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		panic(err)
	}
	return sieveOf(parsed)
}

func sieveOf(re *syntax.Regexp) *sieve {
	var b sieveBuilder
	b.add(re)
	b.endText()
	return &b.sieve
}

// sieveBuilder walks an expression from left to right.
type sieveBuilder struct {
	sieve
	// text holds the plain characters since the last part that was not one.
	text []byte
}

func (b *sieveBuilder) endText() {
	if len(b.text) > 0 {
		b.texts = append(b.texts, string(b.text))
	}
	b.text = b.text[:0]
}

func (b *sieveBuilder) add(re *syntax.Regexp) {
	switch {
	case re.Op == syntax.OpLiteral:
		b.addLiteral(re.Rune)
	case re.Op == syntax.OpCharClass && slices.Equal(re.Rune, []rune{'0', '9'}):
		b.text = append(b.text, '0')
	case re.Op == syntax.OpConcat || re.Op == syntax.OpCapture:
		for _, part := range re.Sub {
			b.add(part)
		}
	case re.Op == syntax.OpPlus || (re.Op == syntax.OpRepeat && re.Min > 0):
		b.add(re.Sub[0])
		b.endText()
	case re.Op == syntax.OpAlternate:
		b.endText()
		var alternatives []*sieve
		for _, part := range re.Sub {
			alternatives = append(alternatives, sieveOf(part))
		}
		b.choices = append(b.choices, alternatives)
	default:
		b.endText()
	}
}

// addLiteral keeps only ASCII, since blur folds the case of nothing else.
func (b *sieveBuilder) addLiteral(runes []rune) {
	for _, r := range runes {
		if r < utf8.RuneSelf {
			b.text = append(b.text, blurByte(byte(r)))
		} else {
			b.endText()
		}
	}
}
