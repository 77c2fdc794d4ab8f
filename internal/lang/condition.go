package lang

import (
	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/value"
)

// A bracket can open a condition or an expression, so the methods from or down
// return a Node, and their callers ask for the kind that they need.

func (p *parser) condition() Condition { return p.asCondition(p.or()) }

func (p *parser) or() Node {
	start := p.token.Start
	first := p.and()
	if !p.token.isWord(wordOr) {
		return first
	}
	or := p.ors.add(withTerms[Or]{})
	terms := append(or.terms[:0], p.asCondition(first))
	for p.acceptWord(wordOr) {
		terms = append(terms, p.asCondition(p.and()))
	}
	or.node = Or{condition{p.since(start)}, terms}
	return &or.node
}

func (p *parser) and() Node {
	start := p.token.Start
	first := p.not()
	if !p.token.isWord(wordAnd) {
		return first
	}
	and := p.ands.add(withTerms[And]{})
	terms, outer := append(and.terms[:0], p.asCondition(first)), len(p.variables)
	for p.acceptWord(wordAnd) {
		if p.boundNames != nil {
			p.variables = appendBound(p.variables, terms[len(terms)-1])
		}
		terms = append(terms, p.asCondition(p.not()))
	}
	p.variables = p.variables[:outer]
	and.node = And{condition{p.since(start)}, terms}
	return &and.node
}

func (p *parser) not() Node {
	start := p.token.Start
	switch {
	case p.acceptWord(wordNot):
		p.descend()
		defer p.ascend()
		term := p.asCondition(p.not())
		return p.nots.add(Not{condition{p.since(start)}, term})
	case p.token.isWord(wordExists) && p.startsExists():
		p.advance()
		field := p.subject()
		return &Exists{condition{p.since(start)}, field}
	case p.token.isWord(wordAny) && p.startsAny():
		p.advance()
		field := p.subject()
		p.expect("(", "a condition in brackets, as in ANY items (qty > 2)")
		p.steps, p.anyDepth = p.steps+len(field.Path), p.anyDepth+1
		term := p.asCondition(p.bracketed())
		p.steps, p.anyDepth = p.steps-len(field.Path), p.anyDepth-1
		return &Any{condition{p.since(start)}, field, term, false}
	}
	return p.test()
}

// bracketed reads up to and including a closing bracket.
func (p *parser) bracketed() Node {
	p.descend()
	defer p.ascend()
	inside := p.or()
	p.expect(")", "a closing bracket")
	return inside
}

// startsExists tells EXISTS x from a test on a field called exists.
func (p *parser) startsExists() bool {
	next := p.after(p.token)
	if !next.isPath() || p.startsClause(next) {
		return false
	}
	then := p.after(next)
	return !next.isWord(testWords) || then.kind == endToken || then.is(")") || then.is(";") || then.isWord(wordAnd|wordOr) || p.startsClause(then)
}

// startsAny tells ANY x (…) from a test on a field called any.
func (p *parser) startsAny() bool {
	next := p.after(p.token)
	if next.isWord(testWords) {
		return p.after(next).is("(") && !next.isWord(wordIn|wordBetween)
	}
	return next.isPath() && !p.startsClause(next)
}

func (p *parser) asCondition(node Node) Condition {
	switch n := node.(type) {
	case Condition:
		return n
	case *Constant:
		if n.Reading == value.AsBool {
			return &Fixed{condition{n.Span}, n.Number.Float == 1}
		}
	case *Field:
		if n.Of != nil && !n.IsVariable && n.Path == nil {
			p.sawDegrees = true
			return &Verdict{condition{n.Span}, n}
		}
		return p.truthOf(n)
	case *Chance, *DegreeOf:
		p.sawDegrees = true
		return &Level{condition{node.Extent()}, node.(Expression)}
	case *Call:
		if n.Function == builtin.Coalesce {
			return p.truthOf(n)
		}
	}
	if p.token.kind == badToken {
		panic(p.unexpected("a test"))
	}
	span := node.Extent()
	if p.habitAdvice() != "" {
		panic(p.unexpected("a test"))
	}
	panic(p.errorAt(span.Start, "%s is a value, not a condition; compare it with something, as in price > 5%s", p.quote(span), p.hyphenAdvice(node)))
}

func (p *parser) truthOf(subject Expression) Condition {
	span := subject.Extent()
	truth := &Constant{expression: expression{span}, Reading: value.AsBool, Number: value.Number{Float: 1}}
	return p.compare(span, subject, Equal, truth)
}

func (p *parser) asExpression(node Node) Expression {
	expression, ok := node.(Expression)
	if !ok {
		panic(p.errorAt(node.Extent().Start, "a condition is not a value; join conditions with AND or OR, or write (…) IS TRUE"))
	}
	return expression
}
