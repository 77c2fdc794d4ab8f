// Package fuzzy holds the shapes that give a value a degree from 0 to 1, and
// the intervals in which a shape reaches a degree.
package fuzzy

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hark/hark/internal/spelling"
)

// Kind is the family of a Shape.
type Kind uint8

// The kinds of shape.
const (
	Triangle Kind = iota
	Trapezoid
	Rising
	Falling
	Gaussian
	Curve
	Table
)

var kinds = [...]struct {
	name, parameters string
	count            int // Of numbers; 0 for a list of pairs.
}{
	Triangle:  {"triangle", "a, b, c", 3},
	Trapezoid: {"trapezoid", "a, b, c, d", 4},
	Rising:    {"rising", "a, b", 2},
	Falling:   {"falling", "a, b", 2},
	Gaussian:  {"gaussian", "mean, sd", 2},
	Curve:     {"curve", "x: degree, x: degree, …", 0},
	Table:     {"table", "'text': degree, …", 0},
}

// Find returns the kind with a name, in any case.
func Find(name string) (Kind, bool) {
	for kind := range kinds {
		if spelling.Is(name, kinds[kind].name) {
			return Kind(kind), true
		}
	}
	return 0, false
}

// Names lists the names of all kinds, in their order.
func Names() []string {
	names := make([]string, len(kinds))
	for kind := range kinds {
		names[kind] = kinds[kind].name
	}
	return names
}

// String returns the kind's name.
func (k Kind) String() string { return kinds[k].name }

// Usage shows how a shape of the kind is written.
func (k Kind) Usage() string { return kinds[k].name + "(" + kinds[k].parameters + ")" }

// A Shape gives each value a degree. Its fields must hold what New returned.
// No method lets them escape, so they may lie on the caller's stack.
type Shape struct {
	Kind Kind
	// Numbers are the arguments in order: for a Curve x0, y0, x1, y1 and so on,
	// for a Table the degrees.
	Numbers []float64
	// Texts are a Table's keys, sorted, and parallel to Numbers.
	Texts []string
}

// An ArgumentError says why arguments make no shape.
type ArgumentError struct {
	// Index counts from 0 to the wrong argument, or to the wrong pair of a Curve
	// or Table. It is -1 if no single one is wrong.
	Index   int
	Message string
}

func (e *ArgumentError) Error() string { return e.Message }

func wrong(index int, format string, arguments ...any) error {
	return &ArgumentError{Index: index, Message: fmt.Sprintf(format, arguments...)}
}

// New checks the arguments of a shape and copies them. A Table's keys may come
// in any order. The error is an *ArgumentError.
func New(kind Kind, numbers []float64, texts []string) (Shape, error) {
	if kind == Table {
		return newTable(numbers, texts)
	}
	check := checkParameters
	if kind == Curve {
		check = checkCurve
	}
	if len(texts) > 0 {
		return Shape{}, wrong(-1, "%s takes numbers; for text use %s", kind.Usage(), Table.Usage())
	}
	if err := check(kind, numbers); err != nil {
		return Shape{}, err
	}
	return Shape{Kind: kind, Numbers: slices.Clone(numbers)}, nil
}

func checkParameters(kind Kind, numbers []float64) error {
	if want := kinds[kind].count; len(numbers) != want {
		return wrong(-1, "%s takes %d numbers, not %d", kind.Usage(), want, len(numbers))
	}
	for i, number := range numbers {
		if err := checkFinite(i, number); err != nil {
			return err
		}
	}
	switch kind {
	case Gaussian:
		if numbers[1] <= 0 {
			return wrong(1, "the sd of %s must be above 0", kind.Usage())
		}
	case Rising, Falling:
		if numbers[0] >= numbers[1] {
			return wrong(1, "in %s, a must be less than b, but %v is not less than %v", kind.Usage(), numbers[0], numbers[1])
		}
	default:
		last := len(numbers) - 1
		for i := range last {
			if numbers[i+1] < numbers[i] {
				return wrong(i+1, "the numbers of %s go from low to high, but %v comes after %v", kind.Usage(), numbers[i+1], numbers[i])
			}
		}
		if numbers[0] == numbers[last] {
			return wrong(last, "this %s has no width: make its last number greater than its first, or test one value with =", kind)
		}
	}
	return nil
}

func checkCurve(kind Kind, numbers []float64) error {
	if len(numbers) < 4 || len(numbers)%2 != 0 {
		return wrong(-1, "%s takes two or more pairs, as in curve(0: 1, 30: 0)", kind)
	}
	for pair := range len(numbers) / 2 {
		x := numbers[2*pair]
		if err := cmp.Or(checkFinite(pair, x), checkDegree(pair, numbers[2*pair+1])); err != nil {
			return err
		}
		if pair > 0 && x <= numbers[2*pair-2] {
			return wrong(pair, "each point of a %s must lie above the one before, but %v comes after %v", kind, x, numbers[2*pair-2])
		}
	}
	return nil
}

func newTable(degrees []float64, keys []string) (Shape, error) {
	if len(keys) == 0 || len(keys) != len(degrees) {
		return Shape{}, wrong(-1, "table takes one or more pairs, as in table('red': 1, 'orange': 0.6)")
	}
	degreeOf := make(map[string]float64, len(keys))
	for pair, key := range keys {
		if _, repeated := degreeOf[key]; repeated {
			return Shape{}, wrong(pair, "%q is in this table twice; give each text one degree", key)
		}
		if err := checkDegree(pair, degrees[pair]); err != nil {
			return Shape{}, err
		}
		degreeOf[key] = degrees[pair]
	}
	table := Shape{Kind: Table, Numbers: make([]float64, len(keys)), Texts: slices.Sorted(slices.Values(keys))}
	for i, key := range table.Texts {
		table.Numbers[i] = degreeOf[key]
	}
	return table, nil
}

func checkFinite(index int, number float64) error {
	if math.Abs(number) <= math.MaxFloat64 {
		return nil
	}
	return wrong(index, "a number in a shape must lie between -1.79e308 and 1.79e308")
}

func checkDegree(index int, degree float64) error {
	if degree >= 0 && degree <= 1 {
		return nil
	}
	return wrong(index, "a degree goes from 0 to 1, so it cannot be %v", degree)
}
