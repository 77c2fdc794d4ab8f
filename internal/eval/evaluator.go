package eval

import (
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/value"
)

// An Evaluator gives the degree to which one event fits any Code. It is reused
// from one event to the next, by one goroutine at a time; the zero value is ready.
type Evaluator struct {
	// Document is the event.
	Document event.Document
	// Plain turns off the shortcuts through long arrays and texts, so that they can be checked.
	Plain bool
	topic string
	view  *View
	scope event.Scope
	// A memo counts only if it has the event's serial.
	serial uint64
	memos  []memo
	// text holds the texts that a test computes, until the test ends.
	text   []byte
	folded []byte
	sorted []value.Value
	raw    [][]byte
	// derivations goes by field. inElement stands in for it inside an ANY, and for a computed subject.
	derivations []*derivation
	inElement   derivation
	// numbers holds vectors, until the call that made them ends.
	numbers   []float64
	lastPoint lastPoint
	calls     calls
	bindings  []binding
	long      longValues
}

// A memo holds what is known of a shared entry: its degree and that of its
// negation, or for an expression its number.
type memo struct {
	serial  uint64
	known   [2]bool
	results [2]float64
}

// Load scans an event, to which the Evaluator refers until Unload.
func (e *Evaluator) Load(view *View, topic string, data []byte) error {
	e.view, e.topic = view, topic
	if e.serial, e.text = e.serial+1, e.text[:0]; e.long.isUsed() {
		e.long.reset()
	}
	if needed := view.shared.Capacity(); len(e.memos) < needed {
		e.memos = make([]memo, needed)
	}
	return e.Document.Scan(view.Fields, data)
}

// Unload drops every reference to the event.
func (e *Evaluator) Unload() {
	e.Document.Reset()
	if e.topic = ""; !e.calls.isEmpty() {
		e.calls.reset()
		clear(e.bindings[:cap(e.bindings)])
	}
}

// Degree returns the degree of a compiled query if the event matches it, and else 0.
func (e *Evaluator) Degree(query Code) float64 {
	if degree, cut := e.degreeAndCut(query); degree >= cut {
		return degree
	}
	return 0
}

func (e *Evaluator) degreeAndCut(query Code) (degree, cut float64) {
	if query[0] == exactQuery {
		return e.degree(query[1:], false), e.view.minDegree
	}
	cut = e.Cut(&query)
	return fuzzy.Round(e.degree(query, false)), cut
}

// Cut reads the head of a query, and returns the degree that it must reach.
func (e *Evaluator) Cut(query *Code) float64 {
	if query.Byte() == ownCutQuery {
		return readFloat(query)
	}
	return e.view.minDegree
}

func degreeOf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// An outcome is the result of an exact test.
type outcome uint8

const (
	unknown outcome = iota
	failed
	passed
)

// degree makes an unknown test count 0, negated or not.
func (o outcome) degree(negated bool) float64 {
	return degreeOf(o != unknown && (o == passed) != negated)
}

// degree carries negation inward to the tests, by De Morgan's laws.
func (e *Evaluator) degree(code Code, negated bool) float64 {
	degree, known := 0.0, true
	switch op := code.Byte(); op {
	case opAnd, opOr:
		if (op == opAnd) != negated {
			return e.least(code, negated)
		}
		return e.greatest(code, negated)
	case opNot:
		return e.degree(code, !negated)
	case opShared:
		return e.SharedDegree(code.Uint(), negated)
	case opEqualsText:
		return e.equalsText(code).degree(negated)
	case opRange:
		return e.inRange(code).degree(negated)
	case opCompare:
		return e.compare(code).degree(negated)
	case opCompareFields:
		return e.compareFields(code).degree(negated)
	case opContains:
		return e.contains(code).degree(negated)
	case opWaitingAnd, opWaitingOr:
		return e.settle(e.boundedJoin(code[1:], negated, (op == opWaitingAnd) != negated))
	case opWaitingAny:
		return e.settle(e.boundedAny(code[1:], negated))
	case opCutOff:
		return e.cutOff(code)
	case opGraded:
		degree, known = e.graded(code)
	case opLevel:
		degree, known = e.number(code)
	case opVerdict:
		degree, known = e.verdict(code.Uint())
	case opBind:
		degree, known = e.binds(code.Uint())

	// The rest are unknown only in the result of a call that has none.
	case opIs:
		degree = e.degree(code, false)
	case opFixed:
		degree = float64(code.Byte())
	case opFrom:
		degree = degreeOf(e.isFrom(code))
	case opAny:
		degree = e.bestElement(code)
	case opAnyInArray:
		if term := code; !e.Document.HasElements(term.Uint(), e.scope) {
			degree = e.degree(term, false)
		} else {
			degree = e.bestElement(code)
		}
	case opHasNull:
		degree = degreeOf(e.Document.HasNull(code.Uint(), e.scope))
	case opExists:
		field, scope := e.locate(code.Uint())
		degree, known = degreeOf(e.Document.Exists(field, scope)), scope != event.Nowhere
	case opIsNull:
		field := code.Uint()
		degree, known = degreeOf(len(e.values(field)) == 0), e.hasResult(field)
	}
	if !known {
		return 0
	}
	if negated {
		return 1 - degree
	}
	return degree
}

