package syntax

import "strings"

// statements reads the lines that are indented by a given amount.
func (p *parser) statements(indent int) (body []Stmt) {
	for p.indent == indent {
		if compound := p.compound(); compound != nil {
			body = append(body, compound)
		} else {
			body = p.simpleLine(body)
		}
	}
	if p.indent > indent {
		p.fail("unexpected indent")
	}
	return body
}

// simpleLine appends the statements of one line, and moves to the next.
func (p *parser) simpleLine(body []Stmt) []Stmt {
	for {
		if statement := p.simple(); statement != nil {
			body = append(body, statement)
		}
		if !p.accept(";") || p.token.kind == endOfLine {
			break
		}
	}
	p.endLine()
	return body
}

func (p *parser) endLine() {
	if p.token.kind != endOfLine {
		p.fail("expected the end of the line")
	}
	p.startLine(p.next)
}

// simple returns nil for a statement without an effect.
func (p *parser) simple() Stmt {
	at := Pos(p.token.start)
	lazy := p.is("lazy") && (p.peek().text == "import" || p.peek().text == "from")
	if lazy {
		p.advance()
	}
	switch {
	case p.accept("import"):
		return &Import{Pos: at, Names: p.aliases(), Lazy: lazy}
	case p.accept("from"):
		return p.from(at, lazy)
	case p.accept("pass"):
		return nil
	case p.accept("break"):
		return &Break{at}
	case p.accept("continue"):
		return &Continue{at}
	case p.accept("return"):
		return &Return{Pos: at, Value: p.optionalList()}
	case p.accept("del"):
		return &Delete{Pos: at, Target: p.list()}
	case p.accept("raise"):
		raise := &Raise{Pos: at, Exception: p.optionalList()}
		if p.accept("from") {
			p.expression()
		}
		return raise
	case p.accept("assert"):
		assert := &Assert{Pos: at, Test: p.expression()}
		if p.accept(",") {
			p.expression()
		}
		return assert
	case p.accept("global"), p.accept("nonlocal"):
		outer := &Outer{Pos: at, Names: []string{p.name()}}
		for p.accept(",") {
			outer.Names = append(outer.Names, p.name())
		}
		return outer
	case p.is("type") && p.peek().kind == word && levelOf(p.peek().text) == 0 && p.peek().text != "if":
		return p.typeAlias(at)
	}
	return p.assignment(at)
}

func (p *parser) optionalList() Expr {
	if p.token.kind == endOfLine || p.is(";") {
		return nil
	}
	return p.list()
}

// typeAlias reads `type Name[T] = value`, whose value is evaluated only on demand.
func (p *parser) typeAlias(at Pos) Stmt {
	p.advance()
	name := &Name{ID: p.name()}
	p.skipTypeParameters()
	p.expect("=")
	p.expression()
	return &Assign{Pos: at, Targets: []Expr{name}, Value: new(Other)}
}

func (p *parser) skipTypeParameters() {
	if !p.is("[") {
		return
	}
	for p.brackets > 0 && p.token.kind != endOfLine {
		p.advance()
	}
	p.expect("]")
}

func (p *parser) assignment(at Pos) Stmt {
	if p.token.kind == quoted && strings.HasPrefix(p.text[p.next:], "\n") {
		p.advance()
		return nil
	}
	value := p.list()
	if p.accept(":") {
		assign := &Assign{Pos: at, Targets: []Expr{value}, Annotation: p.expression()}
		if p.accept("=") {
			assign.Value = p.list()
		}
		return assign
	}
	if p.is("=") {
		assign := &Assign{Pos: at, Value: value}
		for p.accept("=") {
			assign.Targets = append(assign.Targets, assign.Value)
			assign.Value = p.list()
		}
		return assign
	}
	if sign, updates := strings.CutSuffix(p.token.text, "="); updates && p.token.kind == operator {
		p.advance()
		return &Update{Pos: at, Target: value, Operator: p.keep(sign), Value: p.list()}
	}
	return &Evaluate{Pos: at, Value: value}
}

func (p *parser) from(at Pos, lazy bool) Stmt {
	from := &From{Pos: at, Lazy: lazy}
	for p.accept(".") {
		from.Level++
	}
	if !p.is("import") {
		from.Module = p.dottedName()
	}
	p.expect("import")
	switch {
	case p.accept("*"):
		from.Names = []Alias{{Name: "*"}}
	case p.accept("("):
		from.Names = p.aliases()
		p.expect(")")
	default:
		from.Names = p.aliases()
	}
	return from
}

func (p *parser) aliases() (aliases []Alias) {
	for {
		alias := Alias{Name: p.dottedName()}
		if p.accept("as") {
			alias.As = p.name()
		}
		aliases = append(aliases, alias)
		if !p.accept(",") || p.is(")") {
			return aliases
		}
	}
}

func (p *parser) dottedName() string { return p.keep(p.rawDottedName()) }

// rawDottedName is dottedName without the copy.
func (p *parser) rawDottedName() string {
	start := p.token.start
	name := ""
	for more := true; more; more = p.accept(".") {
		if p.token.kind != word {
			p.fail("expected a name")
		}
		if whole := p.text[start:p.next]; name == "" || len(whole) == len(name)+1+len(p.token.text) {
			name = whole
		} else {
			name += "." + p.token.text
		}
		p.advance()
	}
	return name
}
