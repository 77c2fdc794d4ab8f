package eval

import (
	"container/heap"
	"unsafe"

	"github.com/hark/hark/internal/event"
)

// This file evaluates an ANY that has calls.

// A frame is the event, or an element of an ANY inside the frames before it.
type frame struct {
	scope event.Scope
	// number tells frames apart, also where one element is reached from several others. The event's is 0.
	number uint32
}

// inFrameOf calls visit with paths starting in an element.
func (e *Evaluator) inFrameOf(element event.Scope, visit func()) {
	c, mark := &e.calls, e.Document.Mark()
	outer := frame{e.scope, c.frame}
	number := c.frames.items[frame{element, outer.number}]
	if number == 0 {
		number = uint32(len(c.frames.items) + 1)
		c.frames.put(frame{element, outer.number}, number)
	}
	e.scope, c.frame, c.outer = element, number, append(c.outer, outer)
	visit()
	e.scope, c.frame, c.outer = outer.scope, outer.number, c.outer[:len(c.outer)-1]
	e.Document.Rewind(mark)
}

// A sweep is how far an ANY has come. Its degrees are rounded, so that ties are ties.
type sweep struct {
	// known is the most that some element is sure to have.
	known float64
	// ranked is a heap. An element's bound is brought up to date when it comes to the top.
	ranked []rankedElement
}

type rankedElement struct {
	bounded
	scope event.Scope
	index int
}

func (s *sweep) Len() int      { return len(s.ranked) }
func (s *sweep) Swap(i, j int) { s.ranked[i], s.ranked[j] = s.ranked[j], s.ranked[i] }
func (s *sweep) Push(any)      { panic("eval: a sweep keeps its elements") }
func (s *sweep) Pop() any      { panic("eval: a sweep keeps its elements") }

func (s *sweep) Less(i, j int) bool {
	a, b := &s.ranked[i], &s.ranked[j]
	return a.high > b.high || a.high == b.high && a.index < b.index
}

// A sweepSite is an ANY, by the address of its Code, in a frame.
type sweepSite struct {
	code  *byte
	frame uint32
}

// A test is tried again after each call. Up to this many elements are then all looked at, as one
// may have been decided by another subscription's call. With more, that would cost their square.
const fewElements = 32

// sweep takes an ANY's field and term. It returns nil if the field is in a result that is not there.
func (e *Evaluator) sweep(code Code) *sweep {
	site := sweepSite{unsafe.StringData(string(code)), e.calls.frame}
	field, scope := e.locate(code.Uint())
	if scope == event.Nowhere {
		return nil
	}
	s := e.calls.sweeps.items[site]
	if s == nil {
		s = e.startSweep(field, scope, code)
		if len(s.ranked) > fewElements {
			e.calls.sweeps.put(site, s)
		}
		return s
	}
	for top := &s.ranked[0]; top.waitsFor != 0; {
		index := top.index
		top.bounded = e.boundedIn(top.scope, code)
		s.known = max(s.known, top.low)
		if heap.Fix(s, 0); top.index == index {
			break
		}
	}
	return s
}

func (e *Evaluator) startSweep(field event.Field, scope event.Scope, term Code) *sweep {
	defer e.Document.Rewind(e.Document.Mark())
	elements := e.Document.Elements(field, scope)
	s := &sweep{ranked: make([]rankedElement, 0, min(len(elements), fewElements))}
	for i := 0; i < len(elements) && s.known < 1; i++ {
		b := e.boundedIn(elements[i], term)
		s.known, s.ranked = max(s.known, b.low), append(s.ranked, rankedElement{b, elements[i], i})
	}
	heap.Init(s)
	return s
}

func (e *Evaluator) boundedIn(element event.Scope, term Code) (b bounded) {
	e.inFrameOf(element, func() { b = e.bounded(term, false) })
	return b.rounded()
}

func (e *Evaluator) boundedAny(code Code, negated bool) bounded {
	s := e.sweep(code)
	if s == nil {
		return exactly(0)
	}
	best := exactly(s.known)
	if len(s.ranked) > 0 {
		best = best.or(s.ranked[0].bounded)
	}
	return best.negatedIf(negated)
}
