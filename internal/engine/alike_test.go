package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/testkit"
)

func spelled(notes []engine.Notification) (lines []string) {
	for _, note := range notes {
		lines = append(lines, fmt.Sprint(note.Subscription, note.Event.Seq, note.Rank, note.Score))
	}
	slices.Sort(lines)
	return lines
}

// The window is far longer than the limit, so only a shared window that is thinned stays exact.
func TestSubscriptionsWithOneScoreShareASkyband(t *testing.T) {
	shared, plain := newEngine(t, engine.Config{Limits: engine.Limits{Events: 2000}}), newEngine(t, engine.Config{Ranker: published.Ranker("ra")})
	random := rand.New(rand.NewPCG(5, 6))
	for seq := range uint64(12_000) {
		if seq%10 == 0 && seq < 3000 {
			for _, e := range []*engine.Engine{shared, plain} {
				testkit.Check(t, e.Subscribe(fmt.Sprint("s", seq), fmt.Sprintf("TOP %d BY v PER 4000 EVENTS", 1+seq/10%7)))
			}
		}
		if seq == 7000 {
			shared = restored(t, engine.Config{Limits: engine.Limits{Events: 2000}}, save(t, shared))
		}
		event := engine.Event{Seq: seq, Data: fmt.Appendf(nil, `{"v":%d}`, random.IntN(3000))}
		if got, want := spelled(publish(t, shared, event)), spelled(publish(t, plain, event)); !slices.Equal(got, want) {
			t.Fatalf("event %d: got %v, want %v", seq, got, want)
		}
		if dropped := shared.Stats().DroppedEvents; dropped > 0 {
			t.Fatalf("event %d: %d were given up", seq, dropped)
		}
	}
}

func TestInfiniteCoordinatesAreNotRanked(t *testing.T) {
	e := newEngine(t, engine.Config{})
	for i := range 10 {
		testkit.Check(t, e.Subscribe(fmt.Sprint(i), fmt.Sprintf("TOP 1 BY abs(v - %d) ASC PER 1000 EVENTS", i)))
	}
	for range 500 {
		if notes := publish(t, e, engine.Event{Data: []byte(`{"v":1e999}`)}); len(notes) > 0 {
			t.Fatalf("got %v", notes)
		}
	}
	if notes := publish(t, e, engine.Event{Data: []byte(`{"v":4}`)}); len(notes) != 10 {
		t.Errorf("a finite value gave %d notifications, want 10", len(notes))
	}
}

type gate struct{ entered, opened chan struct{} }

func (g gate) Call(context.Context, []byte) ([]byte, error) {
	g.entered <- struct{}{}
	<-g.opened
	return []byte(`{"result":true}`), nil
}

func (gate) Close() error { return nil }

func TestCallInUntilHoldsUpNoOtherEvent(t *testing.T) {
	e, g := newEngine(t, engine.Config{}), gate{make(chan struct{}), make(chan struct{})}
	testkit.Check(t, e.SetFunction("calm", function.Definition{Arguments: 1, Transport: g}))
	testkit.Check(t, e.Subscribe("alarm", "FROM a WHERE x > 0 ONCE PER id UNTIL calm(x)"))
	testkit.Check(t, e.Subscribe("other", "FROM b TOP 1 BY x PER 1 EVENTS"))
	event := engine.Event{Topic: "a", Data: []byte(`{"id":1,"x":1}`)}
	publish(t, e, event)
	cleared := make(chan []engine.Notification)
	go func() {
		notes, _ := e.Publish(t.Context(), event, nil)
		cleared <- notes
	}()
	<-g.entered
	if notes := publish(t, e, engine.Event{Topic: "b", Data: event.Data}); len(notes) != 1 {
		t.Errorf("during the call, another event gave %v", notes)
	}
	close(g.opened)
	if notes := <-cleared; len(notes) != 1 || !notes[0].Cleared {
		t.Errorf("got %v, want the alarm cleared", notes)
	}
}
