// Package randomcase draws queries and events for tests that compare a fast path
// with the evaluator. Both come from small, awkward vocabularies, so that they
// often meet, and often exactly on an edge.
package randomcase

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A Source is a seeded stream of cases.
type Source struct{ *rand.Rand }

// New returns the source for a seed.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, 0x6861726b))} }

func (s Source) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s Source) list(least, most int, separator string, item func() string) string {
	items := make([]string, least+s.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

var (
	numbers = []string{
		"0", "-0.0", "1", "1.0", "2", "3", "5", "7", "10", "-1", "0.1", "0.30000000000000004", "0.3", "2.5", "1e3",
		"1.0000000000000002", "0.9999999999999999", "5e-324", "1.7976931348623157e308",
		"9007199254740992", "9007199254740993", "9007199254740994", "-9007199254740993",
		"9223372036854775807", "9223372036854775808", "18446744073709551614", "18446744073709551615",
		"20240501", "1714564800", "1714564800.5", "1714564800000",
	}
	texts = []string{
		"", "a", "A", "ab", "abc", "b", "1", "2.5", " 3 ", "true", "No", "é", "É", "e\u0301", "K", "\u212a", "sea view", "Sea-View flat",
		"view of the sea", "2024-05-01", "2024-05-01T12:00:00Z", "2024-05-01T12:00:00.5Z", "2024-05-02", "abcdefgh1", "abcdefgh2",
		strings.Repeat("x", 70), strings.Repeat("x", 70) + "y",
	}
)

func (s Source) number() string {
	if s.IntN(2) == 0 {
		return fmt.Sprint(s.IntN(6))
	}
	return s.pick(numbers...)
}

func (s Source) text() string {
	if s.IntN(2) == 0 {
		return s.pick("a", "b", "ab")
	}
	return s.pick(texts...)
}

// Topic returns a topic, or now and then none.
func (s Source) Topic() string {
	return s.list(0, 4, ".", func() string { return s.pick("a", "b", "c") })
}

func (s Source) pattern() string {
	if s.IntN(30) == 0 {
		return strings.Repeat("a.", 11) + "*"
	}
	return s.list(0, 3, "", func() string { return s.pick("a.", "b.", "*.") }) + s.pick("a", "b", "c", "*", ">", "#")
}

// Event returns a JSON object.
func (s Source) Event() string { return s.object(0) }

func (s Source) object(depth int) string {
	return "{" + s.list(0, 10-4*min(depth, 2), ",", func() string {
		if s.IntN(5) == 0 {
			return s.vagueMember()
		}
		return s.pick(`"a"`, `"a"`, `"b"`, `"b"`, `"c"`, `"c"`, `"d"`, `"a.b"`, `"\u0061"`, `"z"`) + s.pick(":", " : ") + s.value(depth+1)
	}) + "}"
}

func (s Source) value(depth int) string {
	switch kind := s.IntN(20); {
	case kind < 7:
		return s.number()
	case kind < 12:
		return `"` + s.text() + `"`
	case kind < 14 || depth > 3:
		return s.pick("true", "false", "null", "[]", "1e999")
	case kind < 17:
		return "[" + s.list(0, 3, ",", func() string { return s.value(depth + 1) }) + "]"
	}
	return s.object(depth)
}
