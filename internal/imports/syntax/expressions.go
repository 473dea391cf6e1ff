package syntax

import (
	"strconv"
	"strings"
)

// Operators bind more tightly as their level rises.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelComparison
	levelBitOr
	levelBitXor
	levelBitAnd
	levelShift
	levelSum
	levelProduct
	levelSign
	levelPower
)

func levelOf(operator string) int {
	switch operator {
	case "or":
		return levelOr
	case "and":
		return levelAnd
	case "<", ">", "==", "!=", "<=", ">=", "in", "not", "is":
		return levelComparison
	case "|":
		return levelBitOr
	case "^":
		return levelBitXor
	case "&":
		return levelBitAnd
	case "<<", ">>":
		return levelShift
	case "+", "-":
		return levelSum
	case "*", "/", "//", "%", "@":
		return levelProduct
	case "**":
		return levelPower
	}
	return 0
}

// list reads an expression, or a tuple without brackets.
func (p *parser) list() Expr { return p.listOf(p.expression) }

// targets reads what a for clause binds, which ends at "in".
func (p *parser) targets() Expr {
	return p.listOf(func() Expr { return p.binary(levelBitOr) })
}

func (p *parser) listOf(item func() Expr) Expr {
	first := item()
	if !p.is(",") {
		return first
	}
	tuple := &Collection{Shape: Tuple, Items: []Expr{first}}
	for p.accept(",") && p.startsExpression() {
		tuple.Items = append(tuple.Items, item())
	}
	return tuple
}

func (p *parser) startsExpression() bool {
	if p.token.kind != operator {
		return p.token.kind != endOfLine && !p.is("in")
	}
	switch p.token.text {
	case "(", "[", "{", "-", "+", "~", "*", ".":
		return true
	}
	return false
}

func (p *parser) expression() Expr {
	p.enter()
	value := p.conditional()
	p.leave()
	return value
}

func (p *parser) conditional() Expr {
	switch {
	case p.accept("lambda"):
		for !p.accept(":") {
			p.lambdaParameter()
		}
		p.expression()
		return new(Other)
	case p.accept("yield"):
		p.yields = true
		if p.accept("from") || p.startsExpression() {
			p.list()
		}
		return new(Other)
	}
	value := p.binary(levelOr)
	if name, ok := value.(*Name); ok && p.accept(":=") {
		return &Walrus{Name: name.ID, Value: p.expression()}
	}
	if !p.accept("if") {
		return value
	}
	test := p.binary(levelOr)
	p.expect("else")
	return &Choice{Test: test, Then: value, Else: p.expression()}
}

func (p *parser) lambdaParameter() {
	switch {
	case p.token.kind == endOfLine:
		p.fail("expected :")
	case p.accept("="):
		p.expression()
	default:
		p.advance()
	}
}

// binary reads operators of at least a level.
func (p *parser) binary(lowest int) Expr {
	p.enter()
	left := p.unary()
	// compared is the right side of a comparison just read, since a < b < c means a < b and b < c.
	var compared Expr
	for level := levelOf(p.token.text); level >= lowest; level = levelOf(p.token.text) {
		operator := p.binaryOperator()
		right := p.binary(min(level+1, levelPower))
		if level == levelComparison && compared != nil {
			left = &Binary{Operator: "and", Left: left, Right: &Binary{Operator: operator, Left: compared, Right: right}}
		} else {
			left = &Binary{Operator: operator, Left: left, Right: right}
		}
		if level == levelComparison {
			compared = right
		}
	}
	p.leave()
	return left
}

func (p *parser) binaryOperator() string {
	operator := p.keep(p.token.text)
	p.advance()
	switch {
	case operator == "not":
		p.expect("in")
		return "not in"
	case operator == "is" && p.accept("not"):
		return "is not"
	}
	return operator
}

func (p *parser) unary() Expr {
	switch sign := p.token.text; sign {
	case "not":
		p.advance()
		return &Not{Value: p.binary(levelNot)}
	case "*", "**":
		p.advance()
		return &Starred{Value: p.binary(levelBitOr)}
	case "-", "+", "~", "await":
		p.advance()
		operand := p.binary(levelSign)
		if integer, ok := operand.(*Integer); ok && sign == "-" {
			return &Integer{Value: -integer.Value}
		}
		return &Other{Parts: []Expr{operand}}
	}
	return p.trailers(p.atom())
}

