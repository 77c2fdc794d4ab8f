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
	opAnyInArray                // field, condition
	opHasNull                   // field
	opExists                    // field
	opIsNull                    // field
	opShared                    // shared id
	opCompare                   // [subject], then once or twice: comparison, reading, [operand]
	opCompareFields             // comparison, field, field
	opEqualsText                // field, reading, [text]…
	opRange                     // field, reading, comparison, number, and perhaps another comparison and number
	opContains                  // [subject], phrase
	opGraded                    // [subject], hedges, 0 and a term id, or 1 and a shared id, or 2, a kind and numbers
	opLevel                     // expression

	opField      // field
	opNumber     // number
	opText       // text
	opArithmetic // [operand], then repeated: operator, [operand]
	opCall       // function, [argument]…
	opVector     // [element]…
	opDegree     // condition
	opChance     // uncertainty, [argument]…, then once or twice: comparison, [operand]
	opOdds       // field, and a field inside it for each outcome
	opComponent  // whether to scale to length 1, index, vector
	opQuantile   // uncertainty, probability, [argument], [argument]
)

// A query starts with one of these, and then comes its condition.
const (
	// An exact query's degree is 0 or 1, so no cut changes its matches.
	exactQuery byte = iota
	defaultCutQuery
	// The cut follows.
	ownCutQuery
)

// Where a graded test finds its shape.
const (
	termShape byte = iota
	sharedShape
	packedShape
	maxPackedNumbers = 4
)

// UsesDefaultCut reports whether the default of MIN DEGREE can change what a query matches.
func UsesDefaultCut(query Code) bool { return query[0] == defaultCutQuery }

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
