// Package formula is the part of a workload script that stands in quotes: text with formulas
// in braces, as in "city-{zipf(200)}" or "{round(size * normal(14, 2), 10)}".
package formula

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/spelling"
)

const (
	// MaxDepth bounds the nesting of a formula, and of a value.
	MaxDepth = 64
	// MaxWork bounds the bytes that one item builds, with one more for each step.
	MaxWork = 4 << 20
	// maxWhole is the largest number up to which a float64 holds every whole one.
	maxWhole = 1 << 53
)

// A Value is nil, a bool, a finite float64, a string, a []Value or an Object. It is never changed.
type Value any

// An Object keeps its members in order.
type Object struct {
	Keys   []string
	Values []Value
}

// Get returns a member.
func (o Object) Get(key string) (Value, bool) {
	if at := slices.Index(o.Keys, key); at >= 0 {
		return o.Values[at], true
	}
	return nil, false
}

// A Mistake is what this package panics with, at an offset of the script. The caller recovers it.
type Mistake struct {
	Offset  int
	Message string
}

// Fail panics with a Mistake.
func Fail(offset int, format string, args ...any) {
	panic(Mistake{offset, fmt.Sprintf(format, args...)})
}

// FailUnknown fails for a name that is not among the known ones.
func FailUnknown(offset int, kind, name string, known []string, advice string) {
	if nearest, found := spelling.Nearest(name, known); found {
		advice = "did you mean " + nearest + "?"
	}
	Fail(offset, "there is no %s %.60q; %s", kind, name, advice)
}

// A Formula draws a value.
type Formula func(*State) Value

// Constant always gives the value.
func Constant(value Value) Formula { return func(*State) Value { return value } }

// A State is what the formulas of one item share.
type State struct {
	Source draw.Source
	// Number is the item's, from 1.
	Number int
	// Slots hold the values of names.
	Slots []Value
	// Work is to be set to 0 for each item.
	Work int
}

func (s *State) spend(offset, work int) {
	if s.Work += work; s.Work > MaxWork {
		Fail(offset, "one item may take %d MiB of text and steps, and this one takes more", MaxWork>>20)
	}
}

// AppendJSON appends a value, without the members that are null. A mistake is placed at offset.
func (s *State) AppendJSON(dst []byte, value Value, offset int) []byte {
	return s.appendNested(dst, value, offset, 0)
}

func (s *State) appendNested(dst []byte, value Value, offset, depth int) []byte {
	if depth > MaxDepth {
		Fail(offset, "a value may be %d levels deep", MaxDepth)
	}
	start := len(dst)
	separate := func() {
		if len(dst) > start+1 {
			dst = append(dst, ',')
		}
	}
	switch value := value.(type) {
	case []Value:
		s.spend(offset, 2+len(value))
		dst = append(dst, '[')
		for _, element := range value {
			separate()
			dst = s.appendNested(dst, element, offset, depth+1)
		}
		return append(dst, ']')
	case Object:
		s.spend(offset, 2+2*len(value.Keys))
		dst = append(dst, '{')
		for i, member := range value.Values {
			if member != nil {
				separate()
				dst = append(s.appendNested(dst, value.Keys[i], offset, depth), ':')
				dst = s.appendNested(dst, member, offset, depth+1)
			}
		}
		return append(dst, '}')
	case string:
		dst, _ = jsontext.AppendQuote(dst, value) // It only fails on bad UTF-8, which TOML refuses.
	case float64:
		dst = appendNumber(dst, value)
	case bool:
		dst = strconv.AppendBool(dst, value)
	default:
		dst = append(dst, "null"...)
	}
	s.spend(offset, len(dst)-start)
	return dst
}

// appendNumber keeps 15 digits, which hides the noise of sums such as 0.1 + 0.2.
func appendNumber(dst []byte, number float64) []byte {
	if number == math.Trunc(number) && math.Abs(number) <= maxWhole {
		return strconv.AppendInt(dst, int64(number), 10)
	}
	return strconv.AppendFloat(dst, number, 'g', 15, 64)
}

// AppendText appends a value as it stands in text: a string as it is, null as nothing, and the rest as JSON.
func (s *State) AppendText(dst []byte, value Value, offset int) []byte {
	switch value := value.(type) {
	case nil:
		return dst
	case string:
		s.spend(offset, len(value))
		return append(dst, value...)
	}
	return s.AppendJSON(dst, value, offset)
}

// Describe names a value in a message.
func Describe(value Value) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	case []Value:
		return "a list"
	case Object:
		return "a table"
	}
	return fmt.Sprint(value)
}
