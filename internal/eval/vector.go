package eval

import (
	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/vector"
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

func (e *Evaluator) ofVectors(id builtin.ID, first, second Code) (float64, bool) {
	defer e.dropNumbers(len(e.numbers))
	u, v := e.vector(first), e.vector(second)
	if len(u) == 0 || len(u) != len(v) {
		return 0, false
	}
	if id == builtin.Euclidean {
		return vector.Euclidean(u, v), true
	}
	return vector.Cosine(u, v, vector.Norm(u)*vector.Norm(v))
}

func (e *Evaluator) component(code Code) (float64, bool) {
	defer e.dropNumbers(len(e.numbers))
	scaled, index := code.Byte() != 0, int(code.Uint())
	numbers := e.vector(code)
	switch {
	case index >= len(numbers):
		return 0, false
	case scaled:
		return numbers[index] / vector.Norm(numbers), true
	}
	return numbers[index], true
}
