package eval

import (
	"unicode/utf8"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// single returns the one value of an expression as a reading sees it, or false
// if that is unknown.
func (e *Evaluator) single(code Code, reading value.Reading) (value.Value, bool) {
	var computed value.Value
	var ok bool
	switch code.Byte() {
	case opField:
		return only(e.values(code.Uint()), reading)
	case opNumber:
		// The parser has converted a constant to its reading, unless a term decides that.
		if computed, ok = (value.Value{Kind: value.KindNumber, Number: readNumber(&code)}), true; !reading.IsText() {
			return computed, true
		}
	case opText:
		computed, ok = value.OfText(intern.Bytes(string(code))), true
	case opDegree:
		computed, ok = value.OfFloat(fuzzy.Round(e.degree(code, false))), true
	case opChance:
		computed, ok = rounded(e.chance(code))
	case opOdds:
		computed, ok = rounded(e.odds(code))
	case opComponent:
		computed, ok = finite(e.component(code))
	case opQuantile:
		computed.Kind = value.KindNumber
		computed.Number.Float, ok = e.quantile(code)
	case opArithmetic:
		computed, ok = finite(e.arithmetic(code))
	case opCall:
		id := builtin.ID(code.Byte())
		if id == builtin.Coalesce {
			return e.coalesce(code, reading)
		}
		computed, ok = e.call(id, code)
	}
	if !ok {
		return computed, false
	}
	if reading.IsText() && computed.Kind == value.KindNumber {
		start := len(e.text)
		e.text = value.AppendFloat(e.text, computed.Number.Float)
		computed.Text = e.text[start:]
	}
	return read(&computed, reading)
}

// fieldOf takes an opField.
func fieldOf(code Code) event.Field {
	code.Byte()
	return code.Uint()
}

func only(values []value.Value, reading value.Reading) (one value.Value, found bool) {
	for i := range values {
		if v, ok := read(&values[i], reading); ok {
			if found {
				return one, false
			}
			one, found = v, true
		}
	}
	return one, found
}

func (e *Evaluator) number(code Code) (float64, bool) {
	v, ok := e.single(code, value.AsNumber)
	return v.Number.Float, ok
}

func finite(f float64, ok bool) (value.Value, bool) { return value.OfFloat(f), ok && builtin.Finite(f) }

func rounded(f float64, ok bool) (value.Value, bool) { return value.OfFloat(fuzzy.Round(f)), ok }

func (e *Evaluator) arithmetic(code Code) (float64, bool) {
	result, ok := e.number(code.Chunk())
	for ok && code != "" {
		operator := code.Byte()
		var operand float64
		operand, ok = e.number(code.Chunk())
		result = builtin.Operate(result, operator, operand)
	}
	return result, ok
}

func (e *Evaluator) coalesce(arguments Code, reading value.Reading) (v value.Value, ok bool) {
	for arguments != "" && !ok {
		v, ok = e.single(arguments.Chunk(), reading)
	}
	return v, ok
}

func (e *Evaluator) call(id builtin.ID, arguments Code) (value.Value, bool) {
	function, first := &builtin.Functions[id], arguments.Chunk()
	switch id {
	case builtin.Count:
		return value.OfFloat(float64(len(e.values(fieldOf(first))))), true
	case builtin.Distance:
		return finite(e.distance(first, arguments.Chunk()))
	case builtin.Euclidean, builtin.Cosine:
		return finite(e.ofVectors(id, first, arguments.Chunk()))
	case builtin.Relevance:
		return value.OfFloat(e.Words(fieldOf(first)).Relevance(words.Phrase(arguments.Chunk()[1:]))), true
	}
	v, ok := e.single(first, function.Takes)
	result := v.Number.Float
	switch {
	case !ok:
	case function.Text != nil:
		start := len(e.text)
		e.text = function.Text(e.text, v.Text)
		v.Text, e.text = value.Normalize(e.text, e.text[start:])
		return value.OfText(v.Text), true
	case function.Unary != nil:
		result = function.Unary(result)
	case function.Binary != nil:
		for ok && arguments != "" {
			var next float64
			next, ok = e.number(arguments.Chunk())
			result = function.Binary(result, next)
		}
	case id == builtin.Length:
		result = float64(utf8.RuneCount(v.Text))
	case id == builtin.Epoch:
		result = value.Seconds(v.Number)
	}
	return finite(result, ok)
}
