package eval

import (
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/value"
)

// This file evaluates the conditions that may wait for a call. They wait only if
// what is known does not decide them.

// A bounded degree lies from low to high, which are equal unless it waits for a call.
type bounded struct {
	low, high float64
	waitsFor  planner.Call
}

func exactly(degree float64) bounded { return bounded{low: degree, high: degree} }

// narrowed stops waiting once the bounds have met.
func (b bounded) narrowed() bounded {
	if b.low >= b.high {
		return exactly(b.low)
	}
	return b
}

func (b bounded) rounded() bounded {
	return bounded{fuzzy.Round(b.low), fuzzy.Round(b.high), b.waitsFor}.narrowed()
}

func (b bounded) negatedIf(negated bool) bounded {
	if negated {
		return bounded{1 - b.high, 1 - b.low, b.waitsFor}
	}
	return b
}

// and waits for the side that can pull the degree down the furthest.
func (b bounded) and(other bounded) bounded {
	if other.low < b.low {
		b.low, b.waitsFor = other.low, other.waitsFor
	}
	b.high = min(b.high, other.high)
	return b.narrowed()
}

// or waits for the side that can lift the degree the furthest.
func (b bounded) or(other bounded) bounded {
	if other.high > b.high {
		b.high, b.waitsFor = other.high, other.waitsFor
	}
	b.low = max(b.low, other.low)
	return b.narrowed()
}

func (e *Evaluator) bounded(code Code, negated bool) (b bounded) {
	before := e.Pending()
	switch code[0] {
	case opNot:
		b = e.bounded(code[1:], !negated)
	case opIs:
		b = e.bounded(code[1:], false).negatedIf(negated)
	case opWaitingAnd, opWaitingOr:
		b = e.boundedJoin(code[2:], negated, (code[0] == opWaitingAnd) != negated)
	case opWaitingAny:
		b = e.boundedAny(code[2:], negated)
	default:
		b = exactly(e.degree(code, negated))
	}
	if e.calls.pending != 0 {
		b = bounded{0, 1, e.calls.pending}
	}
	e.calls.pending = before
	return b
}

// settle hands a bounded degree to code that knows no bounds.
func (e *Evaluator) settle(b bounded) float64 {
	if e.calls.pending == 0 {
		e.calls.pending = b.waitsFor
	}
	return b.high
}

func (e *Evaluator) boundedJoin(terms Code, negated, needsAll bool) bounded {
	whole := exactly(degreeOf(needsAll))
	for terms != "" && whole != exactly(degreeOf(!needsAll)) {
		if term := e.bounded(terms.Chunk(), negated); needsAll {
			whole = whole.and(term)
		} else {
			whole = whole.or(term)
		}
	}
	return whole
}

// cutOff gives 0, and waits for nothing, where a condition cannot reach its cut.
func (e *Evaluator) cutOff(code Code) float64 {
	cut := e.Cut(&code)
	if b := e.bounded(code, false); fuzzy.Round(b.high) >= cut {
		return e.settle(b)
	}
	return 0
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
	if !e.hasResult(field) {
		return 0, false
	}
	json := e.fieldJSON(field)
	return degreeOf(json != "" && json != "false"), true
}

// hasResult is false for a field in the result of a call that has none, or none yet.
func (e *Evaluator) hasResult(field uint32) bool {
	_, scope := e.locate(field)
	return scope != event.Nowhere
}
