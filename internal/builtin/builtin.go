// Package builtin is the one table of the language's operators and functions.
// The parser folds constants with it, and the evaluator computes with it.
package builtin

import (
	"bytes"
	"math"
	"strings"

	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

// An ID names a function.
type ID uint8

// The functions.
const (
	Abs ID = iota
	Floor
	Ceil
	Round
	Sqrt
	Ln
	Pow
	Least
	Greatest
	Lower
	Upper
	Trim
	Length
	Epoch
	Count
	Coalesce
	Point
	Distance
	Euclidean
	Cosine
	Relevance
	Within
	Degree
	Chance
)

// Unlimited is the MaxArgs of a function that takes any number of arguments.
const Unlimited = math.MaxInt

// A Function describes a built-in function. One that has none of Unary, Binary
// and Text is computed by the evaluator itself.
type Function struct {
	// Usage is a right call, and starts with the name.
	Usage            string
	MinArgs, MaxArgs int
	Takes, Gives     value.Reading
	Unary            func(float64) float64
	// Binary is applied from left to right.
	Binary func(a, b float64) float64
	// Text appends its result, which may need normalizing.
	Text func(dst, text []byte) []byte
}

func unary(usage string, f func(float64) float64) Function {
	return Function{Usage: usage, MinArgs: 1, MaxArgs: 1, Unary: f}
}

func textual(usage string, f func(dst, text []byte) []byte) Function {
	return Function{Usage: usage, MinArgs: 1, MaxArgs: 1, Takes: value.AsText, Gives: value.AsText, Text: f}
}

// Functions is indexed by ID.
var Functions = [...]Function{
	Abs:       unary("abs(x)", math.Abs),
	Floor:     unary("floor(x)", math.Floor),
	Ceil:      unary("ceil(x)", math.Ceil),
	Round:     unary("round(x)", math.Round),
	Sqrt:      unary("sqrt(x)", math.Sqrt),
	Ln:        unary("ln(x)", math.Log),
	Pow:       {Usage: "pow(base, exponent)", MinArgs: 2, MaxArgs: 2, Binary: math.Pow},
	Least:     {Usage: "least(a, b, …)", MinArgs: 1, MaxArgs: Unlimited, Binary: math.Min},
	Greatest:  {Usage: "greatest(a, b, …)", MinArgs: 1, MaxArgs: Unlimited, Binary: math.Max},
	Lower:     textual("lower(text)", value.AppendLower),
	Upper:     textual("upper(text)", value.AppendUpper),
	Trim:      textual("trim(text)", func(dst, text []byte) []byte { return append(dst, bytes.TrimSpace(text)...) }),
	Length:    {Usage: "length(text)", MinArgs: 1, MaxArgs: 1, Takes: value.AsText},
	Epoch:     {Usage: "epoch(field)", MinArgs: 1, MaxArgs: 1, Takes: value.AsTime},
	Count:     {Usage: "count(field)", MinArgs: 1, MaxArgs: 1},
	Coalesce:  {Usage: "coalesce(a, b, …)", MinArgs: 1, MaxArgs: Unlimited},
	Point:     {Usage: "point(lat, lon)", MinArgs: 2, MaxArgs: 2},
	Distance:  {Usage: "distance(point, point)", MinArgs: 2, MaxArgs: 2},
	Euclidean: {Usage: "euclidean(vector, vector)", MinArgs: 2, MaxArgs: 2},
	Cosine:    {Usage: "cosine(vector, vector)", MinArgs: 2, MaxArgs: 2},
	Relevance: {Usage: "relevance(field, 'words')", MinArgs: 2, MaxArgs: 2},
	Within:    {Usage: "within(point, 'POLYGON((lon lat, …))')", MinArgs: 2, MaxArgs: 2},
	Degree:    {Usage: "degree(condition)", MinArgs: 1, MaxArgs: 1},
	Chance:    {Usage: "chance(normal(mean, sd) > limit)", MinArgs: 1, MaxArgs: 1},
}

// Name returns the function's name in lower case.
func (id ID) Name() string {
	name, _, _ := strings.Cut(Functions[id].Usage, "(")
	return name
}

// Find returns the function with the name, in any case.
func Find(name string) (ID, bool) {
	for id := range Functions {
		if spelling.Is(name, ID(id).Name()) {
			return ID(id), true
		}
	}
	return 0, false
}

// Names lists every function.
func Names() []string {
	names := make([]string, len(Functions))
	for id := range names {
		names[id] = ID(id).Name()
	}
	return names
}

// Operate applies one of + - * / %.
func Operate(a float64, operator byte, b float64) float64 {
	switch operator {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a / b
	}
	return math.Mod(a, b)
}

// Finite reports whether f is a result that the language knows.
func Finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }
