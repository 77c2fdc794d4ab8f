package eval

import (
	"math"

	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
)

// point takes a field, or a call of point.
func (e *Evaluator) point(code Code) (p geo.Point, ok bool) {
	if code[0] == opField {
		p, ok = e.fieldPoint(fieldOf(code))
	} else {
		code = code[2:]
		if p.Lat, ok = e.number(code.Chunk()); ok {
			p.Lon, ok = e.number(code.Chunk())
		}
	}
	return p, ok && p.Valid()
}

func (e *Evaluator) distance(from, to Code) (float64, bool) {
	p, ok := e.point(from)
	if !ok {
		return 0, false
	}
	q, ok := e.point(to)
	if !ok {
		return 0, false
	}
	return geo.Distance(p, q), true
}

// A Place is an event's point, and a radius that is only known with the event:
// Factor times Spread, or else as far as Term has at least the degree Factor, or else 0.
//
// Widening the event's side lets the index hold just the centre of a
// subscription that uses a term, so changing the term leaves the index as it is.
type Place struct {
	lang.Span
	Point, Spread lang.Expression
	Term          string
	Factor        float64
}

// The kinds of radius.
const (
	spreadRadius byte = iota
	termRadius
)

// SharePlace is ShareCondition for Evaluator.SharedPlace.
func (c *Compiler) SharePlace(place *Place) SharedID {
	start := len(c.code)
	c.expressions(place.Point)
	if place.Spread != nil {
		c.code = append(pack.AppendFloat(c.code, place.Factor), spreadRadius)
		c.expression(place.Spread)
	} else if place.Term != "" {
		c.code = append(pack.AppendFloat(c.code, place.Factor), termRadius)
		c.term(place.Term)
	}
	return c.share(placeSpace, start, len(c.code), nil)
}

// SharedPlace returns a shared place's point and radius in metres, unless one is unknown.
func (e *Evaluator) SharedPlace(id SharedID) (point geo.Point, radius float64, ok bool) {
	code := e.view.shared.Value(id).code
	if point, ok = e.point(code.Chunk()); !ok || code == "" {
		return point, 0, ok
	}
	factor := code.Float()
	if code.Byte() == spreadRadius {
		spread, ok := e.number(code)
		return point, factor * spread, ok && spread >= 0 && spread <= math.MaxFloat64
	}
	shape := e.view.terms.shapes[code.Uint()]
	if shape.Kind == fuzzy.Table {
		return point, math.Inf(1), true
	}
	for _, interval := range shape.AtLeast(factor, make([]fuzzy.Interval, 0, 4)) {
		radius = max(radius, interval.High)
	}
	return point, radius, true
}
