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
	switch op, rest := code[0], code[1:]; {
	case op == opField:
		return only(e.values(rest.Uint()), reading)
	case op == opNumber:
		// The parser has converted a constant to its reading, unless a term decides that.
		if computed, ok = (value.Value{Kind: value.KindNumber, Number: readNumber(&rest)}), true; !reading.IsText() {
			return computed, true
		}
	case op == opText:
		computed, ok = value.OfText(intern.Bytes(string(rest))), true
	case op == opCall && builtin.ID(rest[0]) == builtin.Coalesce:
		for rest.Byte(); rest != "" && !ok; {
			computed, ok = e.single(rest.Chunk(), reading)
		}
		return computed, ok
	case op == opCall && builtin.Functions[rest[0]].Text != nil:
		change := builtin.Functions[rest.Byte()].Text
		computed, ok = e.changedText(change, rest.Chunk())
	default:
		computed.Kind = value.KindNumber
		computed.Number.Float, ok = e.number(code)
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

func (e *Evaluator) changedText(change func(dst, text []byte) []byte, argument Code) (value.Value, bool) {
	v, ok := e.single(argument, value.AsText)
	if !ok {
		return v, false
	}
	start := len(e.text)
	e.text = change(e.text, v.Text)
	v.Text, e.text = value.Normalize(e.text, e.text[start:])
	return value.OfText(v.Text), true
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

// number is single for AsNumber, in floats alone, which is much quicker.
func (e *Evaluator) number(code Code) (result float64, ok bool) {
	switch op, rest := code[0], code[1:]; op {
	case opField:
		if values := e.values(rest.Uint()); len(values) == 1 && values[0].Kind == value.KindNumber {
			return values[0].Number.Float, true
		}
	case opNumber:
		return floatAt(rest), true
	case opArithmetic:
		return finite(e.arithmetic(rest))
	case opDistance:
		return e.distanceToConstant(rest)
	case opDegree:
		return fuzzy.Round(e.degree(rest, false)), true
	case opChance:
		return rounded(e.chance(rest))
	case opOdds:
		return rounded(e.odds(rest))
	case opComponent:
		return finite(e.component(rest))
	case opQuantile:
		return e.quantile(rest)
	case opCall:
		if id := builtin.ID(rest.Byte()); id != builtin.Coalesce && builtin.Functions[id].Text == nil {
			return finite(e.call(id, rest))
		}
	}
	v, ok := e.single(code, value.AsNumber)
	return v.Number.Float, ok
}

func finite(f float64, ok bool) (float64, bool) { return f, ok && builtin.Finite(f) }

func rounded(f float64, ok bool) (float64, bool) { return fuzzy.Round(f), ok }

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

// call calls a function that gives a number.
func (e *Evaluator) call(id builtin.ID, arguments Code) (float64, bool) {
	function, first := &builtin.Functions[id], arguments.Chunk()
	switch id {
	case builtin.Count:
		return float64(len(e.values(fieldOf(first)))), e.hasResult(fieldOf(first))
	case builtin.Distance:
		return e.distance(first, arguments.Chunk())
	case builtin.Euclidean, builtin.Cosine:
		return e.ofVectors(id, first, arguments.Chunk())
	case builtin.Relevance:
		return e.Words(fieldOf(first)).Relevance(words.Phrase(arguments.Chunk()[1:])), e.hasResult(fieldOf(first))
	case builtin.Length:
		v, ok := e.single(first, value.AsText)
		return float64(utf8.RuneCount(v.Text)), ok
	case builtin.Epoch:
		v, ok := e.single(first, value.AsTime)
		return value.Seconds(v.Number), ok
	}
	result, ok := e.number(first)
	if function.Unary != nil {
		return function.Unary(result), ok
	}
	for ok && arguments != "" {
		var next float64
		next, ok = e.number(arguments.Chunk())
		result = function.Binary(result, next)
	}
	return result, ok
}
