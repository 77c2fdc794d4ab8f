package plan

import (
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
)

// A goal is the set of events that a formula is to cover. With three values,
// "is false" and "is not true" differ, so there are four.
type goal struct {
	// negated asks for the events that pass the condition's negation.
	negated bool
	// complement asks for all other events.
	complement bool
}

// affirms tells which way a goal goes for a condition that is never unknown.
func (g goal) affirms() bool { return g.negated == g.complement }

func (p *Planner) condition(condition lang.Condition, g goal) formula {
	switch n := condition.(type) {
	case *lang.And:
		return p.join(n.Terms, g, g.affirms())
	case *lang.Or:
		return p.join(n.Terms, g, !g.affirms())
	case *lang.Not:
		return p.condition(n.Term, goal{!g.negated, g.complement})
	case *lang.Is:
		return p.condition(n.Term, goal{complement: !g.affirms()})
	}
	if p.hasCalls && lang.HasCalls(condition) {
		return p.perhaps()
	}
	switch n := condition.(type) {
	case *lang.Fixed:
		if n.Holds == g.affirms() {
			return p.always()
		}
		return nil
	case *lang.Exists:
		return p.hasKey(p.key(fieldSpace(n.Field.ID, existsKey), nil), g.affirms())
	case *lang.IsNull:
		return p.hasKey(p.key(fieldSpace(n.Field.ID, valueKey), nil), !g.affirms())
	case *lang.HasNull:
		return p.hasKey(p.key(fieldSpace(n.Field.ID, nullKey), nil), g.affirms())
	case *lang.Any:
		if g.affirms() {
			return p.anyElement(n)
		}
	case *lang.Compare:
		return p.compare(n, g)
	case *lang.Between:
		return p.interval(n, n.Subject, g, n.Low, n.High)
	case *lang.In:
		return p.equals(n, n.Subject, g, n.Members...)
	case *lang.Pattern:
		return p.pattern(n, g)
	case *lang.Graded:
		return p.graded(n, g)
	case *lang.Level:
		return p.level(n, g)
	case *lang.Within:
		return p.region(n, g)
	}
	return p.opaque(condition, g)
}

func (p *Planner) join(terms []lang.Condition, g goal, needsAll bool) formula {
	if needsAll {
		joined := p.condition(terms[0], g)
		for _, term := range terms[1:] {
			joined = p.and(joined, p.condition(term, g))
		}
		return joined
	}
	branches := make([]formula, 0, 4)
	for _, term := range terms {
		branches = append(branches, p.condition(term, g))
	}
	return p.or(branches...)
}

// anyElement uses that what one element has, the event has. What an element
// lacks says nothing about the event, so inside, such atoms are left out.
func (p *Planner) anyElement(n *lang.Any) formula {
	outer, outerElement := p.inElement, p.element
	if p.inElement, p.element = true, n.Field.ID; outer || n.OnlyInArrays {
		p.element = event.Root
	}
	necessary := p.condition(n.Term, goal{})
	p.inElement, p.element = outer, outerElement
	if !slices.ContainsFunc(necessary, func(c conjunction) bool { return len(c.atoms) == 0 }) {
		// Few rows will pass, so sharing the test would cost more memory than it saves time.
		return necessary.setLoose(true)
	}
	if !n.OnlyInArrays {
		necessary = p.hasKey(p.key(fieldSpace(n.Field.ID, valueKey), nil), true)
	}
	return p.decidedBy(n, necessary)
}

// decidedBy completes a necessary condition with the test itself.
func (p *Planner) decidedBy(test lang.Condition, necessary formula) formula {
	return p.and(p.opaque(test, goal{}), necessary.setLoose(false))
}

// opaque makes a column of the degree of a test that keys and bounds cannot
// express. Subscriptions that share the test then share its result.
func (p *Planner) opaque(test lang.Condition, g goal) formula {
	if p.inElement {
		return p.perhaps()
	}
	b, graded := Bound{columnOf(0, sharedDegree), 1}, lang.IsGraded(test)
	if graded {
		b.Least = p.threshold - slack
	}
	if g.negated {
		b.Column |= negatedTest
	}
	if g.complement {
		b = Bound{b.Column | upperEnd, b.Least - 1}
	}
	return p.atom(atom{kind: bound, Bound: b, node: test}).setLoose(graded)
}

func (p *Planner) hasKey(keys []wantedKey, wanted bool) formula {
	switch {
	case wanted:
		return p.atom(atom{kind: anyKey, keys: keys})
	case p.inElement:
		return p.perhaps()
	}
	return p.atom(atom{kind: noKey, keys: keys})
}

// known returns the keys of which an event has one if a test of the field, by
// any of the readings, is true or false.
func (p *Planner) known(field source, readings uint32) []wantedKey {
	start := len(p.keys)
	for reading := form(0); readings>>reading != 0; reading++ {
		if readings>>reading&1 != 0 {
			p.key(fieldSpace(field, readableKey|probe(reading)), nil)
		}
	}
	if field&computedSource != 0 {
		return from(p.keys, start)
	}
	fields := p.compiler.Fields()
	for above, met := fields.Up(field); above != event.Root; above, met = fields.Up(above) {
		p.key(fieldSpace(above, ownEmptyKey), nil)
		if met&event.NestedEmpty != 0 {
			p.key(fieldSpace(above, nestedEmptyKey), nil)
		}
	}
	return from(p.keys, start)
}

// keyed plans a test that a value of the field passes exactly if it gives one of the keys.
func (p *Planner) keyed(field source, readings uint32, keys []wantedKey, g goal) formula {
	switch {
	case !g.negated:
		return p.hasKey(keys, !g.complement)
	case g.complement:
		return p.or(p.hasKey(keys, true), p.hasKey(p.known(field, readings), false))
	}
	return p.and(p.hasKey(p.known(field, readings), true), p.hasKey(keys, false))
}
