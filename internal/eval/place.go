package eval

import (
	"math"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/lang"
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

func (c *Compiler) distanceToConstant(point lang.Expression, centre geo.Point) {
	c.emit(opDistance)
	for _, n := range [...]float64{centre.Lat, centre.Lon, geo.SpotAt(centre).Parallel} {
		c.code = appendFloat(c.code, n)
	}
	c.expression(point)
}

// A lastPoint is the event's point that a distance last started from. An event's
// candidates nearly all spell the same one.
type lastPoint struct {
	serial uint64
	code   Code
	spot   geo.Spot
	ok     bool
}

func (e *Evaluator) distanceToConstant(code Code) (float64, bool) {
	centre := geo.Spot{Point: geo.Point{Lat: floatAt(code), Lon: floatAt(code[floatBytes:])}, Parallel: floatAt(code[2*floatBytes:])}
	code = code[3*floatBytes:]
	last := &e.lastPoint
	if last.serial != e.serial || last.code != code || e.scope != event.Whole {
		point, ok := e.point(code)
		if *last = (lastPoint{e.serial, code, geo.SpotAt(point), ok}); e.scope != event.Whole || e.calls.pending != 0 {
			last.code = ""
		}
	}
	return last.spot.Distance(&centre), last.ok
}

// A Place is an event's point, and a radius that is only known with the event:
// Factor times Spread, or else as far as Term has at least (or AtMost) the degree Factor, or else 0.
//
// Widening the event's side lets the index hold just the centre of a
// subscription that uses a term, so changing the term leaves the index as it is.
type Place struct {
	lang.Span
	Point, Spread lang.Expression
	Term          string
	Factor        float64
	AtMost        bool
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
		c.code = append(appendFloat(c.code, place.Factor), spreadRadius)
		c.expression(place.Spread)
	} else if place.Term != "" {
		c.code = append(appendFloat(c.code, place.Factor), termRadius, byte(degreeOf(place.AtMost)))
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
	factor := readFloat(&code)
	if code.Byte() == spreadRadius {
		spread, ok := e.number(code)
		return point, factor * spread, ok && spread >= 0 && spread <= math.MaxFloat64
	}
	atMost := code.Byte() != 0
	shape := e.view.terms.items[code.Uint()]
	if shape.Kind == fuzzy.Table {
		return point, math.Inf(1), true
	}
	intervals := make([]fuzzy.Interval, 0, 4)
	if atMost {
		intervals = shape.AtMost(factor, intervals)
	} else {
		intervals = shape.AtLeast(factor, intervals)
	}
	for _, interval := range intervals {
		radius = max(radius, interval.High)
	}
	return point, radius, true
}
