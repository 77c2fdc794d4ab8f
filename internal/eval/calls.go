package eval

import (
	"unsafe"

	"github.com/hark/hark/internal/builtin"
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
	// A call's number is one more than its index.
	list  []call
	byKey map[string]planner.Call
	// An argument may be megabytes, so each is looked at once, and then goes by number.
	arguments []string
	numbers   map[string]uint32
	// text holds keys and computed arguments. When it grows, they keep the old array.
	text []byte
	// outer holds the scopes around the ANYs that are being gone through.
	outer []event.Scope
	// eager, if set, answers each call as it comes up.
	eager func(planner.Call)
}

type call struct {
	// key is the number of the function, and those of the arguments.
	key     pack.Reader
	results event.Field
	// Once answered, scope holds the result, or is event.Nowhere.
	answered bool
	scope    event.Scope
}

func (c *calls) reset() {
	clear(c.byKey)
	clear(c.numbers)
	clear(c.arguments)
	c.pending, c.list, c.arguments, c.text = 0, c.list[:0], c.arguments[:0], c.text[:0]
}

func view(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// locate finds what a field in Code stands for.
func (e *Evaluator) locate(field event.Field) (event.Field, event.Scope) {
	if field < inResult {
		return field, e.scope
	}
	return e.locateResult(field)
}

func (e *Evaluator) locateResult(reference uint32) (event.Field, event.Scope) {
	code := e.view.shared.Value(reference &^ inResult).code
	field, number := code.Uint(), e.callOf(code.Uint())
	if number == 0 {
		return field, event.Nowhere
	}
	if !e.calls.list[number-1].answered && e.calls.eager != nil {
		e.calls.eager(number)
	}
	c := &e.calls.list[number-1]
	if !c.answered && e.calls.pending == 0 {
		e.calls.pending = number
	}
	return field, c.scope
}

// callOf returns 0 while an argument is unknown, or waits for a call.
func (e *Evaluator) callOf(invocation SharedID) planner.Call {
	m := e.memo(invocation)
	if m.known[0] {
		return planner.Call(m.results[0])
	}
	code, scope, before := e.view.shared.Value(invocation).code, e.scope, e.calls.pending
	functionID, within, results := code.Uint(), int(code.Uint()), code.Uint()
	if within < len(e.calls.outer) {
		e.scope = e.calls.outer[within]
	}
	var room [32]byte
	key, waitsFor, isKnown := pack.AppendUint(room[:0], functionID), planner.Call(0), true
	for code != "" && isKnown {
		e.calls.pending = 0
		argument := e.argument(code.Chunk())
		if e.calls.pending == 0 {
			key, isKnown = pack.AppendUint(key, argument), argument != 0
		} else if waitsFor == 0 {
			waitsFor = e.calls.pending
		}
	}
	var number planner.Call
	switch e.scope, e.calls.pending = scope, before; {
	case !isKnown:
	case waitsFor == 0:
		number = e.calls.numberOf(key, results)
	default:
		if before == 0 {
			e.calls.pending = waitsFor
		}
		return 0
	}
	m.known[0], m.results[0] = within == 0, float64(number)
	return number
}

func (c *calls) numberOf(key []byte, results event.Field) planner.Call {
	number := c.byKey[string(key)]
	if number == 0 {
		if c.byKey == nil {
			c.byKey = make(map[string]planner.Call)
		}
		c.text = append(c.text, key...)
		kept := view(c.text[len(c.text)-len(key):])
		c.list = append(c.list, call{key: pack.Reader(kept), results: results, scope: event.Nowhere})
		number = planner.Call(len(c.list))
		c.byKey[kept] = number
	}
	return number
}

// argument returns the number of an argument's JSON, or 0 if it is unknown.
func (e *Evaluator) argument(code Code) (number uint32) {
	switch {
	case code[0] == opField:
		d := e.derivation(fieldOf(code))
		if !d.hasArgument {
			number = e.calls.numberOfArgument(e.fieldJSON(fieldOf(code)))
			d.argument, d.hasArgument = number, d != &e.inElement
			return number
		}
		return d.argument
	case code[0] == opJSON:
		return e.calls.numberOfArgument(string(code[1:]))
	case code[0] == opCall && builtin.ID(code[1]) == builtin.Coalesce:
		for code = code[2:]; code != "" && number == 0; {
			number = e.argument(code.Chunk())
		}
		return number
	}
	return e.calls.numberOfArgument(e.computedJSON(code))
}

func (c *calls) numberOfArgument(json string) uint32 {
	number := c.numbers[json]
	if number == 0 && json != "" {
		if c.numbers == nil {
			c.numbers = make(map[string]uint32)
		}
		c.arguments = append(c.arguments, json)
		number = uint32(len(c.arguments))
		c.numbers[json] = number
	}
	return number
}

// fieldJSON returns the JSON that stands at a field, or an array where its path
// searches through one, or "" for null or nothing. It lasts as long as the event.
func (e *Evaluator) fieldJSON(reference uint32) string {
	field, scope := e.locate(reference)
	raw := e.Document.AppendRaw(e.raw[:0], field, scope)
	defer clear(raw)
	if e.raw = raw; len(raw) == 0 && !e.Document.MeetsEmptyArray(field, scope) {
		return ""
	}
	if len(raw) == 1 && !e.Document.SearchesArray(field, scope) {
		if raw[0][0] == 'n' {
			return ""
		}
		return view(raw[0])
	}
	return e.calls.array(len(raw), func(dst []byte, i int) []byte { return append(dst, raw[i]...) })
}

func (c *calls) array(length int, appendElement func(dst []byte, i int) []byte) string {
	start := len(c.text)
	c.text = append(c.text, '[')
	for i := range length {
		if i > 0 {
			c.text = append(c.text, ',')
		}
		c.text = appendElement(c.text, i)
	}
	c.text = append(c.text, ']')
	return view(c.text[start:])
}

func (e *Evaluator) computedJSON(code Code) string {
	defer e.dropText(len(e.text))
	defer e.dropNumbers(len(e.numbers))
	var room [64]byte
	json := room[:0]
	switch {
	case code[0] == opVector:
		if vector := e.vector(code); vector != nil {
			return e.calls.array(len(vector), func(dst []byte, i int) []byte { return value.AppendFloat(dst, vector[i]) })
		}
	case code[0] == opCall && builtin.ID(code[1]) == builtin.Point:
		if point, ok := e.point(code); ok {
			json = value.AppendFloat(append(json, `{"lat":`...), point.Lat)
			json = append(value.AppendFloat(append(json, `,"lon":`...), point.Lon), '}')
		}
	default:
		if v, ok := e.single(code, value.AsText); ok && v.Kind == value.KindText {
			json = value.AppendQuoted(json, view(v.Text))
		} else if ok {
			json = append(json, v.Text...)
		}
	}
	e.calls.text = append(e.calls.text, json...)
	return view(e.calls.text[len(e.calls.text)-len(json):])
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

// AppendArguments appends those of a call, as a JSON array.
func (e *Evaluator) AppendArguments(dst []byte, number planner.Call) []byte {
	key := e.calls.list[number-1].key
	key.Uint()
	for dst = append(dst, '['); key != ""; {
		if dst = append(dst, e.calls.arguments[key.Uint()-1]...); key != "" {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']')
}

// Answer gives a call its result, which is nil if it failed.
func (e *Evaluator) Answer(number planner.Call, result []byte) {
	c := &e.calls.list[number-1]
	if c.answered = true; result != nil {
		c.scope = e.Document.Graft(c.results, result)
	}
}

// Forget drops the answers, and all that was made of them.
func (e *Evaluator) Forget() {
	e.serial++
	e.calls.reset()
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
