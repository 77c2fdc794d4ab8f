package formula

import (
	"math"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/geo"
)

// An operand is a formula and its place, at which a value of the wrong kind is reported.
type operand struct {
	formula Formula
	offset  int
	// isLiteral says that it is a number, written out.
	isLiteral bool
}

func as[T any](value Value, offset int, kind string) T {
	typed, ok := value.(T)
	if !ok {
		Fail(offset, "expected %s, not %s", kind, Describe(value))
	}
	return typed
}

func (o operand) number(s *State) float64 { return as[float64](o.formula(s), o.offset, "a number") }
func (o operand) truth(s *State) bool     { return as[bool](o.formula(s), o.offset, "true or false") }
func (o operand) text(s *State) string    { return as[string](o.formula(s), o.offset, "text") }

func (o operand) list(s *State) []Value {
	list := as[[]Value](o.formula(s), o.offset, "a list")
	s.spend(o.offset, len(list))
	return list
}

func filled(list []Value, offset int) []Value {
	if len(list) == 0 {
		Fail(offset, "this list is empty")
	}
	return list
}

func (o operand) between(s *State, low, high float64) float64 {
	number := o.number(s)
	switch {
	case number < low:
		Fail(o.offset, "expected at least %s, not %s", appendNumber(nil, low), appendNumber(nil, number))
	case number > high:
		Fail(o.offset, "expected at most %s, not %s", appendNumber(nil, high), appendNumber(nil, number))
	}
	return number
}

func (o operand) atLeast(s *State, low float64) float64 { return o.between(s, low, math.MaxFloat64) }

func (o operand) positive(s *State) float64 {
	number := o.number(s)
	if number <= 0 {
		Fail(o.offset, "expected a number above 0, not %v", number)
	}
	return number
}

func (o operand) whole(s *State, low, high float64) int {
	number := o.between(s, low, high)
	if number != math.Trunc(number) {
		Fail(o.offset, "expected a whole number, not %v", number)
	}
	return int(number)
}

// fixed is for an argument from which a table is built once.
func (o operand) fixed() operand {
	if !o.isLiteral {
		Fail(o.offset, "this must be a number, written out")
	}
	return o
}

func memberOf(value Value, key string, offset int) Value {
	object := as[Object](value, offset, "a table")
	found, ok := object.Get(key)
	if !ok {
		FailUnknown(offset, "key", key, object.Keys, "this table has "+strings.Join(object.Keys[:min(len(object.Keys), 20)], ", "))
	}
	return found
}

func pointOf(value Value, offset int) geo.Point {
	return geo.Point{
		Lat: as[float64](memberOf(value, "lat", offset), offset, "a number in lat"),
		Lon: as[float64](memberOf(value, "lon", offset), offset, "a number in lon"),
	}
}

func checkFinite(number float64, offset int) float64 {
	if !builtin.Finite(number) {
		Fail(offset, "this gives %v, which is no number for JSON", number)
	}
	return number
}
