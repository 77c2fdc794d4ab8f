package lang

import (
	"slices"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
)

// A say is how strongly an expression asks for a reading.
type say uint8

const (
	fieldSay say = iota
	computedTextSay
	computedNumberSay
	constantSay
)

// wish returns the reading that an expression asks of what it is compared with.
func wish(e Expression) (value.Reading, say) {
	switch n := e.(type) {
	case *Constant:
		return n.Reading, constantSay
	case *Arithmetic, *Chance, *DegreeOf:
		return value.AsNumber, computedNumberSay
	case *Call:
		if n.Function == builtin.Coalesce {
			reading, strength := decide(n.Arguments...)
			return reading, min(strength, computedNumberSay)
		}
		if builtin.Functions[n.Function].Gives.IsText() {
			return value.AsText, computedTextSay
		}
		return value.AsNumber, computedNumberSay
	}
	return value.AsEither, fieldSay
}

// decide returns the wish with the most say, the first among equals.
func decide(expressions ...Expression) (value.Reading, say) {
	decided, most := value.AsEither, fieldSay
	for _, e := range expressions {
		if reading, strength := wish(e); strength > most {
			decided, most = reading, strength
		}
	}
	return decided, most
}

// readAs settles how an expression is read, and refuses what never could be.
func (p *parser) readAs(e Expression, reading value.Reading) {
	switch n := e.(type) {
	case *Field:
		n.Readings |= 1 << reading
	case *Constant:
		p.convert(n, reading)
	case *Vector:
		panic(p.errorAt(n.Start, "a vector goes in euclidean(…) or cosine(…); a list of values is written IN (a, b)"))
	case *Call:
		if n.Function == builtin.Point {
			panic(p.errorAt(n.Start, "a point goes in distance(…) or within(…)"))
		}
		if n.Function == builtin.Coalesce {
			for _, argument := range n.Arguments {
				p.readAs(argument, reading)
			}
		}
	case *Arithmetic:
		if reading.IsText() {
			panic(p.errorAt(n.Start, "%s computes a number, but is used as text%s", p.quote(n.Span), p.hyphenAdvice(n)))
		}
	}
}

func (p *parser) convert(c *Constant, reading value.Reading) {
	var ok bool
	switch {
	case c.Reading == reading:
		return
	case c.Reading == value.AsDate && reading == value.AsTime:
		c.Number.Float, ok = c.Number.Float*value.SecondsPerDay, true
	case c.Reading == value.AsTime && reading == value.AsDate:
		c.Number, ok = value.DayOf(c.Number), true
	case c.Reading == value.AsNumber && reading.IsText():
		if ok = true; c.Text == "" {
			c.Text = string(value.AppendFloat(nil, c.Number.Float))
		}
	case c.Reading == value.AsNumber:
		v := value.Value{Kind: value.KindNumber, Number: c.Number}
		c.Number, ok = v.Read(reading)
	case c.Reading == value.AsText:
		v := value.OfText(intern.Bytes(c.Text))
		c.Number, ok = v.Read(reading)
	}
	if !ok {
		advice := ""
		if c.Reading == value.AsText {
			advice = "; quotes make text, and backticks quote a field's name"
		} else if reading == value.AsNumber && c.Reading != value.AsBool {
			advice = "; epoch(…) gives a time in seconds"
		}
		panic(p.errorAt(c.Start, "expected %s here, and %s is %s%s", reading, p.quote(c.Span), c.Reading, advice))
	}
	c.Reading = reading
}

func isConstant(e Expression) bool {
	_, ok := e.(*Constant)
	return ok
}

func allConstant(expressions []Expression) bool {
	return !slices.ContainsFunc(expressions, func(e Expression) bool { return !isConstant(e) })
}

// needsField refuses a test whose outcome no event could change.
func (p *parser) needsField(start int, operands ...Expression) {
	if !allConstant(operands) {
		return
	}
	advice := "one side must use a field"
	if first := operands[0].(*Constant); first.Reading == value.AsText {
		advice = "quotes make text, so write a field bare or in backticks: `" + shortened(first.Text, 40) + "`"
	}
	panic(p.errorAt(start, "this compares constants; %s", advice))
}

