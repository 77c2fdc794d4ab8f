package plan

import (
	"math"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/vector"
)

// special returns what some computed numbers need to lie in an interval. They
// hold a subscription's own constants, so a column for each would serve one row;
// what they need is in columns and keys that all such subscriptions share.
func (p *Planner) special(subject lang.Expression, in fuzzy.Interval) (formula, bool) {
	if p.inElement {
		if point, centre, ok := lang.DistanceToConstant(subject); ok && p.canCompute() && !math.IsInf(in.High, 1) {
			return p.around(&eval.Place{Point: point}, centre, max(0, in.High)), true
		}
		return nil, false
	}
	switch n := subject.(type) {
	case *lang.DegreeOf:
		if in.Low > 0 {
			outer := p.threshold
			p.threshold = fuzzy.Threshold(min(1, in.Low))
			defer func() { p.threshold = outer }()
			return p.condition(n.Term, goal{}).setLoose(true), true
		}
	case *lang.Arithmetic:
		return p.scaled(n, in)
	case *lang.Chance:
		if in.Low > 0 {
			return p.likely(n, in.Low)
		}
	case *lang.Call:
		switch point, centre, ok := lang.DistanceToConstant(n); {
		case ok && !math.IsInf(in.High, 1):
			return p.around(&eval.Place{Point: point}, centre, max(0, in.High)), true
		case n.Function == builtin.Abs && !math.IsInf(in.High, 1):
			return p.nearNumber(n.Arguments[0], max(0, in.High))
		case n.Function == builtin.Relevance && in.Low > 0:
			return p.anyWord(n), true
		case n.Function == builtin.Euclidean && !math.IsInf(in.High, 1):
			return p.nearVector(n, max(0, in.High), false)
		case n.Function == builtin.Cosine && in.Low > -1:
			// Unit vectors at that cosine are this far apart.
			return p.nearVector(n, math.Sqrt(max(0, 2-2*in.Low)+slack), true)
		}
	}
	return nil, false
}

// scaled sees through a change of unit, as in distance(…) / 1000.
func (p *Planner) scaled(chain *lang.Arithmetic, in fuzzy.Interval) (formula, bool) {
	constant, ok := chain.Operands[1].(*lang.Constant)
	if !ok || constant.Number.Float < 1e-9 || constant.Number.Float > 1e9 {
		return nil, false
	}
	factor := constant.Number.Float
	switch string(chain.Operators) {
	case "*":
		factor = 1 / factor
	case "/":
	default:
		return nil, false
	}
	low, high := in.Low*factor, in.High*factor
	if builtin.Finite(low) {
		low = near(low, 0).Low
	}
	if builtin.Finite(high) {
		high = near(high, 0).High
	}
	return p.special(chain.Operands[0], fuzzy.Interval{Low: low, High: high})
}

// nearNumber is what x - c needs to lie within a radius of 0.
func (p *Planner) nearNumber(difference lang.Expression, radius float64) (formula, bool) {
	chain, ok := difference.(*lang.Arithmetic)
	if !ok || string(chain.Operators) != "-" {
		return nil, false
	}
	for i, operand := range chain.Operands {
		if constant, ok := operand.(*lang.Constant); ok {
			return p.computedIn(chain.Operands[1-i], near(constant.Number.Float, radius)), true
		}
	}
	return nil, false
}

func near(centre, radius float64) fuzzy.Interval {
	// The last part covers differences whose squares vanish.
	reach := radius + radius*slack + math.Abs(centre)*slack + 1e-150
	return fuzzy.Interval{Low: centre - reach, High: centre + reach}
}

// around asks that the event's place overlaps the boxes around a centre.
func (p *Planner) around(place *eval.Place, centre geo.Point, metres float64) formula {
	return p.inBoxes(place, geo.Around(centre, metres, make([]geo.Box, 0, 2)))
}

func (p *Planner) inBoxes(place *eval.Place, boxes []geo.Box) formula {
	latitudes := atom{kind: bound, Bound: Bound{Column: columnOf(0, latitude)}, node: place}
	longitudes := atom{kind: bound, Bound: Bound{Column: columnOf(0, longitude)}, node: place}
	if p.inElement {
		latitudes, longitudes = p.computedEnd(place.Point, eval.ItsLatitude), p.computedEnd(place.Point, eval.ItsLongitude)
	}
	var result formula
	for _, box := range boxes {
		north := p.inIntervals(latitudes, []fuzzy.Interval{{Low: box.South, High: box.North}})
		east := p.inIntervals(longitudes, []fuzzy.Interval{{Low: box.West, High: box.East}})
		result = p.or(result, p.and(north, east))
	}
	return result
}

func (p *Planner) region(n *lang.Within, g goal) formula {
	if g != (goal{}) || !p.canCompute() {
		return p.opaque(n, g)
	}
	return p.inBoxes(&eval.Place{Point: n.Point}, n.Region.Boxes())
}

// maxComponents leaves a table some columns for other tests.
const maxComponents = 6

// nearVector bounds the first components of a vector that is near a constant one.
func (p *Planner) nearVector(call *lang.Call, radius float64, scaled bool) (formula, bool) {
	centre, ok := lang.ConstantVector(call.Arguments[1])
	length := 1.0
	if scaled {
		length = vector.Norm(centre)
	}
	if !ok || length == 0 || !builtin.Finite(length) {
		return nil, false
	}
	result := p.perhaps()
	for i, n := range centre[:min(len(centre), maxComponents)] {
		component := &eval.Component{Expression: call.Arguments[0], Index: i, Scaled: scaled}
		result = p.and(result, p.computedIn(component, near(n/length, radius)))
	}
	return result, true
}

// place returns the latitudes or longitudes that a shared place covers.
func (f *Facts) place(column Column) (low, high float64, ok bool) {
	point, radius, ok := f.evaluator.SharedPlace(column.source())
	if !ok {
		return 0, 0, false
	}
	boxes := append(make([]geo.Box, 0, 2), geo.Box{South: point.Lat, North: point.Lat, West: point.Lon, East: point.Lon})
	if radius > 0 {
		boxes = geo.Around(point, radius, boxes[:0])
	}
	low, high = math.Inf(1), math.Inf(-1)
	for _, box := range boxes {
		if column.reading() == latitude {
			low, high = min(low, box.South), max(high, box.North)
		} else {
			low, high = min(low, box.West), max(high, box.East)
		}
	}
	return low, high, true
}
