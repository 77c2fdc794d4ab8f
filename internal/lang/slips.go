package lang

import (
	"strings"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
)

// warnOfSlips looks at the right side of a comparison that is valid, but may not mean what it seems to.
func (p *parser) warnOfSlips(comparison Comparison, operand Expression) {
	switch n := operand.(type) {
	case *Field:
		if p.source[n.Start]-'0' <= 9 {
			p.warnAt(n.Start, "%s is read as a field; write a number in plain digits, and text in quotes", p.quote(n.Span))
		}
	case *Constant:
		if n.Reading != value.AsText || len(n.Text) < 2 {
			return
		}
		if comparison == Equal {
			if n.Text[0] == '%' || strings.HasSuffix(n.Text, "*") {
				p.warnAt(n.Start, "= has no wildcards; for a pattern write LIKE, with %% for any run of characters")
			}
		} else if _, ok := value.ParseNumber(intern.Bytes(n.Text)); ok {
			p.warnAt(n.Start, "in quotes this compares as text, where '9' is more than '10'; leave them out to compare numbers")
		}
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
	if a, ok := node.(*Arithmetic); ok && p.looksHyphenated(a) {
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
