package eval

import (
	"unsafe"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// calls holds the calls that one event has needed so far. The evaluator makes none.
// It notes the first that has no answer yet, and its caller comes back with one.
type calls struct {
	// pending makes whatever is being computed void.
	pending planner.Call
	// A call's number is one more than its index, and so is an argument's.
	list      []call
	byKey     table[string, planner.Call]
	arguments []argument
	numbers   table[string, uint32]
	answers   uint32
	// text holds keys and computed arguments. When it grows, they keep the old array.
	text, scratch []byte

	// frame is the number of the current one, and outer holds those around it.
	frame  uint32
	outer  []frame
	frames table[frame, uint32]

	// These spare work that would otherwise grow faster than the query and the event.
	resolutions   table[invocationSite, resolution]
	longArguments table[argumentSite, uint32]
	sweeps        table[sweepSite, *sweep]
	derivations   table[resultField, *derivation]

	// eager, if set, answers each call as it comes up.
	eager func(planner.Call)
}

type call struct {
	// key is the number of the function, and those of the arguments.
	key     pack.Reader
	results event.Field
	// Once answered, scope holds the result, or is event.Nowhere.
	answered, isLong bool
	scope            event.Scope
}

func (c *calls) isEmpty() bool {
	return len(c.list)+len(c.arguments)+len(c.frames.items)+len(c.resolutions.items) == 0
}

func (c *calls) reset() {
	c.byKey.empty()
	c.numbers.empty()
	clear(c.arguments)
	c.frames.empty()
	c.resolutions.empty()
	c.longArguments.empty()
	c.sweeps.empty()
	c.derivations.empty()
	c.pending, c.list, c.arguments, c.text = 0, c.list[:0], c.arguments[:0], c.text[:0]
}

func view(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// keep returns a copy that lasts as long as the event.
func (c *calls) keep(bytes []byte) string {
	c.text = append(c.text, bytes...)
	return view(c.text[len(c.text)-len(bytes):])
}

// locate finds what a field in Code stands for.
func (e *Evaluator) locate(field event.Field) (event.Field, event.Scope) {
	if field < inResult {
		return field, e.scope
	}
	at, _ := e.locateResult(field)
	return at.field, at.scope
}

// A resultField is a field in one result.
type resultField struct {
	field event.Field
	scope event.Scope
}

func (e *Evaluator) locateResult(reference uint32) (at resultField, isLong bool) {
	code := e.view.shared.Value(reference &^ inResult).code
	field, number := code.Uint(), e.callOf(code.Uint())
	if number == 0 {
		return resultField{field, event.Nowhere}, false
	}
	if !e.calls.list[number-1].answered && e.calls.eager != nil {
		e.calls.eager(number)
	}
	c := &e.calls.list[number-1]
	if !c.answered && e.calls.pending == 0 {
		e.calls.pending = number
	}
	return resultField{field, c.scope}, c.isLong
}

// resultDerivation keeps what is made of a long result, which many tests may read.
func (e *Evaluator) resultDerivation(reference uint32) *derivation {
	at, isLong := e.locateResult(reference)
	if !isLong {
		return e.inElement.start(e.serial)
	}
	d := e.calls.derivations.items[at]
	if d == nil {
		d = &derivation{values: e.Document.LastingValues(at.field, at.scope)}
		e.calls.derivations.put(at, d)
	}
	return d
}

func (e *Evaluator) resultValues(reference uint32) []value.Value {
	if at, isLong := e.locateResult(reference); !isLong {
		return e.Document.Values(at.field, at.scope)
	}
	return e.resultDerivation(reference).values
}

// An invocationSite is an invocation in the frame in which its paths start.
type invocationSite struct {
	invocation SharedID
	frame      uint32
}

// A resolution is the call that an invocation makes, or 0. One that waits for
// another call holds only for as long as there are so many answers.
type resolution struct {
	call, waitsFor planner.Call
	answers        uint32
}

// callOf returns 0 while an argument is unknown, or waits for a call.
func (e *Evaluator) callOf(invocation SharedID) planner.Call {
	m, c := e.memo(invocation), &e.calls
	if m.known[0] {
		return planner.Call(m.results[0])
	}
	code, here := e.view.shared.Value(invocation).code, frame{e.scope, c.frame}
	within, home := int(code.Uint()), here
	if within < len(c.outer) {
		home = c.outer[within]
	}
	site := invocationSite{invocation, home.number}
	r, found := c.resolutions.items[site]
	if !found || r.waitsFor != 0 && r.answers != c.answers {
		// A variable is evaluated as where its call stands, and any ANY in there gets frames of its own.
		outer, before := c.outer, c.pending
		e.scope, c.frame, c.outer = home.scope, home.number, outer[:within:within]
		r = e.resolve(code)
		e.scope, c.frame, c.outer, c.pending = here.scope, here.number, outer, before
		if within == 0 && r.waitsFor == 0 {
			m.known[0], m.results[0] = true, float64(r.call)
		} else {
			c.resolutions.put(site, r)
		}
	}
	if c.pending == 0 {
		c.pending = r.waitsFor
	}
	return r.call
}

func (e *Evaluator) resolve(code Code) resolution {
	c, functionID, results := &e.calls, code.Uint(), code.Uint()
	var room [32]byte
	key, waitsFor := pack.AppendUint(room[:0], functionID), planner.Call(0)
	for code != "" {
		c.pending = 0
		switch argument := e.argument(code.Chunk()); {
		case c.pending == 0 && argument == 0:
			return resolution{}
		case c.pending == 0:
			key = pack.AppendUint(key, argument)
		case waitsFor == 0:
			waitsFor = c.pending
		}
	}
	if waitsFor != 0 {
		return resolution{waitsFor: waitsFor, answers: c.answers}
	}
	number := c.byKey.items[string(key)]
	if number == 0 {
		kept := c.keep(key)
		c.list = append(c.list, call{key: pack.Reader(kept), results: results, scope: event.Nowhere})
		number = planner.Call(len(c.list))
		c.byKey.put(kept, number)
	}
	return resolution{call: number}
}

// Pending returns the call that the last evaluation waits for, or 0, and starts afresh.
// While there is one, that evaluation's result means nothing.
func (e *Evaluator) Pending() planner.Call {
	pending := e.calls.pending
	e.calls.pending = 0
	return pending
}

// Function returns the function of a call.
func (e *Evaluator) Function(number planner.Call) *function.Function {
	key := e.calls.list[number-1].key
	return e.view.functions.items[key.Uint()]
}

// Answer gives a call its result, which is nil if it failed.
func (e *Evaluator) Answer(number planner.Call, result []byte) {
	c := &e.calls.list[number-1]
	e.calls.answers++
	if c.answered = true; result != nil {
		c.scope, c.isLong = e.Document.Graft(c.results, result), len(result) >= longJSON
	}
}

// Forget drops the answers, and all that was made of them.
func (e *Evaluator) Forget() {
	e.serial++
	e.calls.reset()
	e.long.reset()
}

// Try is planner.Event's.
func (e *Evaluator) Try(test planner.Test) (degree float64, waitsFor planner.Call) {
	mark := e.Document.Mark()
	degree = e.SharedDegree(SharedID(test>>1), test&1 != 0)
	e.Document.Rewind(mark)
	return degree, e.Pending()
}

// Record is planner.Event's.
func (e *Evaluator) Record(test planner.Test) *planner.Record {
	entry := e.view.shared.Value(SharedID(test >> 1))
	if entry.learned.Load() == nil {
		entry.learned.CompareAndSwap(nil, new([2]planner.Record))
	}
	return &entry.learned.Load()[test&1]
}
