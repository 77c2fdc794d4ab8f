package plan

import (
	"slices"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/lang"
)

// Each implied key may make a row. With more than this, a negation on a deep path takes too much memory.
const maxImplied = 3

// packImplied offers the fields of a conjunction's bounds as places to file it under.
// Without that, tests of many different fields would all be filed in one place.
func (p *Planner) packImplied(clauseCount int, c conjunction) {
	for i, b := range p.bounds {
		sameField := func(earlier Bound) bool { return earlier.Column == b.Column.Opposite() }
		switch field, reading := b.Column.source(), b.Column.reading(); {
		case b.Column.IsComputed() || slices.ContainsFunc(p.bounds[:i], sameField):
		case b.Column&negatedTest == 0:
			p.packClause(clauseCount, impliedKey, p.key(fieldSpace(field, readableKey|probe(reading)), nil))
		default:
			if keys := p.known(field, 1<<reading); len(keys) <= maxImplied {
				p.packClause(clauseCount, impliedKey, keys)
			}
		}
	}
	// Two are enough to choose from, and a conjunction has room for only so many clauses.
	offers, last := 0, lang.Node(nil)
	for _, index := range c.atoms {
		if a := &p.atoms[index]; a.node != nil && a.node != last && offers < 2 {
			for _, side := range sidesOf(a) {
				if keys := p.impliedBy(side, a.Column&negatedTest != 0); len(keys) > 0 && len(keys) <= maxImplied {
					p.packClause(clauseCount, impliedKey, keys)
					offers, last = offers+1, a.node
				}
			}
		}
	}
}

// impliedBy returns keys of which an event has one if a test of the expression is
// true, or with negated, false. It may return none.
func (p *Planner) impliedBy(expression lang.Expression, negated bool) []wantedKey {
	field := neededField(expression)
	if field == nil {
		return nil
	}
	start := len(p.keys)
	p.key(fieldSpace(field.ID, existsKey), nil)
	if _, isField := expression.(*lang.Field); isField && negated {
		p.known(field.ID, 0) // The empty arrays on the way.
	}
	return from(p.keys, start)
}

// sidesOf returns up to two expressions that must be known for a computed bound to pass.
func sidesOf(a *atom) (sides [2]lang.Expression) {
	if expression, ok := a.node.(lang.Expression); ok {
		sides[0] = expression
	}
	// The upper end of a degree also takes the events for which the test is unknown.
	if a.Column&upperEnd != 0 || a.Least <= 0 {
		return sides
	}
	switch n := a.node.(type) {
	case *lang.Compare:
		sides[0], sides[1] = n.Subject, n.Operand
	case *lang.Between:
		sides[0] = n.Subject
	case *lang.In:
		sides[0] = n.Subject
	case *lang.Pattern:
		sides[0] = n.Subject
	case *lang.Graded:
		sides[0] = n.Subject
	}
	return sides
}

// neededField returns a field without which an expression is unknown, or nil.
func neededField(expression lang.Expression) *lang.Field {
	var operands []lang.Expression
	switch n := expression.(type) {
	case *lang.Field:
		return n
	case *lang.Arithmetic:
		operands = n.Operands
	case *lang.Call:
		if f := &builtin.Functions[n.Function]; f.Unary != nil || f.Binary != nil || f.Text != nil || n.Function == builtin.Length || n.Function == builtin.Epoch {
			operands = n.Arguments
		}
	}
	for _, operand := range operands {
		if field := neededField(operand); field != nil {
			return field
		}
	}
	return nil
}
