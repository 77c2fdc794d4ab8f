package hark_test

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit/randomcase"
)

var update = flag.Bool("update", false, "rewrite testdata/explain.golden")

// subscribeRandom defines the random terms, and subscribes queries under their positions.
func subscribeRandom(t *testing.T, engine *hark.Engine, random randomcase.Source, count int) []string {
	t.Helper()
	for _, term := range randomcase.Terms {
		setTerm(t, engine, term, random.Shape())
	}
	queries := make([]string, count)
	for i := range queries {
		queries[i], _ = random.Query()
		subscribe(t, engine, strconv.Itoa(i), queries[i])
	}
	return queries
}

func TestExplainAgreesWithPublish(t *testing.T) {
	matches, graded := 0, 0
	for seed := range uint64(5) {
		random := randomcase.New(seed)
		cut, _ := strconv.ParseFloat(random.Cut(), 64)
		engine := newEngine(t, hark.WithMinDegree(cut))
		queries := subscribeRandom(t, engine, random, 200)
		engine.Compact()
		for range 12 {
			event := newEvent(random.Topic(), random.Event())
			published := degrees(t, engine, event)
			for i, query := range queries {
				got, want := explainedDegree(t, engine, query, event), published[strconv.Itoa(i)]
				if got != want || t.Failed() {
					t.Fatalf("query %s\ntopic %q, event %s\nExplain gives %v, Publish %v", query, event.Topic, event.Data, got, want)
				}
				if got > 0 && got < 1 {
					graded++
				}
			}
			matches += len(published)
		}
	}
	if matches < 1000 || graded < 10 {
		t.Errorf("only %d matches were compared, %d of them partial", matches, graded)
	}
}

func describe(explanation hark.Explanation) string {
	var text strings.Builder
	fmt.Fprintf(&text, "matches %v, degree %v, cut %v\n", explanation.Matches, explanation.Degree, explanation.MinDegree)
	for _, test := range explanation.Tests {
		fmt.Fprintf(&text, "%s%s: %v", strings.Repeat("  ", 1+test.Depth), test.Test, test.Degree)
		if test.Unknown {
			text.WriteString(", unknown")
		}
		if test.Decisive {
			text.WriteString(", decisive")
		}
		for _, operand := range test.Saw {
			fmt.Fprintf(&text, " {%s → %s}", operand.Name, operand.Value)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func TestWhatExplainShows(t *testing.T) {
	engine := newEngine(t)
	setTerm(t, engine, "close", "falling(2km, 6km)")
	var got strings.Builder
	for _, c := range []struct{ query, topic, data string }{
		{"downtown IS close AND size ~= 75 +- 15 AND rent <= 1000", "", `{"downtown":3000,"size":69,"rent":950}`},
		{"size ~= 75 +- 15 MIN DEGREE 0.7", "", `{"size":69}`},
		{"FROM flats.*, rooms WHERE rent <= 1000", "houses.oslo", `{"rent":950}`},
		{"FROM flats.*", "flats.oslo", `{}`},
		{"rent <= 1000 AND state != 'sold'", "", `{"rent":"ask"}`},
		{"NOT (sold OR floor > 3) AND tags NOT IN ('spam', 7)", "", `{"sold":"no","floor":5,"tags":["a","b"]}`},
		{"price / size < 10 OR lower(city) = 'oslo'", "", `{"price":900,"size":0,"city":"OSLO"}`},
		{"ANY rooms (size IS rising(0, 20) AND sunny)", "", `{"rooms":[{"size":20,"sunny":false},{"size":15,"sunny":true}]}`},
		{"(state = 'sold') IS NOT TRUE AND floor IS NULL AND EXISTS floor", "", `{"floor":null}`},
		{"distance(point(lat, lon), point(0, 0)) IS VERY close", "", `{"lat":0,"lon":0}`},
		{"chance(normal(temp, error) > 30) >= 0.9", "", `{"temp":32,"error":2}`},
		{"title CONTAINS 'view'", "", `{"title":"` + strings.Repeat("é", 150) + ` view"}`},
	} {
		explanation, err := engine.Explain(t.Context(), c.query, newEvent(c.topic, c.data))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&got, "# %s\n%s\n", c.query, describe(explanation))
	}
	const golden = "testdata/explain.golden"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(string(want), got.String()); difference != "" {
		t.Errorf("the explanations changed (-want +got):\n%s", difference)
	}
	if engine.Len() != 0 {
		t.Error("Explain left a subscription behind")
	}
}
