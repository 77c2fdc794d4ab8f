// Package formula is the part of a workload script that stands in quotes: text with formulas
// in braces, as in "city-{zipf(200)}" or "{round(size * normal(14, 2), 10)}".
package formula

import (
	"slices"

	"github.com/hark/hark/internal/gen/draw"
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
