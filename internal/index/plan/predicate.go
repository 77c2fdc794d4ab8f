package plan

import (
	"math"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

func (p *Planner) compare(n *lang.Compare, g goal) formula {
	if constant, ok := n.Operand.(*lang.Constant); ok && n.Comparison == lang.Equal {
		if _, isField := n.Subject.(*lang.Field); isField || n.Reading.IsText() {
			return p.equals(n, n.Subject, g, constant)
		}
	}
	return p.interval(n, n.Subject, g, n.Limit)
}

func (p *Planner) equals(test lang.Condition, subject lang.Expression, g goal, members ...*lang.Constant) formula {
	source, ok := p.sourceOf(subject)
	if !ok {
		return p.opaque(test, g)
	}
	start := len(p.keys)
	var readings uint32
	for _, member := range members {
		readings |= 1 << member.Reading
		if space := fieldSpace(source, equalKey|probe(member.Reading)); member.Reading.IsText() {
			p.key(space, intern.Bytes(member.Text))
		} else {
			p.numberKey(space, member.Number)
		}
	}
	return p.keyed(source, readings, from(p.keys, start), g)
}

// interval plans a test whose limits must all pass one value.
func (p *Planner) interval(test lang.Condition, subject lang.Expression, g goal, limits ...lang.Limit) formula {
	reading := limits[0].Reading
	for _, limit := range limits {
		if _, ok := limit.Operand.(*lang.Constant); !ok || limit.Reading != reading {
			return p.opaque(test, g)
		}
	}
	field, isField := subject.(*lang.Field)
	if !isField && reading == value.AsNumber && !g.complement {
		if result, ok := p.special(subject, hullOf(limits, g.negated)); ok {
			return result
		}
	}
	end := atom{kind: bound}
	switch {
	case isField:
		end.Column = columnOf(field.ID, reading)
	case reading == value.AsNumber && !g.complement && p.canCompute():
		end = p.computedEnd(subject, eval.ItsNumber)
	default:
		return p.opaque(test, g)
	}

	var result formula
	switch {
	case g.affirms():
		result, end.test = p.always(), int32(len(p.atoms))
		for _, limit := range limits {
			result = p.and(result, p.within(end, limit.Comparison, limit.Operand.(*lang.Constant)))
		}
		if reading.IsText() && len(limits) == 2 {
			result = p.and(result, p.commonPrefix(field.ID, reading, limits[0].Operand.(*lang.Constant).Text, limits[1].Operand.(*lang.Constant).Text))
		}
	case p.inElement:
		return p.perhaps()
	default:
		end.Column |= negatedTest
		for _, limit := range limits {
			for _, side := range [...]lang.Comparison{lang.Less, lang.Greater} {
				if fails := ^limit.Comparison; fails&side != 0 {
					result = p.or(result, p.within(end, fails&(side|lang.Equal), limit.Operand.(*lang.Constant)))
				}
			}
		}
	}
	if g.complement {
		return p.or(result, p.hasKey(p.known(field.ID, 1<<reading), false))
	}
	return result
}

// commonPrefix is what all text between two ends starts with. Bounds see only
// the first bytes, which tell nothing about times of one month.
func (p *Planner) commonPrefix(field source, reading value.Reading, low, high string) formula {
	length := 0
	for length < min(len(low), len(high), maxAffix) && low[length] == high[length] {
		length++
	}
	if length < orderedBytes {
		return p.always()
	}
	return p.hasKey(p.key(fieldSpace(field, prefixKey|probe(reading)), intern.Bytes(low[:length])), true)
}

// hullOf returns an interval that holds the numbers that pass all limits, or with negated, fail one.
func hullOf(limits []lang.Limit, negated bool) fuzzy.Interval {
	hull := atLeast(math.Inf(-1))
	if negated && len(limits) > 1 {
		return hull
	}
	for _, limit := range limits {
		passes, end := limit.Comparison, limit.Operand.(*lang.Constant).Number
		if negated {
			passes = ^passes
		}
		if passes&lang.Less == 0 {
			if hull.Low = end.Floor(); passes&lang.Equal == 0 && end.Rest == 0 {
				hull.Low = above(hull.Low)
			}
		}
		if passes&lang.Greater == 0 {
			hull.High = end.Ceil()
		}
	}
	return hull
}

// within returns the bounds, in the column of end and its opposite, of one comparison.
func (p *Planner) within(end atom, comparison lang.Comparison, constant *lang.Constant) formula {
	low, high, loose := constant.Number.Floor(), constant.Number.Ceil(), constant.Number.Rest != 0
	if constant.Reading.IsText() {
		// An event whose text starts alike is never sure of a bound, so the ends need no more care.
		low = textOrder(intern.Bytes(constant.Text))
		high = low
	} else if !loose && comparison&lang.Equal == 0 {
		low, high = above(low), below(high)
	}
	lower, upper := end, end
	lower.Least, upper.Column, upper.Least = low, end.Column|upperEnd, -high
	switch {
	case comparison&lang.Greater != 0:
		return p.atom(lower).setLoose(loose)
	case comparison&lang.Less != 0:
		return p.atom(upper).setLoose(loose)
	}
	return p.and(p.atom(lower), p.atom(upper)).setLoose(loose)
}
