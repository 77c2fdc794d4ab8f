package plan

import (
	"math"

	"github.com/hark/hark/internal/builtin"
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

// lowered returns x where the subject is lower(x), and x is a field.
func lowered(subject lang.Expression) (*lang.Field, bool) {
	if call, ok := subject.(*lang.Call); ok && call.Function == builtin.Lower {
		field, ok := call.Arguments[0].(*lang.Field)
		return field, ok
	}
	return nil, false
}

func (p *Planner) equals(test lang.Condition, subject lang.Expression, g goal, members ...*lang.Constant) formula {
	start := len(p.keys)
	if field, ok := lowered(subject); ok && g == (goal{}) && members[0].Reading == value.AsText {
		for _, member := range members {
			p.key(fieldSpace(field.ID, equalKey|probe(loweredForm)), intern.Bytes(member.Text))
		}
		// Several values would give the key, and yet make lower(…) unknown.
		return p.hasKey(from(p.keys, start), true).setLoose(true)
	}
	field, ok := subject.(*lang.Field)
	if !ok {
		return p.opaque(test, g)
	}
	var readings uint32
	for _, member := range members {
		readings |= 1 << member.Reading
		if space := fieldSpace(field.ID, equalKey|probe(member.Reading)); member.Reading.IsText() {
			p.key(space, intern.Bytes(member.Text))
		} else {
			p.numberKey(space, member.Number)
		}
	}
	return p.keyed(field, readings, from(p.keys, start), g)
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
	case reading == value.AsNumber && !g.complement && !p.inElement && !isCoalesce(subject):
		end.Column, end.node = columnOf(0, sharedNumber), subject
	default:
		return p.opaque(test, g)
	}

	var result formula
	switch {
	case g.affirms():
		result = p.always()
		for _, limit := range limits {
			result = p.and(result, p.within(end, limit.Comparison, limit.Operand.(*lang.Constant)))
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

// isCoalesce finds the one computed subject that can keep a whole number of 64
// bits, which the float of a shared number would round.
func isCoalesce(subject lang.Expression) bool {
	call, ok := subject.(*lang.Call)
	return ok && call.Function == builtin.Coalesce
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