func (e *Evaluator) least(terms Code, negated bool) float64 {
	least := 1.0
	for terms != "" && least > 0 {
		if degree := e.degree(terms.Chunk(), negated); degree < least {
			least = degree
		}
	}
	return least
}

func (e *Evaluator) greatest(terms Code, negated bool) float64 {
	greatest := 0.0
	for terms != "" && greatest < 1 {
		if degree := e.degree(terms.Chunk(), negated); degree > greatest {
			greatest = degree
		}
	}
	return greatest
}

func (e *Evaluator) isFrom(patterns Code) bool {
	for patterns != "" {
		if topic.Fits(string(patterns.Chunk()), e.topic) {
			return true
		}
	}
	return false
}

func (e *Evaluator) bestElement(code Code) float64 {
	field := code.Uint()
	if e.scope == event.Whole && e.isLong(field, e.values(field)) {
		if best, decided := e.bestOfLong(field, code); decided {
			return best
		}
	}
	outer, before := e.scope, e.Document.Mark()
	elements := e.Document.Elements(field, outer)
	best, listed := 0.0, e.Document.Mark()
	for i := 0; i < len(elements) && best < 1; i++ {
		e.scope = elements[i]
		e.long.work++
		best = max(best, e.degree(code, false))
		e.Document.Rewind(listed)
	}
	e.scope = outer
	e.Document.Rewind(before)
	return best
}

func (e *Evaluator) values(field event.Field) []value.Value {
	if field >= inResult {
		return e.resultValues(field)
	}
	return e.Document.Values(field, e.scope)
}

func (e *Evaluator) meetsEmptyArray(field event.Field) bool {
	return e.Document.MeetsEmptyArray(e.locate(field))
}

func (e *Evaluator) memo(id SharedID) *memo {
	m := &e.memos[id]
	if m.serial != e.serial {
		*m = memo{serial: e.serial}
	}
	return m
}

// SharedDegree returns the degree of a shared condition, or of its negation.
func (e *Evaluator) SharedDegree(id SharedID, negated bool) float64 {
	if e.scope != event.Whole {
		return e.runTest(e.view.shared.Value(id)).degree(negated) // The outcome is this element's alone.
	}
	m, side := e.memo(id), int(degreeOf(negated))
	if !m.known[side] {
		if entry := e.view.shared.Value(id); entry.test != nil || entry.region != nil {
			outcome := e.runTest(entry)
			m.results, m.known = [2]float64{outcome.degree(false), outcome.degree(true)}, [2]bool{true, true}
		} else {
			m.results[side], m.known[side] = e.degree(entry.code, negated), true
		}
		if e.calls.pending != 0 {
			m.known = [2]bool{}
		}
	}
	return m.results[side]
}

// SharedValue returns the value of a shared expression as a reading sees it, unless
// it is unknown. A text lasts as long as the event.
func (e *Evaluator) SharedValue(id SharedID, reading value.Reading) (value.Value, bool) {
	return e.single(e.view.shared.Value(id).code, reading)
}

// SharedNumber returns the floats next to the value of a shared expression, unless it is unknown.
func (e *Evaluator) SharedNumber(id SharedID) (low, high float64, ok bool) {
	m := e.memo(id)
	if !m.known[0] {
		v, ok := e.SharedValue(id, value.AsNumber)
		m.results, m.known = [2]float64{v.Number.Floor(), v.Number.Ceil()}, [2]bool{true, ok}
	}
	return m.results[0], m.results[1], m.known[1]
}
