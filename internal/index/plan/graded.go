package plan

import (
	"math"

	"github.com/hark/hark/internal/chance"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// Whatever has a degree is loose, as the evaluator must give that degree. So it
// costs nothing to widen by a slack that outweighs all rounding.
const slack = 1e-9

// graded turns the cut of a shape into intervals.
func (p *Planner) graded(n *lang.Graded, g goal) formula {
	least := fuzzy.Unhedge(p.threshold, n.Hedges) * (1 - slack)
	most := fuzzy.Unhedge(min(1, 1-p.threshold+slack), n.Hedges) + slack
	field, isField := n.Subject.(*lang.Field)
	switch {
	case n.Term != "":
		// The term may change, so only the event's side can use its shape.
		if point, centre, ok := lang.DistanceToConstant(n.Subject); ok && !g.complement && !p.inElement {
			// Rounding outward lets subscriptions with many different cuts share a few columns.
			const steps = 8
			place := &eval.Place{Point: point, Term: n.Term, Factor: max(math.Floor(least*steps)/steps, math.SmallestNonzeroFloat64)}
			if g.negated {
				place.Factor, place.AtMost = math.Ceil(min(1, most)*steps)/steps, true
			} else if cut := math.Round(least*steps) / steps; least < cut && cut-least < 1e-5 {
				place.Factor = cut - 1e-5 // A round cut lies just under its step.
			}
			return p.around(place, centre, 0)
		}
		return p.opaque(n, g)
	case n.Shape.Kind == fuzzy.Table:
		if !isField || g != (goal{}) {
			return p.opaque(n, g)
		}
		start := len(p.keys)
		for i, text := range n.Shape.Texts {
			if n.Shape.Numbers[i] >= least && n.Shape.Numbers[i] > 0 {
				p.key(fieldSpace(field.ID, equalKey|probe(value.AsText)), intern.Bytes(text))
			}
		}
		if len(p.keys) == start {
			return nil
		}
		return p.hasKey(from(p.keys, start), true).setLoose(true)
	case p.inElement && g != goal{}, !isField && (g.complement || !p.canCompute()):
		return p.opaque(n, g)
	}

	intervals := make([]fuzzy.Interval, 0, 4)
	if g.affirms() {
		intervals = n.Shape.AtLeast(max(least, math.SmallestNonzeroFloat64), intervals)
	} else {
		intervals = n.Shape.AtMost(most, intervals)
	}
	var result formula
	if !isField {
		result = p.computedIn(n.Subject, intervals...)
	} else {
		end := atom{kind: bound, Bound: Bound{Column: columnOf(field.ID, value.AsNumber)}}
		if !g.affirms() {
			// An empty array has degree 0, wherever the shape is low.
			end.Column |= negatedTest
			intervals = append(intervals, fuzzy.Interval{Low: math.Inf(1), High: math.Inf(-1)})[:max(1, len(intervals))]
		}
		result = p.inIntervals(end, intervals)
	}
	if g.complement {
		result = p.or(result, p.hasKey(p.known(field.ID, 1<<value.AsNumber), false))
	}
	return result.setLoose(true)
}

// inIntervals bounds the column of end, and its opposite. Its result is loose.
func (p *Planner) inIntervals(end atom, intervals []fuzzy.Interval) formula {
	var result formula
	for _, interval := range intervals {
		end.test = int32(len(p.atoms))
		lower, upper := end, end
		lower.Least, upper.Column, upper.Least = interval.Low, end.Column|upperEnd, -interval.High
		var both formula
		switch {
		case math.IsInf(interval.High, 1):
			both = p.atom(lower)
		case math.IsInf(interval.Low, -1):
			both = p.atom(upper)
		default:
			both = p.and(p.atom(lower), p.atom(upper))
		}
		result = p.or(result, both.setLoose(true))
	}
	return result
}

// computedIn is what a computed number needs to lie in one of the intervals.
func (p *Planner) computedIn(subject lang.Expression, intervals ...fuzzy.Interval) formula {
	if len(intervals) == 0 {
		return nil
	}
	if result, ok := p.special(subject, fuzzy.Interval{Low: intervals[0].Low, High: intervals[len(intervals)-1].High}); ok {
		return result
	}
	return p.inIntervals(p.computedEnd(subject, eval.ItsNumber), intervals)
}

// canCompute reports whether an expression here can have a column.
func (p *Planner) canCompute() bool { return !p.inElement || p.element != event.Root }

// computedEnd returns the lower end of an expression's column. Only inside an ANY does the aspect count.
func (p *Planner) computedEnd(subject lang.Expression, aspect eval.Aspect) atom {
	if p.inElement {
		return atom{kind: bound, Bound: Bound{Column: columnOf(0, elementNumber)}, node: &eval.Each{Within: p.element, Subject: subject, Takes: aspect}}
	}
	return atom{kind: bound, Bound: Bound{Column: columnOf(0, sharedNumber)}, node: subject}
}

func atLeast(low float64) fuzzy.Interval { return fuzzy.Interval{Low: low, High: math.Inf(1)} }

// level plans a chance or a degree that stands as a condition.
func (p *Planner) level(n *lang.Level, g goal) formula {
	if g == (goal{}) {
		if result, ok := p.special(n.Subject, atLeast(p.threshold)); ok {
			return result
		}
	}
	if uncertain, ok := n.Subject.(*lang.Chance); ok && g == (goal{negated: true}) && len(uncertain.Limits) == 1 && !p.inElement {
		opposite, limit := *uncertain, uncertain.Limits[0]
		limit.Comparison ^= lang.Less | lang.Equal | lang.Greater
		opposite.Limits = []lang.Limit{limit}
		if result, ok := p.likely(&opposite, p.threshold); ok {
			return result
		}
	}
	return p.opaque(n, g)
}

// likely is what a chance needs to come to a probability, once rounded. To pass
// a limit that often, the value's quantile must pass it.
func (p *Planner) likely(n *lang.Chance, probability float64) (formula, bool) {
	if n.Kind == lang.Odds {
		start := len(p.keys)
		for _, outcome := range n.OutcomeIDs {
			p.key(fieldSpace(outcome, valueKey), nil)
		}
		return p.hasKey(from(p.keys, start), true).setLoose(true), true
	}
	// The margin covers the error of the distribution functions.
	tail := fuzzy.Threshold(min(1, probability)) * 0.99
	result, useful := p.perhaps(), false
	for _, limit := range n.Limits {
		constant, ok := limit.Operand.(*lang.Constant)
		if !ok {
			continue
		}
		end := constant.Number.Float
		margin, isUpper := math.Abs(end)*slack+1e-300, limit.Comparison&lang.Less != 0
		if n.Kind == lang.Blur {
			// The disc lies within a half-plane, in which the error is a plain normal one.
			if centre, ok := lang.ConstantPoint(n.Arguments[2]); ok && isUpper {
				return p.around(&eval.Place{Point: n.Arguments[0], Spread: n.Arguments[1], Factor: max(0, -chance.NormalQuantile(tail))}, centre, max(0, end)), true
			}
			continue
		}
		quantile, interval := &eval.Quantile{Chance: n, Probability: 1 - tail}, atLeast(end-margin)
		if isUpper {
			quantile.Probability, interval = tail, fuzzy.Interval{Low: math.Inf(-1), High: end + margin}
		}
		result, useful = p.and(result, p.computedIn(quantile, interval)), true
	}
	return result, useful
}
