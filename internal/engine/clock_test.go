package engine_test

import (
	"testing"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/testkit"
)

func TestEventPreparedBeforeTheFirstWindowMovesTheClock(t *testing.T) {
	e := newEngine(t, engine.Config{})
	prepared, err := e.Prepare(t.Context(), engine.Event{Time: time.Unix(100, 0), Data: []byte(`{}`)})
	testkit.Check(t, err)
	testkit.Check(t, e.Subscribe("digest", "TOP 1 BY v EVERY 1m"))
	_, err = prepared.Commit(t.Context(), nil)
	testkit.Check(t, err)
	publish(t, e, engine.Event{Time: time.Unix(10, 0), Data: []byte(`{"v":1}`)})
	if due, _ := e.NextDue(); due.Unix() != 120 {
		t.Errorf("the late event's period ends at %d, want 120", due.Unix())
	}
}
