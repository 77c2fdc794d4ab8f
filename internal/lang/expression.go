package lang

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
)

func (p *parser) expression() Expression { return p.asExpression(p.sum()) }

// expressions reads a list up to and including its closing bracket.
func (p *parser) expressions(closing string) []Expression {
	p.descend()
	defer p.ascend()
	if p.accept(closing) {
		return nil
	}
	list := make([]Expression, 0, 4)
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expression())
	}
	p.expect(closing, "a comma or a closing bracket")
	return list
}

func (p *parser) sum() Node {
	start := p.token.Start
	first := p.signed()
	if !p.atOperator("+-*/%") {
		return first
	}
	return p.chain(start, p.chain(start, first, "*/%", (*parser).signed), "+-", (*parser).product)
}

func (p *parser) product() Node {
	start := p.token.Start
	return p.chain(start, p.signed(), "*/%", (*parser).signed)
}

func (p *parser) atOperator(operators string) bool {
	return p.token.kind == symbolToken && strings.IndexByte(operators, p.token.text[0]) >= 0
}

// chain keeps a run of operators of one strength flat, so that its length adds no depth.
func (p *parser) chain(start int, first Node, operators string, operand func(*parser) Node) Node {
	if !p.atOperator(operators) {
		return first
	}
	chain := &Arithmetic{Operands: []Expression{p.asExpression(first)}}
	for p.atOperator(operators) {
		chain.Operators = append(chain.Operators, p.advance().text[0])
		chain.Operands = append(chain.Operands, p.asExpression(operand(p)))
	}
	chain.Span = p.since(start)
	p.warnOfHyphens(chain)
	return p.settleArithmetic(chain)
}

func (p *parser) settleArithmetic(chain *Arithmetic) Expression {
	for i, operand := range chain.Operands {
		p.readAs(operand, value.AsNumber)
		if c, ok := operand.(*Constant); ok && i > 0 && c.Number.Float == 0 && strings.IndexByte("/%", chain.Operators[i-1]) >= 0 {
			p.warnAt(c.Start, "a division by zero is unknown, so this never matches")
		}
	}
	if !allConstant(chain.Operands) {
		return chain
	}
	result := floatOf(chain.Operands[0])
	for i, operator := range chain.Operators {
		result = builtin.Operate(result, operator, floatOf(chain.Operands[i+1]))
	}
	return p.folded(chain.Span, result)
}

func floatOf(constant Expression) float64 { return constant.(*Constant).Number.Float }

func (p *parser) folded(span Span, result float64) *Constant {
	if !builtin.Finite(result) {
		panic(p.errorAt(span.Start, "%s has no finite value, so it could never match", p.quote(span)))
	}
	return &Constant{expression: expression{span}, Number: value.Number{Float: result}}
}

func (p *parser) signed() Node {
	if !p.atOperator("+-") {
		return p.primary()
	}
	sign := p.advance()
	p.descend()
	defer p.ascend()
	operand := p.asExpression(p.signed())
	span := p.since(sign.Start)
	if c, ok := operand.(*Constant); ok {
		// Multiplying would round a whole number of 64 bits.
		if p.convert(c, value.AsNumber); sign.is("-") {
			c.Number = c.Number.Negated()
		}
		c.Span, c.Text = span, ""
		return c
	}
	return p.settleArithmetic(&Arithmetic{expression{span}, []Expression{p.folded(sign.Span, 0), operand}, []byte(sign.text)})
}

func (p *parser) primary() Node {
	t := p.token
	switch {
	case t.kind == numberToken:
		return p.number()
	case t.kind == textToken:
		return p.text()
	case p.accept("("):
		return p.bracketed()
	case p.accept("["):
		return p.vector(t.Start)
	case t.isWord(wordTrue | wordFalse):
		truth := &Constant{expression: expression{p.advance().Span}, Reading: value.AsBool}
		if t.isWord(wordTrue) {
			truth.Number.Float = 1
		}
		return truth
	case t.isWord(wordNull):
		panic(p.errorAt(t.Start, "nothing compares with NULL; write x IS NULL or x IS NOT NULL"))
	case t.isWord(wordTimestamp|wordDate) && p.after(t).kind == textToken:
		return p.time()
	case p.atInvocation():
		return p.invocation()
	}
	field := p.field("a field or a value")
	if t.kind == wordToken && p.accept("(") {
		return p.call(t)
	}
	return field
}

func (p *parser) number() *Constant {
	t := p.advance()
	digits := t.text[:skipNumber(t.text, 0)]
	number, _ := value.ParseNumber(intern.Bytes(digits))
	if unit := t.text[len(digits):]; unit != "" {
		if metresIn[unit] == 0 {
			panic(p.errorAt(t.Start, "a duration has no meaning here; write a plain number, in the unit that the field uses"))
		}
		p.lengths.include(lengths{unitAt: t.Start, hasUnit: true})
		number, digits = value.Number{Float: number.Float * metresIn[unit]}, ""
	}
	if !builtin.Finite(number.Float) {
		panic(p.errorAt(t.Start, "this number is too large; the greatest is about 1.8e308"))
	}
	return p.constants.add(Constant{expression: expression{t.Span}, Number: number, Text: digits})
}

// Normalized returns text in NFC, as names and texts are compared.
func Normalized(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	if normal, grown := value.Normalize(nil, intern.Bytes(text)); grown != nil {
		return string(normal)
	}
	return text
}

func (p *parser) text() *Constant {
	t := p.advance()
	return p.constants.add(Constant{expression: expression{t.Span}, Reading: value.AsText, Text: Normalized(unquote(t.text))})
}

func (p *parser) time() *Constant {
	keyword := p.advance()
	c := p.text()
	reading, example := value.AsTime, "TIMESTAMP '2024-05-01T12:00:00Z'"
	if keyword.isWord(wordDate) {
		reading, example = value.AsDate, "DATE '2024-05-01'"
	}
	text := value.OfText(intern.Bytes(c.Text))
	number, ok := text.Read(reading)
	if !ok {
		panic(p.errorAt(c.Start, "expected %s that exists, in ISO 8601, such as %s", reading, example))
	}
	return &Constant{expression: expression{p.since(keyword.Start)}, Reading: reading, Number: number}
}

func (p *parser) field(wanted string) *Field {
	if !p.token.isPath() {
		panic(p.unexpected(wanted))
	}
	if p.token.isVariable() {
		return p.variable()
	}
	t := p.advance()
	both := p.fields.add(fieldAndStep{})
	both.Span, both.Path = t.Span, appendSteps(both.first[:0], t.text)
	p.checkSteps(&both.Field)
	return &both.Field
}

func (p *parser) checkSteps(field *Field) {
	if p.steps+len(field.Path) > event.MaxDepth {
		panic(p.errorAt(field.Start, "a path has at most %d steps, with those of any ANY around it, as an event is no deeper", event.MaxDepth))
	}
}

// appendSteps splits a path that the lexer has accepted.
func appendSteps(path event.Path, spelled string) event.Path {
	for spelled != "" {
		var end int
		switch spelled[0] {
		case '.':
			end = 1
		case '[':
			end = strings.IndexByte(spelled, ']') + 1
			index, _ := strconv.Atoi(spelled[1 : end-1])
			path = append(path, event.Step{Index: int32(index), IsIndex: true})
		case '`':
			end = skipQuoted(spelled, 0)
			path = append(path, event.Step{Key: Normalized(unquote(spelled[:end]))})
		default:
			end = skipName(spelled, 0, len(spelled))
			path = append(path, event.Step{Key: Normalized(spelled[:end])})
		}
		spelled = spelled[end:]
	}
	return path
}
