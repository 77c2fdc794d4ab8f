package eval

import (
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/value"
)

// This file evaluates the conditions that may wait for a call. They wait only if
// what is known does not decide them.

// A bounded degree is exact, or else the most that it can be once a call is answered.
type bounded struct {
	degree   float64
	waitsFor planner.Call
}

func (e *Evaluator) bounded(code Code, negated bool) (b bounded) {
	switch code[0] {
	case opNot:
		return e.bounded(code[1:], !negated)
	case opWaitingAnd, opWaitingOr:
		return e.boundedJoin(code[2:], negated, (code[0] == opWaitingAnd) != negated)
	}
	before := e.Pending()
	b.degree = e.degree(code, negated)
	if b.waitsFor, e.calls.pending = e.calls.pending, before; b.waitsFor != 0 {
		b.degree = 1
	}
	return b
}

// settle hands a bounded degree to code that knows no bounds.
func (e *Evaluator) settle(b bounded) float64 {
	if e.calls.pending == 0 {
		e.calls.pending = b.waitsFor
	}
	return b.degree
}

func (e *Evaluator) boundedJoin(terms Code, negated, needsAll bool) bounded {
	if !needsAll {
		var greatest contest
		for terms != "" && greatest.known < 1 {
			greatest.enter(e.bounded(terms.Chunk(), negated))
		}
		return greatest.result()
	}
	least := bounded{degree: 1}
	for terms != "" {
		term := e.bounded(terms.Chunk(), negated)
		if term.degree == 0 {
			return bounded{}
		}
		if least.degree = min(least.degree, term.degree); least.waitsFor == 0 {
			least.waitsFor = term.waitsFor
		}
	}
	return least
}

// A contest finds the greatest of some degrees.
type contest struct {
	known float64
	// open is the first with the highest bound, among those that wait.
	open bounded
}

func (c *contest) enter(b bounded) {
	if b.waitsFor == 0 {
		c.known = max(c.known, b.degree)
	} else if b.degree > c.open.degree {
		c.open = b
	}
}

func (c *contest) result() bounded {
	if c.open.degree > c.known {
		return c.open
	}
	return bounded{degree: c.known}
}

// inElements calls visit in each element of a field, while it returns true. It returns
// false if the field is in the result of a call that has none.
func (e *Evaluator) inElements(reference uint32, visit func(index int) bool) bool {
	field, scope := e.locate(reference)
	outer, before := e.scope, e.Document.Mark()
	elements := e.Document.Elements(field, scope)
	listed := e.Document.Mark()
	e.calls.outer = append(e.calls.outer, outer)
	for i, goesOn := 0, true; i < len(elements) && goesOn; i++ {
		e.scope = elements[i]
		goesOn = visit(i)
		e.Document.Rewind(listed)
	}
	e.scope, e.calls.outer = outer, e.calls.outer[:len(e.calls.outer)-1]
	e.Document.Rewind(before)
	return scope != event.Nowhere
}

func (e *Evaluator) waitingAny(code Code) (degree float64, known bool) {
	var greatest contest
	known = e.inElements(code.Uint(), func(int) bool {
		greatest.enter(e.bounded(code, false))
		return greatest.known < 1
	})
	return e.settle(greatest.result()), known
}

// verdict reads the result of a call that stands alone.
func (e *Evaluator) verdict(field uint32) (best float64, known bool) {
	values := e.values(field)
	for i := range values {
		n, ok := values[i].Read(value.AsNumber)
		if !ok {
			n, ok = values[i].Read(value.AsBool)
		}
		if ok && n.Float >= 0 && n.Float <= 1 {
			best, known = max(best, n.Float), true
		}
	}
	return best, e.nonePassed(field, known) != unknown
}

func (e *Evaluator) binds(field uint32) (degree float64, known bool) {
	_, scope := e.locate(field)
	json := e.fieldJSON(field)
	return degreeOf(json != "" && json != "false"), scope != event.Nowhere
}
