package lang

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

const (
	defaultWidth = 0.2
	maxHedges    = 8
)

// ParseTerm checks a term's name and reads its shape. It returns the name as
// queries will spell it. A mistake in the shape is a *Diagnostic.
func ParseTerm(name, shape string) (string, fuzzy.Shape, error) {
	if t := lex(name, 0); t.kind != wordToken || t.text != name || t.isWord(reservedWords) {
		return "", fuzzy.Shape{}, fmt.Errorf("%q cannot name a term; use letters, digits, _, @ and $", shortened(name, 40))
	}
	p := newParser(shape)
	var parsed fuzzy.Shape
	err := p.attempt(func() {
		if parsed = p.shape(); p.token.kind != endToken {
			panic(p.unexpected("the end of the shape"))
		}
	})
	return strings.Clone(Normalized(name)), parsed, err
}

// Unknown is the error for the use of a term that is not among those known.
func (u TermUse) Unknown(source string, known []string) *Diagnostic {
	name := shortened(u.Name, 40)
	advice := fmt.Sprintf("define it, as in TERM %s = falling(1, 5), or compare with =", name)
	if nearest, found := spelling.Nearest(u.Name, known); found {
		advice = "did you mean " + nearest + "?"
	}
	return Diagnose(source, u.Offset, fmt.Sprintf("there is no term %s; %s", name, advice))
}

// about reads what follows ~=.
func (p *parser) about(start int, subject Expression) Condition {
	if p.token.kind == wordToken && !p.token.isWord(reservedWords) {
		if _, isFunction := builtin.Find(p.token.text); !isFunction || !p.after(p.token).is("(") {
			return p.graded(start, subject)
		}
	}
	centre := p.constantNumber(p.product(), "a number, a term or a shape after ~=")
	width, widthAt := defaultWidth*math.Abs(centre.Number.Float), centre.Start
	if strings.HasPrefix(p.source[p.token.Start:], "+-") || p.token.is("±") {
		if p.advance().is("+") {
			p.resume(p.end + 1)
		}
		given := p.constantNumber(p.signed(), "a width, such as 15 or 10%")
		if width, widthAt = given.Number.Float, given.Start; p.accept("%") {
			width = width / 100 * math.Abs(centre.Number.Float)
		}
	}
	c := centre.Number.Float
	shape, err := fuzzy.New(fuzzy.Triangle, []float64{c - width, c, c + width}, nil)
	switch {
	case width == 0 && c == 0:
		panic(p.errorAt(widthAt, "~= needs a width above 0, and a percentage of 0 is none; write one, as in x ~= 0 +- 5"))
	case width <= 0:
		panic(p.errorAt(widthAt, "~= needs a width above 0; for an exact value, write ="))
	case err != nil:
		panic(p.errorAt(widthAt, "this width is too large or too small to compute with around %s", p.quote(centre.Span)))
	}
	return p.newGraded(start, Graded{Subject: subject, Shape: shape})
}

func (p *parser) constantNumber(node Node, wanted string) *Constant {
	c, ok := node.(*Constant)
	if !ok || c.Reading != value.AsNumber {
		panic(p.errorAt(node.Extent().Start, "expected %s, found %s", wanted, p.quote(node.Extent())))
	}
	return c
}

// graded reads hedges, and a term or a shape.
func (p *parser) graded(start int, subject Expression) Condition {
	graded := Graded{Subject: subject}
	for count := 1; p.startsHedge(); count++ {
		if count > maxHedges {
			panic(p.errorAt(p.token.Start, "at most %d of VERY and SOMEWHAT can stack", maxHedges))
		}
		if p.advance().isWord(wordVery) {
			graded.Hedges++
		} else {
			graded.Hedges--
		}
	}
	switch {
	case p.token.isWord(reservedWords):
		panic(p.unexpected("a term or a shape"))
	case p.after(p.token).is("("):
		graded.Shape = p.shape()
	default:
		name := p.advance()
		graded.Term = Normalized(name.text)
		p.terms = append(p.terms, TermUse{graded.Term, name.Start})
	}
	return p.newGraded(start, graded)
}

// startsHedge tells a hedge from a term of the same name.
func (p *parser) startsHedge() bool {
	if !p.token.isWord(wordVery | wordSomewhat) {
		return false
	}
	next := p.after(p.token)
	return next.kind == wordToken && !next.isWord(wordAnd|wordOr) && !p.startsClause(next)
}

func (p *parser) newGraded(start int, graded Graded) Condition {
	p.needsField(start, graded.Subject)
	switch reading, strength := wish(graded.Subject); {
	case graded.Term == "" && graded.Shape.Kind == fuzzy.Table:
		p.readAs(graded.Subject, value.AsText)
	case graded.Term == "":
		p.readAs(graded.Subject, value.AsNumber)
	case strength > fieldSay:
		// A term can change from numbers to a table, so the evaluator converts.
		p.readAs(graded.Subject, reading)
	default:
		p.readAs(graded.Subject, value.AsEither)
	}
	graded.Span, p.sawDegrees = p.since(start), true
	return &graded
}

func isShape(name string) bool {
	_, found := fuzzy.Find(name)
	return found
}

func (p *parser) shape() fuzzy.Shape {
	kind, found := fuzzy.Find(p.token.text)
	if p.token.kind != wordToken || !found {
		panic(p.unexpected("a shape (" + strings.Join(fuzzy.Names(), ", ") + ")"))
	}
	name, outer := p.advance(), p.lengths
	p.expect("(", kind.Usage())
	p.descend()
	var numbers []float64
	var texts []string
	var starts []int
	for more := true; more; more = p.accept(",") {
		starts = append(starts, p.token.Start)
		switch {
		case kind != fuzzy.Table:
			numbers = append(numbers, p.constantNumber(p.sum(), "a number").Number.Float)
		case p.token.kind == textToken:
			texts = append(texts, strings.Clone(p.text().Text))
		default:
			panic(p.unexpected("text in quotes, as in " + kind.Usage()))
		}
		if kind == fuzzy.Table || kind == fuzzy.Curve {
			p.expect(":", "a colon and a degree, as in "+kind.Usage())
			numbers = append(numbers, p.constantNumber(p.sum(), "a degree from 0 to 1").Number.Float)
		}
	}
	p.expect(")", "a comma or a closing bracket")
	p.ascend()
	p.lengths = outer
	shape, err := fuzzy.New(kind, numbers, texts)
	if err != nil {
		at := name.Start
		if mistake, ok := errors.AsType[*fuzzy.ArgumentError](err); ok && mistake.Index >= 0 && mistake.Index < len(starts) {
			at = starts[mistake.Index]
		}
		panic(p.errorAt(at, "%s", err))
	}
	return shape
}

// degreeOf reads degree(…) after its opening bracket.
func (p *parser) degreeOf(start int) Expression {
	if p.where != nil && p.accept(")") {
		if p.anyDepth > 0 {
			panic(p.errorAt(start, "degree() is that of the whole event, so it stands outside ANY"))
		}
		where := p.where.Extent()
		p.grow(start, where.End-where.Start, "each degree() is computed anew, and WHERE is too large for so many")
		return &DegreeOf{expression{p.since(start)}, p.where}
	}
	if p.token.is(")") {
		panic(p.errorAt(start, "degree() without a condition is for BY; write degree(condition)"))
	}
	term := p.asCondition(p.bracketed())
	return &DegreeOf{expression{p.since(start)}, term}
}