func (p *parser) trailers(value Expr) Expr {
	for p.token.kind == operator {
		switch {
		case p.accept("."):
			value = &Attribute{Of: value, Name: p.name()}
		case p.accept("("):
			value = &Call{Function: value, Arguments: p.arguments()}
		case p.accept("["):
			value = &Index{Of: value, Key: p.subscripts()}
		default:
			return value
		}
	}
	return value
}

func (p *parser) atom() Expr {
	switch {
	case p.token.kind == word:
		return &Name{ID: p.name()}
	case p.token.kind == quoted:
		return p.strings()
	case p.token.kind == number && strings.ContainsAny(p.token.text, ".xXe"):
		// Tables have thousands of these, and Atoi would make an error for each.
		p.advance()
		return new(Other)
	case p.token.kind == number:
		value, err := strconv.Atoi(p.token.text)
		p.advance()
		if err != nil {
			return new(Other)
		}
		return &Integer{Value: value}
	case p.accept("("):
		return p.display(Tuple, ")")
	case p.accept("["):
		return p.display(List, "]")
	case p.accept("{"):
		return p.display(Set, "}")
	case p.accept("."):
		p.expect(".")
		p.expect(".")
		return new(Other)
	}
	p.fail("expected an expression")
	return nil
}

// display reads what follows an opening bracket.
func (p *parser) display(shape Shape, closing string) Expr {
	var items []Expr
	if shape == Set && (p.is("}") || p.is("**")) {
		shape = Dict
	}
	for !p.accept(closing) {
		item := p.expression()
		if closing == "}" && p.accept(":") {
			shape = Dict
			item = &Pair{Key: item, Value: p.expression()}
		}
		if p.is("for") || p.is("async") {
			comprehension := p.comprehension(max(shape, List), item)
			p.expect(closing)
			return comprehension
		}
		if shape == Tuple && items == nil && p.accept(closing) {
			return item
		}
		items = append(items, item)
		p.separator(closing)
	}
	return &Collection{Shape: shape, Items: items}
}

func (p *parser) separator(closing string) {
	if !p.is(closing) {
		p.expect(",")
	}
}

func (p *parser) comprehension(shape Shape, item Expr) Expr {
	comprehension := &Comprehension{Shape: shape, Item: item}
	for p.accept("async") || p.is("for") {
		p.expect("for")
		clause := Clause{Target: p.targets()}
		p.expect("in")
		clause.Over = p.binary(levelOr)
		for p.accept("if") {
			clause.Tests = append(clause.Tests, p.binary(levelOr))
		}
		comprehension.Clauses = append(comprehension.Clauses, clause)
	}
	return comprehension
}

// arguments reads up to and past the closing bracket of a call.
func (p *parser) arguments() (arguments []Expr) {
	for !p.accept(")") {
		argument := p.argument()
		if name, ok := argument.(*Name); ok && p.accept("=") {
			argument = &Keyword{Name: name.ID, Value: p.expression()}
		} else if p.is("for") || p.is("async") {
			argument = p.comprehension(List, argument)
		}
		arguments = append(arguments, argument)
		p.separator(")")
	}
	return arguments
}

// argument reads an expression, where a star applies to all of it.
func (p *parser) argument() Expr {
	if p.accept("*") || p.accept("**") {
		return &Starred{Value: p.expression()}
	}
	return p.expression()
}

func (p *parser) subscripts() Expr {
	key := p.subscript()
	if p.accept("]") {
		return key
	}
	keys := &Collection{Shape: Tuple, Items: []Expr{key}}
	for p.separator("]"); !p.accept("]"); p.separator("]") {
		keys.Items = append(keys.Items, p.subscript())
	}
	return keys
}

func (p *parser) subscript() Expr {
	bound := func() Expr {
		if p.is(":") || p.is(",") || p.is("]") {
			return nil
		}
		return p.argument()
	}
	from := bound()
	if !p.accept(":") {
		if from == nil {
			p.fail("expected an expression")
		}
		return from
	}
	slice := &Slice{From: from, To: bound()}
	if p.accept(":") && bound() != nil {
		return new(Other)
	}
	return slice
}
