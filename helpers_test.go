package hark_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hark/hark"
)

func newEngine(t *testing.T, options ...hark.Option) *hark.Engine {
	t.Helper()
	engine := hark.New(options...)
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return engine
}

func subscribe(t *testing.T, engine *hark.Engine, id, query string) {
	t.Helper()
	if err := engine.Subscribe(id, query); err != nil {
		t.Fatalf("query %.300s: %v", query, err)
	}
}

func setTerm(t *testing.T, engine *hark.Engine, name, shape string) {
	t.Helper()
	if err := engine.SetTerm(name, shape); err != nil {
		t.Fatalf("term %s = %s: %v", name, shape, err)
	}
}

// lighter cuts a size to a tenth under -short and under the race detector.
func lighter(size int) int {
	if underRaceDetector || testing.Short() {
		return size / 10
	}
	return size
}

func newEvent(topic, data string) hark.Event { return hark.Event{Topic: topic, Data: []byte(data)} }

// degrees publishes an event, and returns the degree of each subscription that it
// matches. Any goroutine may call it.
func degrees(t *testing.T, engine *hark.Engine, event hark.Event) map[string]float64 {
	t.Helper()
	notes, err := engine.Publish(t.Context(), event, nil)
	if err != nil {
		t.Errorf("event %.300s: %v", event.Data, err)
	}
	found := make(map[string]float64, len(notes))
	for _, note := range notes {
		if _, twice := found[note.Subscription]; twice || !(note.Degree > 0 && note.Degree <= 1) {
			t.Errorf("event %.300s: %+v is a repeat or out of range", event.Data, note)
		}
		found[note.Subscription] = note.Degree
	}
	return found
}

// queryError insists that err has a place, a message and a caret.
func queryError(t *testing.T, query string, err error) hark.QueryError {
	t.Helper()
	mistake, ok := errors.AsType[*hark.QueryError](err)
	if !ok {
		t.Errorf("query %.300s: got %v, want a QueryError", query, err)
		return hark.QueryError{}
	}
	if mistake.Line < 1 || mistake.Column < 1 || mistake.Message == "" || !strings.HasSuffix(mistake.Excerpt, "^") {
		t.Errorf("query %.300s: incomplete error %#v", query, *mistake)
	}
	return *mistake
}
