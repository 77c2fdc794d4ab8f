// Package eval is the plain evaluator: the definition of what a query means.
// It walks a query's tree, packed into a string so that a million fit in memory.
package eval

import (
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// Code is a packed tree. A node is an op and the parts noted beside it, where
// a part in brackets is a chunk, and the last part runs to the node's end.
type Code = pack.Reader

const (
	opAnd           byte = iota // [condition]…
	opOr                        // [condition]…
	opNot                       // condition
	opIs                        // condition
	opFixed                     // 0 or 1
	opFrom                      // [pattern]…
	opAny                       // field, condition
	opExists                    // field
	opIsNull                    // field
	opShared                    // shared id
	opCompare                   // [subject], then once or twice: comparison, reading, [operand]
	opCompareFields             // comparison, field, field
	opEqualsText                // field, [text]…
	opRange                     // field, reading, comparison, number, and perhaps another comparison and number

	opField      // field
	opNumber     // number
	opText       // text
	opArithmetic // [operand], then repeated: operator, [operand]
	opCall       // function, [argument]…
)

// hasRest is set in the first byte of a number whose Rest follows. The size of
// a packed float never has that bit.
const hasRest = 0x80

func appendNumber(dst []byte, n value.Number) []byte {
	if n.Rest != 0 {
		dst = pack.AppendUint(append(dst, hasRest), uint32(n.Rest))
	}
	return pack.AppendFloat(dst, n.Float)
}

func readNumber(code *Code) (n value.Number) {
	if (*code)[0] == hasRest {
		code.Byte()
		n.Rest = int32(code.Uint())
	}
	n.Float = code.Float()
	return n
}
