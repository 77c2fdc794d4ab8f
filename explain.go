package hark

import (
	"context"

	"github.com/hark/hark/internal/engine"
)

// An Explanation says why an event matches a query, or does not.
type Explanation struct {
	Matches bool `json:"matches"`
	// Degree is the query's degree, also where it is too low to match.
	Degree float64 `json:"degree"`
	// MinDegree is the cut that applied.
	MinDegree float64 `json:"min_degree"`
	// Tests are in the order of the query. If there are any, exactly one is decisive.
	Tests []ExplainedTest `json:"tests"`
}

// An ExplainedTest is one test of a query, as one event met it.
type ExplainedTest struct {
	// Test is the test as spelled, after NOT if the query negates it.
	Test string `json:"test"`
	// Depth counts the ANY and IS tests around this one, which come before it.
	// Inside ANY, the tests are those of the best element.
	Depth int `json:"depth,omitempty"`
	// Saw lists the test's fields and computed operands.
	Saw    []Operand `json:"saw,omitempty"`
	Degree float64   `json:"degree"`
	// Unknown says that the test could read no value, so neither it nor its negation holds.
	Unknown bool `json:"unknown,omitempty"`
	// Decisive marks the test that gave the query its degree.
	Decisive bool `json:"decisive,omitempty"`
}

// An Operand is a part of a test, and what it was for one event.
type Operand struct {
	Name string `json:"name"`
	// Value is for people to read: JSON, cut at 200 bytes, and empty if there was none.
	Value string `json:"value"`
}

// Explain evaluates the FROM and WHERE of a query, which need not be subscribed, for one
// event, with the engine's terms and default cut. It makes every call that they hold, and
// changes nothing. The evaluator that decides matches gives its answer, so the two always agree.
func (e *Engine) Explain(ctx context.Context, query string, event Event) (Explanation, error) {
	found, err := e.inner.Explain(ctx, query, engine.Event(event), true)
	if err != nil {
		return Explanation{}, publicError(err)
	}
	explanation := Explanation{Matches: found.Matches(), Degree: found.Degree, MinDegree: found.MinDegree}
	for _, test := range found.Tests {
		explained := ExplainedTest{Test: test.Text, Depth: test.Depth, Degree: test.Degree, Unknown: test.Unknown, Decisive: test.Decisive}
		for _, sight := range test.Saw {
			explained.Saw = append(explained.Saw, Operand{sight.Operand, sight.Value})
		}
		explanation.Tests = append(explanation.Tests, explained)
	}
	return explanation, nil
}
