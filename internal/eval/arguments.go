package eval

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// This file makes the JSON of arguments. One may be megabytes, and go to
// thousands of calls, so each is looked at once, and then goes by number.

type argument struct {
	json string
	// digest is made when a long one is first named.
	digest *[sha256.Size]byte
}

// From this many bytes on, what is made of an argument or a result is worth keeping.
const longJSON = 256

// An argumentSite is the Code of an argument in a frame.
type argumentSite struct {
	code  Code
	frame uint32
}

// argument returns the number of an argument's JSON, or 0 if it is unknown.
func (e *Evaluator) argument(code Code) (number uint32) {
	c := &e.calls
	if code[0] == opJSON {
		return c.numberOfArgument(string(code[1:]))
	}
	site := argumentSite{code, c.frame}
	if number = c.longArguments.items[site]; number != 0 {
		return number
	}
	switch {
	case code[0] == opField:
		number = e.fieldArgument(fieldOf(code))
	case code[0] == opCall && builtin.ID(code[1]) == builtin.Coalesce:
		for code = code[2:]; code != "" && number == 0; {
			number = e.argument(code.Chunk())
		}
	default:
		number = c.numberOfScratch(e.computedJSON(code))
	}
	if number != 0 && c.pending == 0 && len(c.arguments[number-1].json) >= longJSON {
		c.longArguments.put(site, number)
	}
	return number
}

// numberOfArgument takes JSON that lasts as long as the event.
func (c *calls) numberOfArgument(json string) uint32 {
	number := c.numbers.items[json]
	if number == 0 {
		c.arguments = append(c.arguments, argument{json: json})
		number = uint32(len(c.arguments))
		c.numbers.put(json, number)
	}
	return number
}

// numberOfScratch takes JSON that does not last, or nothing.
func (c *calls) numberOfScratch(json []byte) uint32 {
	if len(json) == 0 {
		return 0
	}
	if c.scratch = json[:0]; c.numbers.items[string(json)] == 0 {
		json = intern.Bytes(c.keep(json))
	}
	return c.numberOfArgument(view(json))
}

// fieldJSON returns the JSON that stands at a field, or an array where its path
// searches through one, or "" for null or nothing. It lasts as long as the event.
func (e *Evaluator) fieldJSON(reference uint32) string {
	if number := e.fieldArgument(reference); number != 0 {
		return e.calls.arguments[number-1].json
	}
	return ""
}

func (e *Evaluator) fieldArgument(reference uint32) uint32 {
	d := e.derivation(reference)
	if !d.hasArgument {
		d.argument, d.hasArgument = e.readArgument(reference), true
	}
	return d.argument
}

func (e *Evaluator) readArgument(reference uint32) uint32 {
	field, scope := e.locate(reference)
	raw := e.Document.AppendRaw(e.raw[:0], field, scope)
	defer clear(raw)
	c := &e.calls
	switch e.raw = raw; {
	case len(raw) == 0 && !e.Document.MeetsEmptyArray(field, scope):
		return 0
	case len(raw) != 1 || e.Document.SearchesArray(field, scope):
		return c.numberOfScratch(appendArray(c.scratch, raw, appendCompact))
	case raw[0][0] == 'n':
		return 0
	case isLoose(raw[0]):
		return c.numberOfScratch(appendCompact(c.scratch, raw[0]))
	}
	return c.numberOfArgument(view(raw[0]))
}

// isLoose reports whether JSON may have white space between its tokens, which must not tell two calls apart.
func isLoose(raw []byte) bool {
	return (raw[0] == '{' || raw[0] == '[') && bytes.ContainsAny(raw, " \t\r\n")
}

func appendCompact(dst, raw []byte) []byte {
	if out := bytes.NewBuffer(dst); isLoose(raw) && json.Compact(out, raw) == nil {
		return out.Bytes()
	}
	return append(dst, raw...)
}

func appendArray[Item any](dst []byte, items []Item, appendItem func([]byte, Item) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

// computedJSON writes to the scratch only once all that the expression needs has been evaluated.
func (e *Evaluator) computedJSON(code Code) []byte {
	defer e.dropText(len(e.text))
	defer e.dropNumbers(len(e.numbers))
	switch c := &e.calls; {
	case code[0] == opVector:
		if vector := e.vector(code); vector != nil && !slices.ContainsFunc(vector, func(n float64) bool { return !builtin.Finite(n) }) {
			return appendArray(c.scratch, vector, value.AppendFloat)
		}
	case code[0] == opCall && builtin.ID(code[1]) == builtin.Point:
		if point, ok := e.point(code); ok {
			json := value.AppendFloat(append(c.scratch, `{"lat":`...), point.Lat)
			return append(value.AppendFloat(append(json, `,"lon":`...), point.Lon), '}')
		}
	default:
		if v, ok := e.single(code, value.AsText); ok && v.Kind == value.KindText {
			return value.AppendQuoted(c.scratch, view(v.Text))
		} else if ok {
			return append(c.scratch, v.Text...)
		}
	}
	return nil
}

// argumentsOf returns the numbers of a call's arguments.
func (c *calls) argumentsOf(number planner.Call) pack.Reader {
	key := c.list[number-1].key
	key.Uint()
	return key
}

// AppendArguments appends those of a call, as a JSON array.
func (e *Evaluator) AppendArguments(dst []byte, number planner.Call) []byte {
	dst = append(dst, '[')
	for numbers := e.calls.argumentsOf(number); numbers != ""; {
		if dst = append(dst, e.calls.arguments[numbers.Uint()-1].json...); numbers != "" {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']')
}

// ArgumentBytes returns the size of a call's arguments.
func (e *Evaluator) ArgumentBytes(number planner.Call) (size int) {
	for numbers := e.calls.argumentsOf(number); numbers != ""; {
		size += len(e.calls.arguments[numbers.Uint()-1].json)
	}
	return size
}

// A CallName is a hash of a function's name and its arguments. It is stored, so its form must not change.
type CallName [16]byte

// Name returns what a call is known by in any evaluation of the event.
func (e *Evaluator) Name(number planner.Call) CallName {
	c := &e.calls
	text := pack.AppendChunk(c.scratch, e.Function(number).Name())
	for numbers := c.argumentsOf(number); numbers != ""; {
		a := &c.arguments[numbers.Uint()-1]
		if len(a.json) < longJSON {
			text = pack.AppendChunk(text, a.json)
			continue
		}
		if a.digest == nil {
			a.digest = new(sha256.Sum256(intern.Bytes(a.json)))
		}
		text = append(append(text, 0), a.digest[:]...) // No JSON has a length of 0.
	}
	hash := sha256.Sum256(text)
	c.scratch = text[:0]
	return CallName(hash[:])
}
