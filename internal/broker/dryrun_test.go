package broker

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestWhy(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	r := newRig(t, Config{NATSFunction: callee(func(context.Context, string) (any, error) { return 10 * calls.Add(1), nil }).open})
	testkit.Must(r.PutFunction(t.Context(), "f(x) = nats('f')"))(t)
	r.publish("a", `{"x":10}`)
	for id, query := range map[string]string{
		"vague": "FROM a WHERE x ~= 10 +- 10", "top": "TOP 1 BY x PER 1h", "digest": "TOP 1 BY x EVERY 100 EVENTS", "once": "ONCE PER k",
		"edited": "x = 10", "paused": "FROM #", "calling": "FROM b WHERE f(x) > 50",
	} {
		r.subscribe(id, query)
	}
	r.put(SubscriptionSpec{ID: "pattern", Query: `{"x": [2]}`, IsPattern: true})
	r.publish("a", `{"x":10,"k":1}`)
	r.subscribe("edited", "x = 2")
	r.put(SubscriptionSpec{ID: "paused", Query: "FROM #", Paused: true})
	r.publish("a", `{"x":2,"k":1}`, `{"x":-5}`)
	r.publish("b", `{"x":1}`)
	testkit.Must(r.Publish(t.Context(), []Event{{Topic: "a", Data: []byte("{}"), Time: time.Unix(5, 0)}}, PublishOptions{Quiet: true}))(t)
	r.subscribe("edited", "x = 3")
	testkit.Check(t, r.broker.Sync(t.Context()))
	for id, reasons := range map[string][]Reason{
		"vague":   {NotSubscribed, Delivered, BelowCut, FailedTest, OtherTopic, WasQuiet},
		"top":     {NotSubscribed, Delivered, Outranked},
		"digest":  {NotSubscribed, InDigest, Outranked},
		"once":    {NotSubscribed, Delivered, Repeated},
		"edited":  {NotSubscribed, Delivered, Delivered, FailedTest},
		"paused":  {NotSubscribed, Delivered, WasPaused},
		"pattern": {NotSubscribed, FailedTest, Delivered},
	} {
		for i, want := range reasons {
			if got := testkit.Must(r.Why(t.Context(), id, uint64(i+1)))(t); got.Reason != want || (got.Notification != nil) != (want == Delivered) {
				t.Errorf("%s, event %d: got %s, want %s", id, i+1, got.Reason, want)
			}
		}
	}
	testkit.Equal(t, testkit.Must(r.Why(t.Context(), "edited", 2))(t).Subscription.Query, "x = 10")
	verdict := testkit.Must(r.Why(t.Context(), "calling", 5))(t)
	testkit.Equal(t, fmt.Sprintln(verdict.Reason, verdict.Explanation.Tests[1].Saw[0].Value, calls.Load()), "test 10 1\n")
	refused(t, errorOf(r.Why(t.Context(), "top", 7)), ErrNotFound)
	testkit.Equal(t, brief(testkit.Must(r.Top(t.Context(), "digest"))(t)), "digest:2")
	refused(t, errorOf(r.Top(t.Context(), "once")), ErrInvalid)
}

func TestMatchAndExplainChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{NATSFunction: callee(func(context.Context, string) (any, error) { return true, nil }).open})
	testkit.Must(r.Apply(t.Context(), Bulk{Functions: []string{"f(x) = nats('f')"}, Subscriptions: []SubscriptionSpec{
		{ID: "about", Query: "x ~= 4 +- 4"}, {ID: "calling", Query: "f(x) AS ?y"}, {ID: "digest", Query: "TOP 1 BY x EVERY 1d", Channel: "c"},
		{ID: "miss", Query: "x = 1"}, {ID: "once", Query: "ONCE PER x"}, {ID: "paused", Query: "FROM #", Paused: true},
	}}))(t)
	event := eventsOn("a", `{"x":5}`)[0]
	want := []Match{{"calling", "calling", 1, false, 0, `{"y":true}`}, {"digest", "c", 1, true, 5, ""}, {"once", "once", 1, false, 0, ""}, {"about", "about", 0.75, false, 0, ""}}
	testkit.Equal(t, testkit.Must(r.Match(t.Context(), event, true))(t).Matches, want)
	testkit.Equal(t, testkit.Must(r.Match(t.Context(), event, false))(t).Matches, want[1:])
	for calls, degree := range map[bool]float64{true: 1, false: 0} {
		testkit.Equal(t, testkit.Must(r.Explain(t.Context(), Trial{Query: "f(x)", Calls: calls}, event))(t).Degree, degree)
	}
	testkit.Equal(t, testkit.Must(r.Explain(t.Context(), Trial{Query: "x IS high", Terms: []Term{{Name: "high", Shape: "rising(0, 20)"}}}, event))(t).Degree, 0.25)
	r.publish("a", `{"x":5}`)
	testkit.Equal(t, brief(r.read("once", "").Notifications), "once:1")
}

