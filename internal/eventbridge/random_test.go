package eventbridge_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/hark/hark"
)

type source struct{ *rand.Rand }

func (s source) pick(choices ...any) any { return choices[s.IntN(len(choices))] }

func (s source) list(least, most int, item func() any) []any {
	items := make([]any, least+s.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return items
}

func (s source) key() string { return s.pick("a", "a", "b", "c").(string) }
func (s source) number() any { return s.pick(0, 1, 1, 2.5, -1, 6e9) }
func (s source) text() any {
	return s.pick("a", "a", "ab", "AB", "b", "É", "éa", "1", "true", "%", "a_", "10.0.0.1", "::1")
}
func (s source) scalar() any {
	return s.pick(s.text(), s.text(), s.text(), s.number(), s.number(), true, false, nil, "")
}

func (s source) alternative() any {
	absent, wildcard := object{"exists": false}, s.pick("*", "a*", "*b", "*.*.*", "a_", "")
	affix := s.pick("prefix", "suffix").(string)
	return s.pick(
		s.scalar(), s.scalar(), s.scalar(), absent, absent, absent, absent, object{"exists": true}, object{"exists": true},
		object{affix: s.pick(s.text(), "", object{"equals-ignore-case": s.text()})},
		object{"equals-ignore-case": s.text()}, object{"wildcard": wildcard}, object{"cidr": s.pick("10.0.0.7/24", "10.0.1.0/24", "::/64")},
		object{"numeric": s.pick([]any{s.pick("<", "<=", "=", ">=", ">"), s.number()}, []any{s.pick(">", ">="), 0, s.pick("<", "<="), 2.5})},
		object{"anything-but": s.pick(s.text(), s.number(), s.list(1, 3, s.text), s.list(1, 3, s.number))},
		object{"anything-but": s.pick(object{affix: s.list(1, 2, s.text)}, object{"wildcard": wildcard}, object{"equals-ignore-case": s.text()})},
	)
}

func (s source) pattern(depth int) object {
	pattern := object{}
	for range 1 + s.IntN(2) {
		switch kind := s.IntN(4 + 3*depth*depth); {
		case kind < 2 && depth < 3:
			pattern[s.key()] = s.pattern(depth + 1)
		case kind == 2 && depth < 2:
			pattern["$or"] = s.list(2, 2, func() any { return s.pattern(depth + 1) })
		case kind == 4:
			pattern[s.key()+"."+s.key()] = s.list(1, 2, s.alternative)
		default:
			pattern[s.key()] = s.list(1, 2, s.alternative)
		}
	}
	return pattern
}

func (s source) event(depth int) object {
	event := object{}
	for range s.IntN(5 - depth) {
		event[s.key()] = s.value(depth + 1)
	}
	return event
}

func (s source) value(depth int) any {
	switch kind := s.IntN(2 + depth*depth); {
	case depth > 3 || kind > 1:
		return s.scalar()
	case kind == 0:
		return s.event(depth)
	}
	return s.list(0, 3, func() any { return s.pick(s.event(depth), s.event(depth), s.value(depth+1), []any{s.value(depth + 1)}) })
}

// encode also returns the value as JSON gives it back, with every number a float64.
func encode(t *testing.T, v object) (data []byte, decoded object) {
	t.Helper()
	data, err := json.Marshal(v)
	if err := errors.Join(err, json.Unmarshal(data, &decoded)); err != nil {
		t.Fatal(err)
	}
	return data, decoded
}

func TestManyRandomPatternsInOneEngine(t *testing.T) {
	random := source{rand.New(rand.NewPCG(1, 1))}
	engine := newEngine(t)
	var patterns [][][]want
	for round := range 4 {
		for range 250 {
			data, pattern := encode(t, random.pattern(0))
			if err := engine.SubscribePattern(strconv.Itoa(len(patterns)), data); err != nil {
				t.Fatal(err)
			}
			patterns = append(patterns, choices(nil, pattern))
		}
		if round%2 == 1 {
			engine.Compact()
		}
		for range 80 {
			data, event := encode(t, random.event(0))
			got := publish(t, engine, data)
			for i, pattern := range patterns {
				if wanted := slices.ContainsFunc(pattern, func(wants []want) bool { return meets(wants, event) }); got[strconv.Itoa(i)] != wanted {
					text, _ := engine.Query(strconv.Itoa(i))
					t.Fatalf("round %d: %s on %s should be %t", round, text, data, wanted)
				}
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, c := range matchCases {
		f.Add(c.pattern, c.fits[0])
		f.Add(c.pattern, c.misses[0])
	}
	for pattern := range mistakes {
		f.Add(pattern, "{}")
	}
	f.Fuzz(func(t *testing.T, pattern, event string) {
		engine := newEngine(t)
		if err := engine.SubscribePattern("rule", []byte(pattern)); err != nil {
			mistake, ok := errors.AsType[*hark.QueryError](err)
			if !ok || mistake.Line < 1 || mistake.Line > strings.Count(pattern, "\n")+1 || mistake.Column < 1 || mistake.Column > len(pattern)+1 ||
				strings.ContainsFunc(mistake.Message+strings.Replace(mistake.Excerpt, "\n", "", 1), unicode.IsControl) {
				t.Fatalf("%q gives %q", pattern, err)
			}
			return
		}
		if !json.Valid([]byte(pattern)) {
			t.Fatalf("%q was accepted", pattern)
		}
		if _, err := engine.Publish(t.Context(), hark.Event{Data: []byte(event)}, nil); err == nil {
			matches(t, pattern, event)
		}
	})
}
