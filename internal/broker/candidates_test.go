package broker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestMatchByCandidatesEqualsTryingAll(t *testing.T) {
	t.Parallel()
	r, ctx, random := newRig(t, Config{NATSFunction: steady.open}), t.Context(), rand.New(rand.NewPCG(3, 4))
	testkit.Must(r.Apply(ctx, Bulk{Terms: []Term{{Name: "high", Shape: "rising(30, 90)"}}, Functions: []string{"f(n) = nats('f')"}}))(t)
	for _, owner := range []*Session{r.Session, testkit.Must(r.For("other"))(t)} {
		var specs []SubscriptionSpec
		for i := range 300 {
			// The last two go into crowds and into the ledger.
			queries := slices.Concat(plainQueries, callingQueries, []string{
				fmt.Sprintf("FROM a TOP 2 BY abs(x - %d) ASC PER 1h", i), fmt.Sprintf("WHERE x > %d TOP 2 BY key PER 1h", i/3),
			})
			specs = append(specs, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: queries[random.IntN(len(queries))], Paused: i%20 == 0})
		}
		testkit.Must(owner.Apply(ctx, Bulk{Subscriptions: specs}))(t)
	}
	compare := func(n int) (candidates int) {
		event := Event{Topic: []string{"a", "b", "c"}[n%3], Time: time.Now(), Data: fmt.Appendf(nil, `{"n":%d,"x":%d,"key":%d}`, n, random.IntN(100), random.IntN(3))}
		view := r.broker.ledger.View()
		want := testkit.Must(r.matchAmong(ctx, view.Catalog, view.Catalog.Subscriptions(DefaultOwner, ""), event, n%2 == 0))(t)
		if testkit.Equal(t, testkit.Must(r.Match(ctx, event, n%2 == 0))(t).Matches, want); len(want) == 0 {
			t.Error("nothing matches")
		}
		testkit.Must(r.Publish(ctx, []Event{event}, PublishOptions{}))(t)
		return len(slices.Collect(r.candidates(ctx, view, event)))
	}
	fewest := 300
	for n := range 18 {
		fewest = min(fewest, compare(n))
	}
	if fewest > 150 {
		t.Errorf("there were never fewer than %d candidates", fewest)
	}
}

func TestMatchSeesWhatAStuckPartitionHasNot(t *testing.T) {
	t.Parallel()
	g := &gate{opened: make(chan struct{})}
	r := newRig(t, Config{NATSFunction: callee(g.call).open, CallPartitions: 1})
	bulk := Bulk{Functions: []string{"slow(x) = nats('slow') TIMEOUT 1h"}, Subscriptions: []SubscriptionSpec{{ID: "stuck", Query: "FROM a WHERE slow(x)"}}}
	for i := range 200 {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: fmt.Sprint("x = ", i)})
	}
	testkit.Must(r.Apply(t.Context(), bulk))(t)
	r.publish("a", `{"x":1}`)
	r.put(SubscriptionSpec{ID: "late", Query: "x = 7", Channel: "stuck"})
	testkit.Equal(t, testkit.Must(r.Match(t.Context(), eventsOn("b", `{"x":7}`)[0], false))(t).Matches, []Match{{"late", "stuck", 1, false, 0, ""}, {"s7", "s7", 1, false, 0, ""}})
}

func TestLagCountsARecordUntilItsLastEventIsMatched(t *testing.T) {
	t.Parallel()
	g := &gate{opened: make(chan struct{})}
	r := newRig(t, Config{NATSFunction: callee(g.call).open, Partitions: 1, CallPartitions: 1})
	testkit.Must(r.PutFunction(t.Context(), "slow(x) = nats('slow') TIMEOUT 1h"))(t)
	r.subscribe("calling", "x > 1 AND slow(x)")
	r.publish("a", `{"x":1}`, `{"x":2}`)
	testkit.Eventually(t, "the first event", func() bool { return r.broker.Stats().Partitions[1].Seq == 1 })
	if time.Sleep(10 * time.Millisecond); r.broker.Stats().Partitions[1].LagBytes == 0 {
		t.Error("the partition is said to have caught up")
	}
	close(g.opened)
	testkit.Eventually(t, "the lag to end", func() bool { return r.broker.Stats().Partitions[1].LagBytes == 0 })
}
