package lang

import (
	"errors"
	"math"
	"slices"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/value"
)

// This file checks the calls that take points and vectors.

func (p *parser) point(call *Call) Expression {
	for i, limit := range [...]float64{90, 180} {
		p.readAs(call.Arguments[i], value.AsNumber)
		if c, ok := call.Arguments[i].(*Constant); ok && math.Abs(c.Number.Float) > limit {
			panic(p.errorAt(c.Start, "a latitude is within ±90 and a longitude within ±180; the order is point(lat, lon)"))
		}
	}
	return call
}

func (p *parser) needsPoint(e Expression) {
	if call, ok := e.(*Call); !isField(e) && (!ok || call.Function != builtin.Point) {
		panic(p.errorAt(e.Extent().Start, "expected a point: point(lat, lon), or a field that holds one"))
	}
}

func (p *parser) distance(call *Call) Expression {
	p.lengths.hasDistance = true
	p.needsPoint(call.Arguments[0])
	p.needsPoint(call.Arguments[1])
	if from, ok := ConstantPoint(call.Arguments[0]); ok {
		if to, ok := ConstantPoint(call.Arguments[1]); ok {
			return p.folded(call.Span, geo.Distance(from, to))
		}
		slices.Reverse(call.Arguments) // A constant goes on the right.
	}
	return call
}

func (p *parser) within(call *Call) Condition {
	point, text := call.Arguments[0], p.textArgument(call, 1)
	if p.needsPoint(point); isFixed(point) {
		panic(p.errorAt(point.Extent().Start, "this point is a constant; it must use a field"))
	}
	region, err := geo.ParseRegion(text.Text)
	if mistake, ok := errors.AsType[*geo.SyntaxError](err); ok {
		panic(p.errorAt(p.offsetIn(text, mistake.Offset), "%s", mistake.Message))
	} else if err != nil {
		panic(p.errorAt(text.Start, "%s", err))
	}
	return &Within{condition{call.Span}, point, region, text.Text}
}

// offsetIn finds a place of a text in the source, where its quotes are doubled.
func (p *parser) offsetIn(text *Constant, offset int) int {
	quote, at := p.source[text.Start], text.Start+1
	for ; offset > 0 && at < text.End-1; offset-- {
		if p.source[at] == quote {
			at++
		}
		at++
	}
	return at
}

// vector reads a vector after its opening bracket.
func (p *parser) vector(start int) Expression {
	elements := p.expressions("]")
	if len(elements) == 0 {
		panic(p.errorAt(start, "a vector needs at least one number"))
	}
	for _, element := range elements {
		if c, ok := element.(*Constant); ok && c.Reading == value.AsText {
			panic(p.errorAt(start, "square brackets make a vector of numbers; a list of values is written IN ('a', 'b')"))
		}
		p.readAs(element, value.AsNumber)
	}
	return &Vector{expression{p.since(start)}, elements}
}

func (p *parser) ofVectors(call *Call) Expression {
	var lengths []int
	constants := 0
	for _, argument := range call.Arguments {
		if vector, ok := argument.(*Vector); ok {
			lengths = append(lengths, len(vector.Elements))
		} else if !isField(argument) {
			panic(p.errorAt(argument.Extent().Start, "expected a vector: [a, b, …], or a field that holds an array of numbers"))
		}
		if numbers, ok := ConstantVector(argument); ok {
			if constants++; call.Function == builtin.Cosine && !slices.ContainsFunc(numbers, func(n float64) bool { return n != 0 }) {
				panic(p.errorAt(argument.Extent().Start, "a vector of zeros has no direction, so its cosine is unknown"))
			}
		}
	}
	switch {
	case constants == 2:
		panic(p.errorAt(call.Start, "both vectors are constants; one must use a field"))
	case len(lengths) == 2 && lengths[0] != lengths[1]:
		panic(p.errorAt(call.Arguments[1].Extent().Start, "the vectors must have one length, but have %d and %d", lengths[0], lengths[1]))
	}
	if _, ok := ConstantVector(call.Arguments[0]); ok {
		slices.Reverse(call.Arguments) // A constant goes on the right.
	}
	return call
}

// ConstantPoint returns the place that an expression always is, if there is one.
func ConstantPoint(e Expression) (geo.Point, bool) {
	call, ok := e.(*Call)
	if !ok || call.Function != builtin.Point || !allConstant(call.Arguments) {
		return geo.Point{}, false
	}
	return geo.Point{Lat: floatOf(call.Arguments[0]), Lon: floatOf(call.Arguments[1])}, true
}

// ConstantVector returns the numbers that an expression always is, if there are any.
func ConstantVector(e Expression) ([]float64, bool) {
	vector, ok := e.(*Vector)
	if !ok || !allConstant(vector.Elements) {
		return nil, false
	}
	numbers := make([]float64, len(vector.Elements))
	for i, element := range vector.Elements {
		numbers[i] = floatOf(element)
	}
	return numbers, true
}

// DistanceToConstant takes apart an expression that is a distance to a fixed centre.
func DistanceToConstant(e Expression) (point Expression, centre geo.Point, ok bool) {
	if call, isCall := e.(*Call); isCall && call.Function == builtin.Distance {
		centre, ok = ConstantPoint(call.Arguments[1])
		point = call.Arguments[0]
	}
	return point, centre, ok
}

// A Measure is a score that says how near something of the event is to a constant.
type Measure struct {
	// Function is Distance, Euclidean, Cosine, or Abs for abs(x - c), where x stands as a vector.
	Function builtin.ID
	// Subject is a point or a vector. It is nil if the score is no Measure.
	Subject Expression
	Centre  []float64
}

// Measure takes apart a ranking that puts the nearest first.
func (r *Ranking) Measure() Measure {
	if point, centre, ok := DistanceToConstant(r.By); ok && r.Ascending {
		return Measure{builtin.Distance, point, []float64{centre.Lat, centre.Lon}}
	}
	if call, ok := r.By.(*Call); ok && (call.Function == builtin.Euclidean && r.Ascending || call.Function == builtin.Cosine && !r.Ascending) {
		if centre, ok := ConstantVector(call.Arguments[1]); ok {
			return Measure{call.Function, call.Arguments[0], centre}
		}
	}
	if call, ok := r.By.(*Call); ok && call.Function == builtin.Abs && r.Ascending {
		if gap, ok := call.Arguments[0].(*Arithmetic); ok && string(gap.Operators) == "-" {
			for side, subject := range gap.Operands {
				if centre := gap.Operands[1-side]; isConstant(centre) {
					return Measure{builtin.Abs, &Vector{expression{subject.Extent()}, []Expression{subject}}, []float64{floatOf(centre)}}
				}
			}
		}
	}
	return Measure{}
}
