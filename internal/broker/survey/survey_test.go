package survey

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hark/hark"
)

func TestFields(t *testing.T) {
	got := Fields([][]byte{
		[]byte(`{"rent": 950, "at": {"lat": 1.50}, "tags": ["a", "b"], "note": null, "huge": 1e999}`),
		[]byte(`{"rent": "ask", "rooms": [{"big": true}, {"big": false}], "note": "` + strings.Repeat("é", 81) + `"}`),
		[]byte(`{"rent": 700, "user-agent": {}, "broken": [`),
	})
	want := []Field{
		{Path: "rent", Types: []string{"number", "text"}, Events: 3, Example: "950", Least: new(700.0), Most: new(950.0)},
		{Path: "at.lat", Types: []string{"number"}, Events: 1, Example: "1.50", Least: new(1.5), Most: new(1.5)},
		{Path: "tags", Types: []string{"text"}, List: true, Events: 1, Example: "a"},
		{Path: "note", Types: []string{"null", "text"}, Events: 2, Example: strings.Repeat("é", 80) + "…"},
		{Path: "huge", Types: []string{"number"}, Events: 1, Example: "1e999"},
		{Path: "rooms.big", Types: []string{"boolean"}, List: true, Events: 1, Example: "true"},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Field{})); diff != "" {
		t.Fatal(diff)
	}
}

func TestBounds(t *testing.T) {
	wide := `{"` + strings.Repeat("k", maxPathBytes+1) + `": 1`
	for i := range 2 * maxFields {
		wide += fmt.Sprintf(`, "f%d": 1`, i)
	}
	if fields := Fields([][]byte{[]byte(wide + "}")}); len(fields) != maxFields || fields[0].Path != "f0" {
		t.Fatalf("got %d fields, from %.20s", len(fields), fields[0].Path)
	}
}

// Whatever its keys are, a path pasted into a query reaches the value.
func FuzzPathsReachTheirValues(f *testing.F) {
	for _, key := range []string{"a", "user-agent", "PM2.5", "and", "NULL", "from", "9", "a`b", "a b", " a", "a[0]", "?a", "größe", "a--b", "$x", "1e3", "not", "date"} {
		f.Add(key, key)
	}
	f.Fuzz(func(t *testing.T, outer, inner string) {
		if !utf8.ValidString(outer) || !utf8.ValidString(inner) || outer == "" || inner == "" {
			t.Skip()
		}
		for _, event := range []any{map[string]int{outer: 7}, map[string]any{outer: map[string]int{inner: 7}}} {
			data, err := json.Marshal(event)
			if err != nil {
				t.Fatal(err)
			}
			for _, field := range Fields([][]byte{data}) {
				why, err := hark.New().Explain(t.Context(), "WHERE "+field.Path+" = 7", hark.Event{Topic: "t", Data: data})
				if err != nil || !why.Matches {
					t.Fatalf("%s does not reach the value of %s: %v", field.Path, data, err)
				}
			}
		}
	})
}