func (p *parser) compare(span Span, subject Expression, comparison Comparison, operand Expression) *Compare {
	p.needsField(span.Start, subject, operand)
	p.checkNumberLikeField(operand)
	_, subjectIsField := subject.(*Field)
	if _, operandIsField := operand.(*Field); isConstant(subject) || operandIsField && !subjectIsField {
		subject, operand, comparison = operand, subject, comparison.Mirrored()
	}
	reading, _ := decide(operand, subject)
	p.warnOfText(comparison, operand)
	return p.compares.add(Compare{condition{span}, subject, p.limit(subject, comparison, operand, reading)})
}

func (p *parser) limit(subject Expression, comparison Comparison, operand Expression, reading value.Reading) Limit {
	p.readAs(subject, reading)
	p.readAs(operand, reading)
	return Limit{comparison, operand, reading}
}

func isTime(reading value.Reading) bool { return reading == value.AsTime || reading == value.AsDate }

func (p *parser) between(span Span, subject, low, high Expression) Condition {
	p.needsField(span.Start, subject, low, high)
	if isConstant(subject) && (isConstant(low) || isConstant(high)) {
		p.needsField(span.Start, subject)
	}
	lowReading, _ := decide(low, high, subject)
	highReading, _ := decide(high, low, subject)
	if lowReading != highReading && (!isTime(lowReading) || !isTime(highReading) || !isField(subject)) {
		panic(p.errorAt(high.Extent().Start, "the ends of BETWEEN must be of one kind, but these are %s and %s", lowReading, highReading))
	}
	if from, ok := low.(*Constant); ok && lowReading == highReading {
		if to, ok := high.(*Constant); ok && from.compare(to) > 0 {
			p.warnAt(from.Start, "nothing lies between these ends; the lower one comes first")
		}
	}
	p.checkNumberLikeField(low)
	p.checkNumberLikeField(high)
	p.warnOfText(Greater, low)
	return p.betweens.add(Between{condition{span}, subject, p.limit(subject, Greater|Equal, low, lowReading), p.limit(subject, Less|Equal, high, highReading)})
}

func isField(e Expression) bool {
	_, ok := e.(*Field)
	return ok
}

func (c *Constant) compare(other *Constant) int {
	if c.Reading.IsText() {
		return strings.Compare(c.Text, other.Text)
	}
	return c.Number.Compare(other.Number)
}

// maxComputedMembers bounds an IN whose members are compared one by one.
const maxComputedMembers = 100

func (p *parser) in(span Span, subject Expression, subjectSize int, members []Expression) Condition {
	if len(members) == 0 {
		panic(p.errorAt(span.End-1, "IN needs at least one value"))
	}
	if !allConstant(members) || isConstant(subject) {
		if len(members) > maxComputedMembers {
			panic(p.errorAt(span.Start, "an IN has at most %d members unless all are constants", maxComputedMembers))
		}
		p.grow(span.Start, subjectSize*(len(members)-1), "what stands before IN is computed again for each member unless all are constants, and is too large for that")
		terms := make([]Condition, len(members))
		for i, member := range members {
			terms[i] = p.compare(span, subject, Equal, member)
			p.needsOneReading(subject, terms[0].(*Compare).Reading, terms[i].(*Compare).Reading, member)
		}
		return &Or{condition{span}, terms}
	}
	constants := make([]*Constant, len(members))
	for i, member := range members {
		constants[i] = member.(*Constant)
		p.needsOneReading(subject, constants[0].Reading, constants[i].Reading, member)
		if i == 0 || constants[i].Reading != constants[0].Reading {
			p.readAs(subject, constants[i].Reading)
		}
	}
	return &In{condition{span}, subject, constants}
}

// needsOneReading refuses to read a computed subject in two ways, as the
// constants inside it are converted once.
func (p *parser) needsOneReading(subject Expression, first, reading value.Reading, member Expression) {
	if reading != first && !isField(subject) {
		panic(p.errorAt(member.Extent().Start, "this is read as %s, and the first member as %s; mix kinds only where a field stands before IN", reading, first))
	}
}
