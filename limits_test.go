package hark_test

import (
	"fmt"
	"strings"
	"testing"
)

// series joins count items, each of which is the format filled with its position.
func series(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

func nested(depth int, open, middle, shut string) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(shut, depth)
}

func TestLimitsOfQueries(t *testing.T) {
	for _, c := range []struct {
		name, named string
		// The query works at the first size, and is refused at the second.
		within, past int
		query        func(size int) string
	}{
		{"bytes", "1 MiB", 1 << 20, 1<<20 + 1, func(n int) string { return "x = 1" + strings.Repeat(" ", n-5) }},
		{"brackets", "100", 99, 101, func(n int) string { return nested(n, "(", "x = 1", ")") }},
		{"very many brackets", "100", 1, 400_000, func(n int) string { return nested(n, "(", "x = 1", ")") }},
		{"NOTs", "100", 98, 200_000, func(n int) string { return nested(n, "NOT ", "x = 1", "") }},
		{"calls", "100", 98, 101, func(n int) string { return nested(n, "abs(", "x", ")") + " = 1" }},
		{"minus signs", "100", 98, 200_000, func(n int) string { return nested(n, "- ", "x = 1", "") }},
		{"words", "256", 256, 257, func(n int) string { return "text CONTAINS '" + series(n, "w%d", " ") + "'" }},
		{"computed members", "100", 100, 101, func(n int) string { return "x IN (" + series(n, "x + %d", ", ") + ")" }},
		{"hedges", "8", 8, 9, func(n int) string { return "x IS " + nested(n, "VERY ", "rising(0, 1)", "") }},
		{"steps of a path", "256", 256, 257, func(n int) string { return series(n, "a%d", ".") + " IS NULL" }},
		{"bytes of a pattern", "255", 255, 256, func(n int) string { return "FROM #, " + strings.Repeat("a", n) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			event := newEvent("", `{"x":1,"text":"`+series(256, "w%d", " ")+`"}`)
			engine := newEngine(t)
			subscribe(t, engine, "s", c.query(c.within))
			engine.Compact()
			if degrees(t, engine, event)["s"] != 1 {
				t.Error("the query within the limit does not match")
			}
			query := c.query(c.past)
			if got := queryError(t, query, engine.Subscribe("s", query)); !strings.Contains(got.Message, c.named) || len(got.Error()) > 1000 {
				t.Errorf("the error is long, or does not name %s: %.1000s", c.named, got.Error())
			}
		})
	}
}

func TestLimitsOfEvents(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "s", "x = 1")
	for _, c := range []struct {
		named string
		limit int
		event func(size int) (topic, data string)
	}{
		{"4 MiB", 4 << 20, func(n int) (string, string) { return "", `{"y":"` + strings.Repeat("y", n-14) + `","x":1}` }},
		{"256", 256, func(n int) (string, string) { return "", `{"x":` + nested(n-1, "[", "1", "]") + "}" }},
		{"256", 256, func(n int) (string, string) { return "", `{"x":1,"y":` + nested(n-1, `{"y":`, "1", "}") + "}" }},
		{"255", 255, func(n int) (string, string) { return strings.Repeat("a", n), `{"x":1}` }},
	} {
		if degrees(t, engine, newEvent(c.event(c.limit)))["s"] != 1 {
			t.Errorf("an event at the limit of %s does not match", c.named)
		}
		if _, err := engine.Publish(t.Context(), newEvent(c.event(c.limit+1)), nil); err == nil || !strings.Contains(err.Error(), c.named) {
			t.Errorf("past the limit of %s, Publish gives %v", c.named, err)
		}
	}
}

func TestTheLimitOfTerms(t *testing.T) {
	if underRaceDetector || testing.Short() {
		t.Skip("defining this many terms is slow")
	}
	t.Parallel()
	engine := newEngine(t)
	for i := range 10_000 {
		setTerm(t, engine, fmt.Sprint("t", i), "rising(0, 1)")
	}
	if engine.SetTerm("extra", "rising(0, 1)") == nil {
		t.Error("a term past the limit was accepted")
	}
	setTerm(t, engine, "t0", "rising(0, 2)")
	if _, err := engine.DeleteTerm("t1"); err != nil {
		t.Fatal(err)
	}
	setTerm(t, engine, "extra", "rising(0, 1)")
}

// Any of these would outlast the test's deadline if its cost grew exponentially.
func TestLargeQueriesAreOrdinary(t *testing.T) {
	manyAs := strings.Repeat("a", 100_000)
	for _, c := range []struct{ name, query, match, miss string }{
		{"pairs of ORs", series(40, "(a%d = 1 OR b%[1]d = 1)", " AND "),
			"{" + series(39, `"a%d":1`, ",") + `,"b39":1}`, "{" + series(39, `"b%d":1`, ",") + "}"},
		{"negated pairs of ANDs", "NOT (" + series(40, "a%d = 1 AND b%[1]d = 1", " OR ") + ")",
			"{" + series(40, `"a%d":0`, ",") + "}", "{" + series(39, `"a%d":0`, ",") + "}"},
		{"numbers in IN", "x IN (" + series(50_000, "%d", ",") + ")", `{"x":49999}`, `{"x":50000}`},
		{"texts in NOT IN", "x NOT IN (" + series(50_000, "'v%d'", ",") + ")", `{"x":"v50000"}`, `{"x":"v49999"}`},
		{"a long OR", series(5000, "x = %d", " OR "), `{"x":4999}`, `{"x":5000}`},
		{"LIKE", "x LIKE '%a%a%a%a%b'", `{"x":"` + manyAs + `b"}`, `{"x":"b` + manyAs + `"}`},
		{"MATCHES", "x MATCHES '^(a+)+b'", `{"x":"` + manyAs[:5000] + `b"}`, `{"x":"` + manyAs[:5000] + `cb"}`},
	} {
		outcomes := []outcome{{newEvent("", c.match), 1}, {newEvent("", c.miss), 0}}
		t.Run(c.name, (&languageCase{query: c.query, outcomes: outcomes}).run)
	}
}

// If a level did its work twice, this would not end.
func TestNestedRangesAreEvaluatedOnce(t *testing.T) {
	const levels = 45
	engine := newEngine(t)
	subscribe(t, engine, "deep", strings.Repeat("degree(", levels)+"x > 1"+strings.Repeat(") BETWEEN 0.5 AND 1", levels))
	for range 2 {
		if got := degrees(t, engine, newEvent("t", `{"x":2}`)); got["deep"] != 1 {
			t.Errorf("got %v, want a match", got)
		}
		engine.Compact()
	}
}
