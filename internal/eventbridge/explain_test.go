package eventbridge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
)

func explain(t *testing.T, pattern, event string) eval.Explanation {
	t.Helper()
	explanation, err := engine.ExplainPattern(pattern, engine.Event{Data: []byte(event)})
	if err != nil {
		t.Fatal(err)
	}
	return explanation
}

func TestExplanationQuotesThePattern(t *testing.T) {
	pattern := `{"$or": [{"a": [2, null]}, {"b": {"c": [{"anything-but": "x"}]}}], "items": {"sku": [{"prefix": "k"}], "n": [2]},
		"d": {"e": [{"exists": false}], "f": [{"exists": false}]}}`
	var got strings.Builder
	for _, test := range explain(t, pattern, `{"a": 1, "b": {"c": "y"}, "items": [{"sku": "k1", "n": 1}]}`).Tests {
		fmt.Fprintln(&got, test.Depth, test.Text, test.Saw, test.Degree, test.Decisive, test.Unknown)
	}
	const want = `0 "a": [2, null] [{a 1}] 0 false false
0 "c": [{"anything-but": "x"}] [{b.c "y"}] 1 false false
0 ANY items [{items [{"sku": "k1", "n": 1}]}] 0 true false
1 "sku": [{"prefix": "k"}] [{sku "k1"}] 1 false false
1 "n": [2] [{n 1}] 0 false false
0 "e": [{"exists": false}], "f": [{"exists": false}] [{d.e } {d.f }] 1 false false
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestRandomPatternsAreExplained(t *testing.T) {
	random := source{rand.New(rand.NewPCG(2, 2))}
	for range 500 {
		patternText, pattern := encode(t, random.pattern(0))
		eventText, event := encode(t, random.event(0))
		matches := slices.ContainsFunc(choices(nil, pattern), func(wants []want) bool { return meets(wants, event) })
		got := explain(t, string(patternText), string(eventText))
		decisive := slices.IndexFunc(got.Tests, func(test eval.Test) bool { return test.Decisive })
		unclear := slices.ContainsFunc(got.Tests, func(test eval.Test) bool {
			return test.Text == "" || len(test.Saw) == 0 || slices.ContainsFunc(test.Saw, func(s eval.Sight) bool { return s.Operand == "" })
		})
		if unclear || decisive < 0 || got.Tests[decisive].Degree != got.Degree || (got.Degree == 1) != matches {
			t.Fatalf("%s on %s: %+v", patternText, eventText, got)
		}
	}
}
