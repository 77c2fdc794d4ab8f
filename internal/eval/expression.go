package eval

import (
	"unicode/utf8"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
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
		// The parser has already converted a constant to the reading.
		return value.Value{Kind: value.KindNumber, Number: readNumber(&code)}, true
	case opText:
		return value.OfText(intern.Bytes(string(code))), true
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
	if id == builtin.Count {
		first.Byte()
		return value.OfFloat(float64(len(e.values(first.Uint())))), true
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
