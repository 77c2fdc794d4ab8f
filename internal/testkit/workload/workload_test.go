package workload

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func start(t *testing.T, name string, seed uint64) *Workload {
	t.Helper()
	w, err := New(name, 10_000, seed)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestSeedDecidesBothStreamsSeparately(t *testing.T) {
	for _, name := range Names() {
		first, again, other := start(t, name, 1), start(t, name, 1), start(t, name, 2)
		if first.Query().String() != again.Query().String() {
			t.Errorf("%s: one seed gave two queries", name)
		}
		again.Query()
		event := first.Event().Data
		if !bytes.Equal(event, again.Event().Data) {
			t.Errorf("%s: drawing a query changed the events", name)
		}
		if bytes.Equal(event, other.Event().Data) {
			t.Errorf("%s: two seeds gave one event", name)
		}
	}
}

func TestEventsAreJSON(t *testing.T) {
	for _, name := range Names() {
		w := start(t, name, 1)
		for range 200 {
			if event := w.Event(); !json.Valid(event.Data) || event.Topic == "" {
				t.Fatalf("%s: bad event on %q: %s", name, event.Topic, event.Data)
			}
		}
	}
}

func TestInfixPatternsAllDiffer(t *testing.T) {
	w, seen := start(t, "infix", 1), map[string]bool{}
	for range 30_000 {
		query := w.Query().String()
		if seen[query] {
			t.Fatalf("%s came twice", query)
		}
		seen[query] = true
	}
}

func TestSpelling(t *testing.T) {
	garden := Flag{Field: "garden", Value: true, Bare: true}
	for want, query := range map[string]Query{
		"FROM a.*": {From: "a.*"},
		"(a = 'x' OR garden AND n > 3) AND NOT (b IN ('y', 'z') OR c LIKE 'p%')": {Where: And{
			Or{In{"a", []string{"x"}}, And{garden, Above{Field: "n", Bound: 3}}},
			Not{Or{In{"b", []string{"y", "z"}}, Prefix{"c", "p"}}},
		}},
		"n BETWEEN 0.5 AND 25000000 AND n >= 2 AND garden = false": {Where: And{
			Between{"n", 0.5, 25e6}, Above{"n", 2, true}, Flag{Field: "garden"},
		}},
		"t NOT CONTAINS 'a b' AND t LIKE '%c%'": {Where: And{Phrase{"t", "a b", true}, Infix{"t", "c"}}},
		"distance(point(lat, lon), point(41.5, 7)) IS falling(20km, 40km) AND size ~= 75": {Where: And{
			Near{41.5, 7, 20, 40}, About{"size", 75},
		}},
		"TOP 9 BY euclidean([a, b], [0.25, 1]) ASC PER 100 EVENTS": {
			Nearest: &Nearest{9, 100, []string{"a", "b"}, []float64{0.25, 1}},
		},
	} {
		if got := query.String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestBadArguments(t *testing.T) {
	if _, err := New("ruoting", 10, 1); err == nil || !strings.Contains(err.Error(), "routing") {
		t.Errorf("an unknown name gave %v, want the choices", err)
	}
	if _, err := New("routing", 0, 1); err == nil {
		t.Error("no subscriptions were accepted")
	}
}
