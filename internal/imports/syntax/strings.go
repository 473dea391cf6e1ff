package syntax

import "strings"

// strings reads adjacent string literals.
func (p *parser) strings() Expr {
	first := p.literal()
	if p.token.kind != quoted {
		return first
	}
	joined := &Format{Parts: []Expr{first}}
	for p.token.kind == quoted {
		joined.Parts = append(joined.Parts, p.literal())
	}
	return joined
}

func (p *parser) literal() Expr {
	text := p.token.text
	p.advance()
	opens := 0
	for isWordByte(text[opens]) {
		opens++
	}
	prefix := text[:opens]
	quote := openingQuote(text, opens)
	body := text[opens+len(quote) : len(text)-len(quote)]
	// Texts that decide an import are names, paths, versions and raw patterns, so
	// escapes are not decoded, and documentation is not kept.
	const maxLength = 400
	switch {
	case len(body) > maxLength, strings.ContainsAny(prefix, "bBtT"), strings.Contains(body, `\`) && !strings.ContainsAny(prefix, "rR"):
		return new(Other)
	case strings.ContainsAny(prefix, "fF"):
		return p.format(p.keep(body))
	}
	return &String{Value: p.keep(body)}
}

// format splits the text of an f-string. A field with a conversion or a format is an Other.
func (p *parser) format(body string) Expr {
	format := new(Format)
	for body != "" {
		brace := strings.IndexAny(body, "{}")
		switch {
		case brace < 0:
			format.Parts = append(format.Parts, &String{Value: body})
			body = ""
		case brace > 0:
			format.Parts = append(format.Parts, &String{Value: body[:brace]})
			body = body[brace:]
		case strings.HasPrefix(body, "{{"), strings.HasPrefix(body, "}}"):
			format.Parts = append(format.Parts, &String{Value: body[:1]})
			body = body[2:]
		default:
			field := &parser{text: body, nesting: p.nesting, brackets: 1}
			end := field.endOfField(1)
			field.seek(1)
			value := field.list()
			if !field.is("}") {
				value = &Other{Parts: []Expr{value}}
			}
			format.Parts = append(format.Parts, value)
			body = body[end:]
		}
	}
	return format
}
