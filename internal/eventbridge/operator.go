package eventbridge

import (
	"net/netip"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

// maxWildcards stands in for EventBridge's limit on a wildcard's complexity.
const maxWildcards = 5

var operators = []string{"prefix", "suffix", "wildcard", "equals-ignore-case", "anything-but", "numeric", "cidr", "exists"}

func field(path event.Path, readings ...value.Reading) *lang.Field {
	f := &lang.Field{Path: path}
	for _, reading := range readings {
		f.Readings |= 1 << reading
	}
	return f
}

func anyOf(terms ...lang.Condition) *lang.Or { return &lang.Or{Terms: terms} }

// leaf is the condition that a value at the path is one of a list's alternatives.
func (p *parser) leaf(path event.Path, list *node) *lang.Or {
	p.grow(path, list, list.span.End-list.span.Start)
	var terms []lang.Condition
	var scalars []*node
	for _, item := range list.items {
		switch item.kind {
		case '{':
			p.grow(path, item, 0)
			terms = append(terms, p.operator(path, item))
		case '[':
			panic(p.errorAt(item, "a list cannot hold a list; name the values directly, as arrays in events are searched through"))
		case 'n':
			p.grow(path, item, 0)
			terms = append(terms, &lang.HasNull{Field: field(path)})
		default:
			scalars = append(scalars, item)
		}
	}
	if scalars != nil {
		terms = append(terms, p.oneOf(path, scalars))
	}
	return anyOf(terms...)
}

func (p *parser) oneOf(path event.Path, scalars []*node) lang.Condition {
	subject := field(path)
	in := &lang.In{Subject: subject}
	for _, scalar := range scalars {
		member := &lang.Constant{Reading: value.AsStrictBool}
		switch scalar.kind {
		case '"':
			member.Reading, member.Text = value.AsStrictText, scalar.text
		case '0':
			member = p.number(scalar)
		case 't':
			member.Number.Float = 1
		}
		in.Members, subject.Readings = append(in.Members, member), subject.Readings|1<<member.Reading
	}
	return in
}

func (p *parser) number(n *node) *lang.Constant {
	number, _ := value.ParseNumber([]byte(n.text))
	if n.kind != '0' || !builtin.Finite(number.Float) {
		panic(p.errorAt(n, "expected a number, without quotes and within ±1.8e308"))
	}
	return &lang.Constant{Reading: value.AsStrictNumber, Number: number}
}

func (p *parser) text(n *node, operator string) string {
	if n.kind != '"' {
		panic(p.errorAt(n, "%s takes one string here", operator))
	}
	return n.text
}

// onlyMember returns the one member of an operator's object.
func (p *parser) onlyMember(object *node) *node {
	if len(object.items) != 1 {
		panic(p.errorAt(object, `an operator is an object with exactly one key, such as {"prefix": "a"}`))
	}
	return object.items[0]
}

func isAbsence(n *node) bool {
	return n.kind == '{' && len(n.items) == 1 && n.items[0].key == "exists" && n.items[0].kind == 'f'
}

func (p *parser) operator(path event.Path, object *node) lang.Condition {
	operand := p.onlyMember(object)
	switch name := operand.key; name {
	case "prefix", "suffix":
		if operand.kind != '{' {
			return p.textTest(path, name, lang.Like, operand)
		}
		if operand = p.onlyMember(operand); operand.key != "equals-ignore-case" {
			panic(p.errorAt(operand, "%s takes a string, or equals-ignore-case with a string", name))
		}
		return p.textTest(path, name, lang.LikeFolded, operand)
	case "wildcard", "equals-ignore-case":
		return p.textTest(path, name, lang.Like, operand)
	case "anything-but":
		return p.anythingBut(path, operand)
	case "numeric":
		return p.numeric(path, operand)
	case "cidr":
		network, err := netip.ParsePrefix(p.text(operand, name))
		if err != nil {
			panic(p.errorAt(operand, "this is not a network in CIDR notation, such as 10.0.0.0/24 or 2001:db8::/64"))
		}
		return pattern(path, lang.Network, network.Masked().String())
	case "exists":
		switch operand.kind {
		case 't':
			return isPresent(path)
		case 'f':
			return isNot(isPresent(path))
		}
		panic(p.errorAt(operand, "exists takes true or false"))
	}
	if nearest, found := spelling.Nearest(operand.key, operators); found {
		panic(p.errorAt(object, "there is no operator %.40q; did you mean %s?", operand.key, nearest))
	}
	panic(p.errorAt(object, "there is no operator %.40q; the operators are %s", operand.key, strings.Join(operators, ", ")))
}

func isNot(condition lang.Condition) lang.Condition {
	return &lang.Not{Term: &lang.Is{Term: condition}}
}

// isPresent holds for a leaf: neither an object nor an empty array is one.
func isPresent(path event.Path) lang.Condition {
	return anyOf(isScalar(path), &lang.HasNull{Field: field(path)})
}

func isScalar(path event.Path) lang.Condition {
	return &lang.Pattern{Subject: field(path), Reading: value.AsText, Text: "%"}
}

func pattern(path event.Path, syntax lang.Syntax, text string) lang.Condition {
	return &lang.Pattern{Subject: field(path, value.AsStrictText), Reading: value.AsStrictText, Syntax: syntax, Text: text}
}

var escapeForLike = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

func (p *parser) textTest(path event.Path, operator string, syntax lang.Syntax, operand *node) lang.Condition {
	literal := escapeForLike.Replace(p.text(operand, operator))
	switch operator {
	case "prefix":
		return pattern(path, syntax, literal+"%")
	case "suffix":
		return pattern(path, syntax, "%"+literal)
	case "wildcard":
		return pattern(path, syntax, p.wildcard(operand))
	}
	return pattern(path, lang.LikeFolded, literal)
}

// wildcard respells a wildcard for LIKE.
func (p *parser) wildcard(n *node) string {
	var like strings.Builder
	stars := 0
	for i := 0; i < len(n.text); i++ {
		switch rest := n.text[i:]; {
		case strings.HasPrefix(rest, "**"):
			panic(p.errorAt(n, "a wildcard cannot have two * in a row; one already stands for any run"))
		case rest[0] == '*':
			stars++
			like.WriteByte('%')
		case strings.HasPrefix(rest, `\*`) || strings.HasPrefix(rest, `\\`):
			like.WriteString(rest[:2])
			i++
		case rest[0] == '\\':
			panic(p.errorAt(n, `in a wildcard, a backslash can only come before * or another backslash`))
		default:
			like.WriteString(escapeForLike.Replace(rest[:1]))
		}
	}
	if stars > maxWildcards {
		panic(p.errorAt(n, "this wildcard is too complex; it may have at most %d of *", maxWildcards))
	}
	return like.String()
}

// itemsOf takes one value for a list of one.
func (p *parser) itemsOf(n *node) []*node {
	if n.kind != '[' {
		return []*node{n}
	}
	if len(n.items) == 0 {
		panic(p.errorAt(n, "an empty list excludes nothing; give it at least one value"))
	}
	return n.items
}

// anythingBut holds if some leaf is not excluded. That may be null, or of another type.
func (p *parser) anythingBut(path event.Path, operand *node) lang.Condition {
	var excluded []lang.Condition
	if operand.kind != '{' {
		items := p.itemsOf(operand)
		for _, item := range items {
			if item.kind != items[0].kind || item.kind != '"' && item.kind != '0' {
				panic(p.errorAt(item, "anything-but takes strings or numbers, and not both"))
			}
		}
		excluded = append(excluded, p.oneOf(nil, items))
	} else {
		inner := p.onlyMember(operand)
		isAffix := inner.key == "prefix" || inner.key == "suffix"
		if !isAffix && inner.key != "wildcard" && inner.key != "equals-ignore-case" {
			panic(p.errorAt(operand, "inside anything-but can stand prefix, suffix, wildcard or equals-ignore-case"))
		}
		for _, item := range p.itemsOf(inner) {
			if isAffix && item.kind == '"' && item.text == "" {
				panic(p.errorAt(item, "an empty %s excludes every string", inner.key))
			}
			excluded = append(excluded, p.textTest(nil, inner.key, lang.Like, item))
		}
	}
	other := &lang.Any{Field: field(path), Term: &lang.And{Terms: []lang.Condition{isScalar(nil), isNot(anyOf(excluded...))}}}
	return anyOf(other, &lang.HasNull{Field: field(path)})
}

var comparisons = map[string]lang.Comparison{
	"=": lang.Equal, "<": lang.Less, "<=": lang.Less | lang.Equal, ">": lang.Greater, ">=": lang.Greater | lang.Equal,
}

func (p *parser) numeric(path event.Path, list *node) lang.Condition {
	if list.kind != '[' || len(list.items) != 2 && len(list.items) != 4 {
		panic(p.errorAt(list, `numeric takes a comparison and a number, or two of each, as in [">", 0, "<=", 5]`))
	}
	var limits []lang.Limit
	var ends []value.Number
	for items := list.items; len(items) > 0; items = items[2:] {
		if comparisons[items[0].text] == 0 {
			panic(p.errorAt(items[0], `expected "=", "<", "<=", ">" or ">="`))
		}
		end := p.number(items[1])
		limits, ends = append(limits, lang.Limit{Comparison: comparisons[items[0].text], Operand: end, Reading: end.Reading}), append(ends, end.Number)
	}
	subject := field(path, value.AsStrictNumber)
	switch {
	case len(limits) == 1:
		return &lang.Compare{Subject: subject, Limit: limits[0]}
	case limits[0].Comparison&lang.Greater == 0 || limits[1].Comparison&lang.Less == 0:
		panic(p.errorAt(list, `a range has its lower end first, with ">" or ">=", and then its upper end, with "<" or "<="`))
	case ends[0].Compare(ends[1]) >= 0:
		panic(p.errorAt(list, "the lower end of a range must be less than its upper end"))
	}
	return &lang.Between{Subject: subject, Low: limits[0], High: limits[1]}
}
