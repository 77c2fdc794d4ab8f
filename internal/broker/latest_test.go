package broker

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// Latest and Busiest agree with a reading of whole feeds, over bursts and long silences.
func TestLatestAndBusiestAgreeWithTheFeeds(t *testing.T) {
	r := newRig(t, Config{})
	for id, query := range map[string]string{"all": "x >= 0", "most": "x >= 1", "rare": "x = 9", "never": "x < 0", "best": "FROM # TOP 3 BY x EVERY 50 EVENTS"} {
		r.subscribe(id, query)
	}
	for i := range 12 {
		r.put(SubscriptionSpec{ID: fmt.Sprintf("member%02d", i), Query: "x >= 8", Channel: "crowd"})
	}
	// Another owner's namesake must not be counted.
	testkit.Must(r.broker.Trusted("other").PutSubscription(t.Context(), SubscriptionSpec{ID: "never", Query: "x >= 0"}))(t)
	narrow, _ := r.token(Grant{Role: Subscriber, Topics: []string{"a"}})
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 24 {
		burst := make([]string, 1+random.IntN(1<<random.IntN(9)))
		for i := range burst {
			burst[i] = fmt.Sprintf(`{"%c": %d}`, "xxy"[round%3], random.IntN(10))
		}
		r.publish([]string{"a", "b"}[random.IntN(2)], burst...)
	}
	testkit.Check(t, r.broker.Sync(t.Context()))

	for _, session := range []*Session{r.Session, narrow} {
		counts := make(map[string]uint64)
		for _, channel := range []string{"all", "most", "rare", "never", "best", "crowd"} {
			whole := testkit.Must(session.Read(t.Context(), ReadRequest{Channel: channel, Limit: MaxLimit}))(t).Notifications
			for _, n := range whole {
				counts[n.Subscription]++
			}
			for _, limit := range []int{1, 5, 13, 100, MaxLimit} {
				page := testkit.Must(session.Latest(t.Context(), channel, limit))(t)
				testkit.Equal(t, brief(page.Notifications), brief(whole[max(0, len(whole)-limit):]))
				testkit.Equal(t, brief(testkit.Must(session.Read(t.Context(), ReadRequest{Channel: channel, After: page.Cursor}))(t).Notifications), "")
			}
		}
		busiest := testkit.Must(session.Busiest(t.Context(), 0))(t).Subscriptions
		got := make(map[string]uint64)
		for _, busy := range busiest {
			got[busy.ID] = busy.Notifications
		}
		testkit.Equal(t, got, counts)
		testkit.Equal(t, len(got), 16)
		for i, busy := range testkit.Must(session.Busiest(t.Context(), 6))(t).Subscriptions {
			testkit.Equal(t, busy.ID, busiest[i].ID)
		}
		testkit.Equal(t, slices.IsSortedFunc(busiest, func(a, b Busy) int { return int(b.Notifications) - int(a.Notifications) }), true)
	}

	cursor := testkit.Must(r.Latest(t.Context(), "rare", 1))(t).Cursor
	seq := r.publish("a", `{"x": 9}`)
	testkit.Equal(t, brief(r.read("rare", cursor).Notifications), fmt.Sprint("rare:", seq))
}

func TestBusiestStopsAtItsBound(t *testing.T) {
	r := newRig(t, Config{})
	const subscriptions, batch = 100, 500
	for i := range subscriptions {
		r.put(SubscriptionSpec{ID: fmt.Sprint("s", i), Query: "x = 1", Channel: "one"})
	}
	const batches = busiestNotes/(subscriptions*batch) + 2
	for range batches {
		r.publish("a", slices.Repeat([]string{`{"x": 1}`}, batch)...)
		testkit.Check(t, r.broker.Sync(t.Context()))
	}
	busiest := testkit.Must(r.Busiest(t.Context(), 3))(t)
	testkit.Equal(t, len(busiest.Subscriptions), 3)
	if count := busiest.Subscriptions[0].Notifications; count < busiestNotes/subscriptions || count >= batches*batch || busiest.Until.Sub(busiest.Since) >= busiestAge {
		t.Fatalf("it counted %d since %v", count, busiest.Since)
	}
}

func TestLatencyIncludesASlowFunction(t *testing.T) {
	const delay = 50 * time.Millisecond
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(delay)
		fmt.Fprint(w, `{"result": true}`)
	}))
	t.Cleanup(slow.Close)
	r := newRig(t, Config{})
	testkit.Equal(t, testkit.Must(r.Latency(t.Context()))(t), Latency{})
	testkit.Must(r.PutFunction(t.Context(), "slow(x) = http('"+slow.URL+"')"))(t)
	r.subscribe("calling", "slow(x)")
	start := time.Now().Add(-time.Second)
	r.publish("a", `{"x": 1}`, `{"x": 2}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	if l := testkit.Must(r.broker.latencySince(t.Context(), start))(t); l.Notifications != 2 || l.Median < delay || l.Slow < l.Median || l.Slow > time.Since(start) {
		t.Fatalf("got %+v", l)
	}
}

// BenchmarkBusiest is the worst case: each of the notifications that it counts is another subscription's.
func BenchmarkBusiest(b *testing.B) {
	r := newRig(b, Config{})
	var bulk Bulk
	for i := range busiestNotes {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: "x = 1"})
	}
	testkit.Must(r.Apply(b.Context(), bulk))(b)
	r.publish("a", `{"x": 1}`)
	testkit.Check(b, r.broker.Sync(b.Context()))
	for b.Loop() {
		testkit.Must(r.Busiest(b.Context(), 8))(b)
	}
}
