package formula

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Template reads text with formulas in braces. One formula alone keeps the type of its value.
// Place turns a position in the text into an offset of the script.
func (c *Scope) Template(text string, place func(int) int) Formula {
	p := &parser{scope: c, text: text, place: place}
	var parts []Formula
	var literal []byte
	endLiteral := func() {
		if len(literal) > 0 {
			parts, literal = append(parts, Constant(string(literal))), nil
		}
	}
	for p.at < len(text) {
		switch rest := text[p.at:]; {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			literal, p.at = append(literal, rest[0]), p.at+2
		case rest[0] == '}':
			Fail(place(p.at), "this } closes nothing; write }} for the character")
		case rest[0] == '{':
			endLiteral()
			p.at++
			parts = append(parts, p.expression(0).formula)
			p.expect("}")
		default:
			literal, p.at = append(literal, rest[0]), p.at+1
		}
	}
	if endLiteral(); len(parts) == 1 {
		return parts[0]
	}
	offset := place(0)
	return func(s *State) Value {
		joined := make([]byte, 0, len(text))
		for _, part := range parts {
			joined = s.AppendText(joined, part(s), offset)
		}
		return string(joined)
	}
}

type parser struct {
	scope     *Scope
	text      string
	place     func(int) int
	at, depth int
}

var (
	namePattern   = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	numberPattern = regexp.MustCompile(`^[0-9][0-9_]*(\.[0-9]+)?([eE][-+]?[0-9]+)?`)
	// levels has the operators from the loosest to the tightest.
	levels = [][]string{{"or"}, {"and"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}
)

const comparisonLevel = 2

// rest skips spaces, and returns what follows.
func (p *parser) rest() string {
	rest := strings.TrimLeft(p.text[p.at:], " \t\r\n")
	p.at = len(p.text) - len(rest)
	return rest
}

func (p *parser) offset() int {
	p.rest()
	return p.place(p.at)
}

func (p *parser) accept(token string) bool {
	rest := p.rest()
	if !strings.HasPrefix(rest, token) || namePattern.MatchString(token) && namePattern.FindString(rest) != token {
		return false
	}
	p.at += len(token)
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		Fail(p.offset(), "expected %s", token)
	}
}

func (p *parser) take(pattern *regexp.Regexp) string {
	token := pattern.FindString(p.rest())
	p.at += len(token)
	return token
}

func (p *parser) expression(level int) operand {
	if level == len(levels) {
		return p.unary()
	}
	left := p.expression(level + 1)
	for {
		offset := p.offset()
		found := slices.IndexFunc(levels[level], p.accept)
		if found < 0 {
			return left
		}
		left = operand{formula: binary(levels[level][found], offset, left, p.expression(level+1)), offset: left.offset}
	}
}

func (p *parser) unary() operand {
	offset := p.offset()
	if p.depth++; p.depth > MaxDepth {
		Fail(offset, "a formula may be %d levels deep", MaxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.accept("-"):
		inner := p.unary()
		return operand{formula: func(s *State) Value { return -inner.number(s) }, offset: offset}
	case p.accept("not"):
		inner := p.expression(comparisonLevel)
		return operand{formula: func(s *State) Value { return !inner.truth(s) }, offset: offset}
	}
	for result := p.primary(); ; {
		switch {
		case p.accept("."):
			at := p.offset()
			key := p.take(namePattern)
			if key == "" {
				Fail(at, "expected a key after the dot")
			}
			result = operand{formula: member(result, key, at), offset: offset}
		case p.accept("["):
			result = operand{formula: element(result, p.expression(0)), offset: offset}
			p.expect("]")
		default:
			return result
		}
	}
}

func (p *parser) primary() operand {
	offset := p.offset()
	switch {
	case p.accept("("):
		inner := p.expression(0)
		p.expect(")")
		return inner
	case p.accept("'"):
		return operand{formula: Constant(p.quoted(offset)), offset: offset}
	}
	if digits := p.take(numberPattern); digits != "" {
		number, err := strconv.ParseFloat(strings.ReplaceAll(digits, "_", ""), 64)
		if err != nil {
			Fail(offset, "this number is too large")
		}
		return operand{formula: Constant(number), offset: offset, isLiteral: true}
	}
	name := p.take(namePattern)
	if name == "" {
		Fail(offset, "expected a number, 'text', a name or a function; write {{ for a brace that starts no formula")
	}
	if p.accept("(") {
		return operand{formula: p.call(name, offset), offset: offset}
	}
	meaning := p.scope.names[name]
	if meaning == nil {
		FailUnknown(offset, "name", name, slices.Sorted(maps.Keys(p.scope.names)), "a name must be defined above its use, and text stands in 'quotes'")
	}
	return operand{formula: meaning, offset: offset}
}

// quoted reads the rest of a text, in which two quotes stand for one.
func (p *parser) quoted(offset int) string {
	var pieces []string
	for {
		piece, rest, closed := strings.Cut(p.text[p.at:], "'")
		if !closed {
			Fail(offset, "this text has no closing quote")
		}
		if pieces, p.at = append(pieces, piece), p.at+len(piece)+1; !strings.HasPrefix(rest, "'") {
			return strings.Join(pieces, "'")
		}
		p.at++
	}
}

func (p *parser) call(name string, offset int) Formula {
	f, known := functions[name]
	if !known {
		names := slices.Sorted(maps.Keys(functions))
		FailUnknown(offset, "function", name, names, "there are "+strings.Join(names, ", "))
	}
	var arguments []operand
	for !p.accept(")") {
		if len(arguments) > 0 && !p.accept(",") {
			Fail(p.offset(), "expected , or )")
		}
		arguments = append(arguments, p.expression(0))
	}
	if len(arguments) < f.fewest || len(arguments) > f.most {
		Fail(offset, "the form is %s(%s)", name, f.form)
	}
	body := f.build(p.scope.tables, arguments)
	return func(s *State) Value {
		s.spend(offset, 1+len(arguments))
		result := body(s)
		if number, ok := result.(float64); ok {
			checkFinite(number, offset)
		}
		return result
	}
}
