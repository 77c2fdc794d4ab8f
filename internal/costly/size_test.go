package costly_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
)

// Nothing here is timed. Where cost outgrows size, a case takes from a minute to forever.
func TestCostIsInStepWithSize(t *testing.T) {
	chain := "f(x) AS ?v0 AND " + series(99, "g(?v#, ?v#, #) AS ?v#+1", " AND ") + " AND ?v99 = 1"
	many := `{"x":1,"rows":[` + series(10_000, `{"x":#}`, ",") + `]}`
	for _, c := range []struct {
		name, query, data string
		calls             int
	}{
		{"a chain of variables", chain, `{"x":1}`, 100},
		{"a chain inside ANY", "ANY rows (" + chain + ")", `{"rows":[{"x":0},{"x":1}]}`, 200},
		{"nested calls", strings.Repeat("f(", 99) + "x" + strings.Repeat(")", 99) + " = 1", `{"x":1}`, 1},
		{"many bindings", series(1000, "f(#) AS ?v#", " AND "), `{}`, 1000},
		{"many branches with bindings", series(500, "f(#) AS ?v# AND ?v# = 499", " OR "), `{}`, 500},
		{"pairs of ORs", series(40, "(f(#) < 0 OR f(#) = #)", " AND "), `{}`, 40},
		{"a large IN", "f(rows).x IN (" + series(50_000, "-#", ", ") + ")", many, 1},
		{"a call for each element", "ANY rows (f(x) AS ?last AND ?last = 9999)", many, 10_000},
		{"a call for each element of a result", "NOT ANY g(rows) (f(x) < 0)", many, 10_001},
		{"a call for each inner element", "ANY all (ANY rows (f(x) = 9999))", `{"all":` + many + `}`, 10_000},
		{"a binding that the match did not need", "ANY rows (f(x) AS ?x AND ?x = 9999) OR x = 1", many, 10_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t).subscribe(c.query)
			if got := r.publish(eventOf(c.data)); !strings.HasPrefix(got, "0") || len(r.calls) != c.calls {
				t.Errorf("got %.100q by %d calls, want a match by %d", got, len(r.calls), c.calls)
			}
			if explanation := must(r.Explain(t.Context(), c.query, eventOf(c.data))); !explanation.Matches {
				t.Error("it is explained as no match")
			}
		})
	}
}

func TestLargeArgumentIsReadOnce(t *testing.T) {
	event := eventOf(`{"no":false,"frame":"` + strings.Repeat("frame ", 350_000) + `"}`)
	for _, form := range []string{"f(#, frame)", "cached(#, frame)", "f(#, h(frame))", "f(#, lower(frame))", "g(frame) CONTAINS 'w#'"} {
		t.Run(form, func(t *testing.T) {
			r := newRig(t)
			r.declare("f", hark.CallCost(time.Hour))
			r.declare("cached", hark.CallCost(time.Hour), hark.CallCache(time.Hour))
			r.declare("gate", hark.CallCost(time.Second))
			queries := strings.Split(series(1000, form+" AND gate(no)", ";"), ";")
			r.subscribe(append(queries, "h(frame) IS NOT NULL")...)
			for range 3 {
				r.calls = nil
				if got := r.publish(event); got != "1000" || len(r.calls) > 10 {
					t.Errorf("got %q by %d calls", got, len(r.calls))
				}
			}
		})
	}
}

func TestLargeResultIsReadOnce(t *testing.T) {
	queries := make([]string, 2000)
	for i := range queries {
		queries[i] = fmt.Sprintf("cosine(f(embedding), [%d, 1]) > 0 OR count(f(embedding)) = %d", i, 50_000+i)
	}
	r := newRig(t).subscribe(queries...)
	if got := r.publish(eventOf(`{"embedding":[` + series(50_000, "0.#", ",") + `]}`)); got != "0" || len(r.calls) != 1 {
		t.Errorf("got %q by %d calls", got, len(r.calls))
	}
}

func TestTooManyCallsAreRefused(t *testing.T) {
	if err := newRig(t).Subscribe("many", series(1001, "f(#) > 0", " OR ")); err == nil || !strings.Contains(err.Error(), "at most 1000 calls") {
		t.Errorf("got %v", err)
	}
}
