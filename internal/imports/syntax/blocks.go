package syntax

// compound reads a statement that has a block, or returns nil if none begins here.
func (p *parser) compound() Stmt {
	at := Pos(p.token.start)
	async := p.accept("async")
	switch p.token.text {
	case "@":
		return p.decorated()
	case "def":
		return p.def(at, async)
	case "class":
		return p.class(at)
	case "if":
		return p.ifStatement(at)
	case "for", "while":
		return p.loop(at)
	case "try":
		return p.try(at)
	case "with":
		return p.with(at)
	case "match":
		if p.lineEndsInColon() {
			return p.match(at)
		}
	}
	return nil
}

// block reads a colon and the statements that belong to it.
func (p *parser) block() []Stmt {
	p.expect(":")
	if p.token.kind != endOfLine {
		return p.simpleLine(nil)
	}
	p.enter()
	body := p.statements(p.indentedLine())
	p.leave()
	return body
}

// indentedLine moves from the end of a header to the first line of its block, and returns that line's indent.
func (p *parser) indentedLine() int {
	header := p.indent
	p.endLine()
	if p.indent <= header {
		p.fail("expected an indented block")
	}
	return p.indent
}

// clause reads the block of a further part of a statement, such as else, if it has that part.
func (p *parser) clause(keyword string, indent int) []Stmt {
	if p.indent != indent || !p.accept(keyword) {
		return nil
	}
	return p.block()
}

func (p *parser) class(at Pos) Stmt {
	p.advance()
	class := &Class{Pos: at, Name: p.name()}
	p.skipTypeParameters()
	if p.accept("(") {
		class.Bases = p.arguments()
	}
	class.Body = p.block()
	return class
}

func (p *parser) ifStatement(at Pos) Stmt {
	indent := p.indent
	p.advance()
	first := &If{Pos: at, Test: p.expression(), Body: p.block()}
	last := first
	for p.indent == indent && p.is("elif") {
		at := Pos(p.token.start)
		p.advance()
		next := &If{Pos: at, Test: p.expression(), Body: p.block()}
		last.Else = []Stmt{next}
		last = next
	}
	last.Else = p.clause("else", indent)
	return first
}

func (p *parser) loop(at Pos) Stmt {
	indent := p.indent
	loop := &Loop{Pos: at}
	if !p.accept("while") {
		p.advance()
		loop.Target = p.targets()
		p.expect("in")
	}
	loop.Over = p.list()
	loop.Body = p.block()
	loop.Else = p.clause("else", indent)
	return loop
}

func (p *parser) try(at Pos) Stmt {
	indent := p.indent
	p.advance()
	try := &Try{Pos: at, Body: p.block()}
	for p.indent == indent && p.accept("except") {
		var handler Handler
		p.accept("*")
		if !p.is(":") {
			handler.Type = p.list()
		}
		if p.accept("as") {
			handler.Name = p.name()
		}
		handler.Body = p.block()
		try.Handlers = append(try.Handlers, handler)
	}
	try.Else = p.clause("else", indent)
	try.Finally = p.clause("finally", indent)
	return try
}

func (p *parser) with(at Pos) Stmt {
	p.advance()
	with := &With{Pos: at}
	closing := ":"
	if p.bracketsEncloseManagers() {
		p.advance()
		closing = ")"
	}
	for ; !p.is(closing); p.separator(closing) {
		with.Managers = append(with.Managers, p.expression())
		var target Expr
		if p.accept("as") {
			target = p.binary(levelBitOr)
		}
		with.Targets = append(with.Targets, target)
	}
	if with.Managers == nil {
		p.fail("expected an expression")
	}
	p.accept(")")
	with.Body = p.block()
	return with
}

// bracketsEncloseManagers tells `with (a as b, c):` from `with (a or b).open():`.
func (p *parser) bracketsEncloseManagers() bool {
	if !p.is("(") {
		return false
	}
	ahead := *p
	for ahead.brackets > 0 && ahead.token.kind != endOfLine {
		ahead.advance()
	}
	return ahead.peek().text == ":"
}

// lineEndsInColon tells a match statement from a use of the name match.
func (p *parser) lineEndsInColon() bool {
	ahead := *p
	for ahead.peek().kind != endOfLine {
		ahead.advance()
	}
	return ahead.is(":")
}

func (p *parser) match(at Pos) Stmt {
	p.enter()
	p.advance()
	match := &Match{Pos: at, Subject: p.list()}
	p.expect(":")
	for indent := p.indentedLine(); p.indent == indent; {
		p.expect("case")
		for (!p.is(":") || p.brackets > 0) && p.token.kind != endOfLine {
			if p.token.kind == word && p.peek().text != "." && p.peek().text != "(" {
				match.Names = append(match.Names, p.keep(p.token.text))
			}
			p.advance()
		}
		match.Cases = append(match.Cases, p.block())
	}
	p.leave()
	return match
}