func TestBacktestEqualsLiveMatching(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	const query = "FROM a WHERE x ~= 50 +- 80 TOP 2 BY x PER 9 EVENTS ONCE PER x"
	r.subscribe("live", query)
	for i := range 100 {
		r.publish([]string{"a", "a", "b"}[i%3], fmt.Sprintf(`{"x":%d}`, i*37%101))
	}
	live := r.read("live", "").Notifications
	for i := range live {
		live[i].ID, live[i].Subscription = "", ""
	}
	result := testkit.Must(r.Backtest(t.Context(), BacktestRequest{Trial: Trial{Query: query}}))(t)
	testkit.Equal(t, result.Samples, live)
	testkit.Equal(t, []uint64{result.Events, result.Notifications}, []uint64{67, uint64(len(live))})
	recent := testkit.Must(r.Backtest(t.Context(), BacktestRequest{Trial: Trial{Query: "FROM #"}, Events: 10, Samples: new(2)}))(t)
	testkit.Equal(t, fmt.Sprintln(recent.Events, recent.Partial, brief(recent.Samples)), "10 true :99 :100\n")
}

func TestOnlyBacktestsSeeABackfill(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("all", "FROM #")
	start := time.Date(2014, 5, 1, 0, 0, 0, 0, time.UTC)
	var events []Event
	for _, hour := range []int{48, 0, 25, 1, 24} {
		events = append(events, Event{Topic: "sales", Time: start.Add(time.Duration(hour) * time.Hour), Data: fmt.Appendf(nil, `{"x":%d}`, hour)})
	}
	testkit.Must(r.Publish(t.Context(), events, PublishOptions{Quiet: true}))(t)
	testkit.Equal(t, brief(r.read("all", "").Notifications), "")
	result := testkit.Must(r.Backtest(t.Context(), BacktestRequest{Trial: Trial{Query: "TOP 1 BY x EVERY 1d"}}))(t)
	testkit.Equal(t, brief(result.Samples), ":4 :3 :1")
	testkit.Equal(t, result.PerDay, 1.5)
	testkit.Equal(t, result.Days, []DayCount{{start.AddDate(0, 0, 1), 1}, {start.AddDate(0, 0, 2), 2}})
}

func TestWatchFollowsTermsAndTheClock(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{MaxWatches: 1}), t.Context()
	testkit.Must(r.PutTerm(ctx, Term{Name: "high", Shape: "rising(10, 20)"}))(t)
	r.publish("a", `{"x":30}`)
	watch := testkit.Must(r.Watch(Trial{Query: "x IS high TOP 1 EVERY 50ms"}))(t)
	refused(t, errorOf(r.Watch(Trial{Query: "x"})), ErrBusy)
	r.publish("a", `{"x":5}`)
	testkit.Equal(t, brief(testkit.Must(watch.Next(ctx, time.Millisecond))(t)), "")
	testkit.Must(r.PutTerm(ctx, Term{Name: "high", Shape: "rising(0, 1)"}))(t)
	r.publish("a", `{"x":5}`)
	testkit.Equal(t, brief(testkit.Must(watch.Next(ctx, time.Minute))(t)), ":3")
	testkit.Check(t, watch.Close())
	testkit.Check(t, testkit.Must(r.Watch(Trial{Query: "x"}))(t).Close())
}
