package lang

import (
	"strings"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
)

// checkNumberLikeField looks at the right side of a test, where 10k and $100 are valid names.
// Beside a distance, such a name is surely a wrong unit.
func (p *parser) checkNumberLikeField(operand Expression) {
	field, ok := operand.(*Field)
	if !ok {
		return
	}
	if p.lengths.hasDistance && p.source[field.Start]-'0' <= 9 {
		panic(p.errorAt(field.Start, "%s is not a length; the units are m, km, mi and ft, and a field of that name goes in backticks", p.quote(field.Span)))
	}
	if name := strings.TrimPrefix(p.source[field.Start:field.End], "$"); name != "" && name[0]-'0' <= 9 {
		p.warnAt(field.Start, "%s is read as a field; write a number in plain digits (a length may end in m, km, mi or ft), and text in quotes", p.quote(field.Span))
	}
}

// warnOfText looks at the constant of a comparison that is valid, but may not mean what it seems to.
func (p *parser) warnOfText(comparison Comparison, operand Expression) {
	c, ok := operand.(*Constant)
	if !ok || c.Reading != value.AsText || c.Text == "" {
		return
	}
	if comparison == Equal {
		if len(c.Text) > 1 && (c.Text[0] == '%' || strings.HasSuffix(c.Text, "*")) {
			p.warnAt(c.Start, "= has no wildcards; for a pattern write LIKE, with %% for any run of characters")
		}
	} else if _, ok := value.ParseNumber(intern.Bytes(c.Text)); ok {
		p.warnAt(c.Start, "in quotes this compares as text, where '9' is more than '10'; leave them out to compare numbers")
	}
}

// looksHyphenated reports whether arithmetic is spelled like a name such as
// user-agent, or like a date such as 2024-05-01.
func (p *parser) looksHyphenated(a *Arithmetic) bool {
	for i, operator := range a.Operators {
		if operator != '-' || a.Operands[i].Extent().End+1 != a.Operands[i+1].Extent().Start {
			return false
		}
	}
	return true
}

func (p *parser) hyphenAdvice(node Node) string {
	if a, ok := node.(*Arithmetic); ok && isField(a.Operands[0]) && p.looksHyphenated(a) {
		return "; a name with a hyphen goes in backticks: `" + p.quote(a.Span) + "`"
	}
	return ""
}

func (p *parser) warnOfHyphens(a *Arithmetic) {
	if !p.looksHyphenated(a) {
		return
	}
	if isField(a.Operands[0]) && isField(a.Operands[1]) {
		p.warnAt(a.Start, "this subtracts (put spaces round the minus if it should)%s", p.hyphenAdvice(a))
	} else if _, ok := value.ParseTime(intern.Bytes(p.source[a.Start:a.End])); ok {
		p.warnAt(a.Start, "this subtracts; for a date, write DATE '%s'", p.quote(a.Span))
	}
}
