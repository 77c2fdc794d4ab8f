// Package eval is the plain evaluator: the definition of what a query means.
// It walks a query's tree, packed into a string so that a million fit in memory.
// Its shortcuts, through long arrays and texts, start in long.go.
package eval

import (
	"encoding/binary"
	"math"

	"github.com/hark/hark/internal/intern"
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
	opWaitingAnd                // whether it has bindings, [condition]…
	opWaitingOr                 // whether it has bindings, [condition]…
	opWaitingAny                // whether it has bindings, field, condition
	opCutOff                    // the head of a query, condition
	opVerdict                   // field
	opBind                      // field, name

	opField      // field
	opNumber     // number
	opText       // text
	opArithmetic // [operand], then repeated: operator, [operand]
	opCall       // function, [argument]…
	opDistance   // latitude, longitude and parallel of a constant point, point
	opVector     // [element]…
	opDegree     // condition
	opChance     // uncertainty, [argument]…, then once or twice: comparison, [operand]
	opOdds       // field, and a field inside it for each outcome
	opComponent  // whether to scale to length 1, index, vector
	opQuantile   // uncertainty, probability, [argument], [argument]
	opJSON       // the JSON of a constant argument
)

// A query starts with one of these, and then comes its condition.
const (
	// An exact query's degree is 0 or 1, so no cut changes its matches.
	exactQuery byte = iota
	defaultCutQuery
	// The cut follows.
	ownCutQuery
	// A Planned follows.
	plannedQuery
)

// Where a graded test finds its shape.
const (
	termShape byte = iota
	sharedShape
	packedShape
	maxPackedNumbers = 4
)

// UsesDefaultCut reports whether the default of MIN DEGREE can change what a query matches.
func UsesDefaultCut(query Code) bool {
	if IsPlanned(query) {
		query = PlannedOf(query).Query
	}
	return query[0] == defaultCutQuery
}

// Nothing is the Code of a query that no event matches.
var Nothing = []byte{exactQuery, opFixed, 0}

// Floats keep all their bytes here: the evaluator would spend a fifth of its time on unpacking them.
const floatBytes = 8

func appendFloat(dst []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func floatAt(code Code) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(intern.Bytes(string(code))))
}

func readFloat(code *Code) float64 {
	f := floatAt(*code)
	*code = (*code)[floatBytes:]
	return f
}

func appendNumber(dst []byte, n value.Number) []byte {
	return pack.AppendUint(appendFloat(dst, n.Float), uint32(n.Rest))
}

func readNumber(code *Code) value.Number {
	return value.Number{Float: readFloat(code), Rest: int32(code.Uint())}
}
