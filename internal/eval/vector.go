package eval

import (
	"math"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/lang"
)

// A Component is one number of a vector, which is first scaled to length 1 if
// Scaled. No query spells it; the index bounds it in place of a distance.
type Component struct {
	lang.Expression
	Index  int
	Scaled bool
}

// vector returns nothing for one that is unknown. It may use the end of e.numbers.
func (e *Evaluator) vector(code Code) []float64 {
	start := len(e.numbers)
	if code.Byte() == opField {
		// The copy outlives the next field read inside the same element.
		e.numbers = append(e.numbers, e.fieldVector(code.Uint())...)
		return e.numbers[start:]
	}
	for code != "" {
		n, ok := e.number(code.Chunk())
		if !ok {
			return nil
		}
		e.numbers = append(e.numbers, n)
	}
	return e.numbers[start:]
}

func (e *Evaluator) dropNumbers(length int) { e.numbers = e.numbers[:length] }

// Norm returns a vector's length. It is not finite, or 0, where the squares overflow or vanish.
func Norm(vector []float64) float64 {
	var squares float64
	for _, n := range vector {
		squares += n * n
	}
	if squares < 0x1p-1000 {
		return 0 // Too few digits are left to give a direction.
	}
	return math.Sqrt(squares)
}

func (e *Evaluator) ofVectors(id builtin.ID, first, second Code) (float64, bool) {
	defer e.dropNumbers(len(e.numbers))
	u, v := e.vector(first), e.vector(second)
	if len(u) == 0 || len(u) != len(v) {
		return 0, false
	}
	var sum float64
	if id == builtin.Euclidean {
		for i := range u {
			sum += (u[i] - v[i]) * (u[i] - v[i])
		}
		return math.Sqrt(sum), true
	}
	for i := range u {
		sum += u[i] * v[i]
	}
	lengths := Norm(u) * Norm(v)
	// Rounding can carry the quotient just past its limits.
	return max(-1, min(1, sum/lengths)), lengths > 0 && builtin.Finite(lengths)
}

func (e *Evaluator) component(code Code) (float64, bool) {
	defer e.dropNumbers(len(e.numbers))
	scaled, index := code.Byte() != 0, int(code.Uint())
	vector := e.vector(code)
	switch {
	case index >= len(vector):
		return 0, false
	case scaled:
		return vector[index] / Norm(vector), true
	}
	return vector[index], true
}
