package hark_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
)

func wantMatches(t *testing.T, engine *hark.Engine, data string, want map[string]float64) {
	t.Helper()
	if got := degrees(t, engine, newEvent("", data)); !maps.Equal(got, want) {
		t.Errorf("event %s: got %v, want %v", data, got, want)
	}
}

func TestSubscribeReplaceAndUnsubscribe(t *testing.T) {
	for _, compact := range []bool{false, true} {
		engine := newEngine(t)
		const replacement = "  x = 2 -- as it was given\n"
		subscribe(t, engine, "a", "x = 1")
		subscribe(t, engine, "A", "x = 1")
		if compact {
			engine.Compact()
		}
		subscribe(t, engine, "a", replacement)
		queryError(t, "x =", engine.Subscribe("a", "x ="))
		if query, found := engine.Query("a"); query != replacement || !found || engine.Len() != 2 {
			t.Errorf("after a replacement, Query gives %q, %v, and Len %d", query, found, engine.Len())
		}
		wantMatches(t, engine, `{"x":1}`, map[string]float64{"A": 1})
		wantMatches(t, engine, `{"x":2}`, map[string]float64{"a": 1})
		if !engine.Unsubscribe("A") || engine.Unsubscribe("A") || engine.Unsubscribe("never") {
			t.Error("Unsubscribe must report true once")
		}
		if _, found := engine.Query("A"); found || engine.Len() != 1 {
			t.Errorf("after Unsubscribe, Query finds it: %v, and Len is %d", found, engine.Len())
		}
		wantMatches(t, engine, `{"x":[1,2]}`, map[string]float64{"a": 1})
	}
}

func TestPatternsAndQueriesShareIDs(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "a", "x = 1")
	const pattern = `{"x": [2]}`
	buffer := []byte(pattern)
	if err := engine.SubscribePattern("a", buffer); err != nil {
		t.Fatal(err)
	}
	clear(buffer)
	queryError(t, `{"x": 2}`, engine.SubscribePattern("a", []byte(`{"x": 2}`)))
	if text, _ := engine.Query("a"); text != pattern {
		t.Errorf("Query gives %q", text)
	}
	wantMatches(t, engine, `{"x":2}`, map[string]float64{"a": 1})
	wantMatches(t, engine, `{"x":[1,"2"]}`, nil)
}

func TestQueryErrorsPointAtTheMistake(t *testing.T) {
	engine := newEngine(t)
	setTerm(t, engine, "close", "falling(1, 2)")
	for _, c := range []struct {
		query         string
		line, column  int
		excerpt, says string
	}{
		{"x > 1\n  AND sqr(y) > 2", 2, 7, "    AND sqr(y) > 2\n        ^", "sqrt"},
		{"größe IS clsoe", 1, 10, "  größe IS clsoe\n           ^", "close"},
		{"`東京` IS far", 1, 9, "  `東京` IS far\n            ^", "far"},
		{"x = NULL", 1, 5, "  x = NULL\n      ^", "IS NULL"},
	} {
		got := queryError(t, c.query, engine.Subscribe("s", c.query))
		if got.Line != c.line || got.Column != c.column || got.Excerpt != c.excerpt || !strings.Contains(got.Message, c.says) {
			t.Errorf("query %q: got %#v, want %+v", c.query, got, c)
		}
		if want := fmt.Sprintf("%d:%d: %s\n%s", got.Line, got.Column, got.Message, got.Excerpt); got.Error() != want {
			t.Errorf("the error reads %q, not %q", got.Error(), want)
		}
	}
	const coloured = "x IS `\x1b[31m`"
	if got := queryError(t, coloured, engine.Subscribe("s", coloured)); strings.Contains(got.Error(), "\x1b") {
		t.Errorf("the error holds a control character: %q", got.Error())
	}
}

func TestIDs(t *testing.T) {
	engine := newEngine(t)
	for _, id := range []string{"", "a b", "a/b", "é", "a\n", strings.Repeat("a", 129)} {
		if engine.Subscribe(id, "x = 1") == nil || engine.SubscribePattern(id, []byte(`{"x":[1]}`)) == nil {
			t.Errorf("the id %q was accepted", id)
		}
	}
	want := map[string]float64{"0": 1, "Az09_-.:@": 1, strings.Repeat("a", 128): 1}
	for id := range want {
		subscribe(t, engine, id, "x = 1")
	}
	wantMatches(t, engine, `{"x":1}`, want)
}

func TestBadEventsAreRefused(t *testing.T) {
	var events []hark.Event
	for _, topic := range []string{".", "a.", ".a", "a..b", "a b", "a\tb", "a\x00", "*", "a.>", "#", "a,b", "a;b", strings.Repeat("a", 256)} {
		events = append(events, newEvent(topic, `{"x":1}`))
	}
	for _, data := range []string{
		"", " ", "[]", "1", "null", `{"x":1`, `{"x":1}}`, `{"x":1} {}`, `{"x":1,}`, `{x:1}`, `{"x":01}`,
		`{"x":1,"unused":tru}`, `{"x":1,"unused":[1,]}`, `{"x":1,"unused":"\q"}`, "{\"x\":1,\"unused\":\"\n\"}",
	} {
		events = append(events, newEvent("a", data))
	}
	for _, query := range []string{"x = 1", "FROM #"} {
		engine := newEngine(t)
		subscribe(t, engine, "s", query)
		earlier := []hark.Notification{{Subscription: "earlier", Degree: 1}}
		for _, event := range events {
			if notes, err := engine.Publish(t.Context(), event, earlier); err == nil || !slices.Equal(notes, earlier) {
				t.Errorf("query %s, topic %q, event %q: got %v, %v", query, event.Topic, event.Data, notes, err)
			}
			if _, err := engine.Explain(t.Context(), query, event); err == nil {
				t.Errorf("query %s: Explain accepted topic %q, event %q", query, event.Topic, event.Data)
			}
		}
		wantMatches(t, engine, " {\"x\":1}\r\n", map[string]float64{"s": 1})
	}
}

func TestPublishAppendsUntilCancelledOrClosed(t *testing.T) {
	engine, event := newEngine(t), newEvent("", `{"x":1}`)
	subscribe(t, engine, "s", "x = 1")
	want := []hark.Notification{{Subscription: "earlier", Degree: 0.5}, {Subscription: "s", Degree: 1}}
	notes, err := engine.Publish(t.Context(), event, slices.Clone(want[:1]))
	if notes = engine.Advance(time.Unix(1, 0), notes); err != nil || !slices.Equal(notes, want) {
		t.Errorf("got %v, %v", notes, err)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if notes, err = engine.Publish(cancelled, event, notes); !errors.Is(err, context.Canceled) || !slices.Equal(notes, want) {
		t.Errorf("when cancelled, Publish gives %v, %v", notes, err)
	}
	if _, err = engine.Explain(cancelled, "x = 1", event); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled, Explain gives %v", err)
	}

	if err := engine.Close(); err != nil {
		t.Fatal(err)
	}
	if notes, err = engine.Publish(t.Context(), event, notes); !errors.Is(err, hark.ErrClosed) || !slices.Equal(notes, want) {
		t.Errorf("after Close, Publish gives %v, %v", notes, err)
	}
	for _, err := range []error{engine.Subscribe("late", "x = 1"), engine.SubscribePattern("late", []byte(`{"x":[1]}`))} {
		if !errors.Is(err, hark.ErrClosed) {
			t.Errorf("after Close, subscribing gives %v", err)
		}
	}
}
