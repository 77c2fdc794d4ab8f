package matcher

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/site/interest"
)

var soak = flag.Int("soak", 1, "run the random tests this many times as long")

const ms = time.Millisecond

// A remote is another site, and its link to the home.
type remote struct {
	name     string
	selector *interest.Selector
	log      []notice.Event
	// arrival is that of the last thing sent, as a link keeps the order.
	arrival time.Time
}

type flight struct {
	arrival time.Time
	data    string
	origin  ledger.Origin
}

// A world has linked sites, beside one server that gets every event when it is born.
type world struct {
	*rand.Rand
	home, single *rig
	tracker      *interest.Tracker
	remotes      []*remote
	flights      []flight
	now          time.Time
	late, held   int
}

// slowest is more than any event takes.
const slowest = 40 * ms

func (w *world) send(from *remote, now time.Time, event *notice.Event, isLate bool) {
	if arrival := now.Add(time.Duration(w.Int64N(int64(slowest)))); arrival.After(from.arrival) {
		from.arrival = arrival
	}
	w.flights = append(w.flights, flight{from.arrival, string(event.Data), ledger.Origin{Site: from.name, Seq: event.Seq, Time: event.Time, Late: isLate}})
}

func (w *world) pass(duration time.Duration) {
	now := w.now.Add(duration)
	for _, r := range w.remotes {
		for due, found := r.selector.NextDue(); found && !due.After(now); due, found = r.selector.NextDue() {
			if due.Before(w.now) {
				due = w.now
			}
			for _, event := range r.selector.Advance(due, nil) {
				w.send(r, due, &event, true)
				w.late++
			}
		}
	}
	slices.SortStableFunc(w.flights, func(a, b flight) int { return a.arrival.Compare(b.arrival) })
	for ; len(w.flights) > 0 && !w.flights[0].arrival.After(now); w.flights = w.flights[1:] {
		w.home.publish(w.flights[0].arrival, w.flights[0].data, &w.flights[0].origin)
	}
	w.now = now
}

func (w *world) sync() {
	for _, r := range w.remotes {
		for _, message := range w.tracker.Update(r.selector.Version()) {
			w.home.check(r.selector.Apply(message))
		}
	}
}

func (w *world) both(do func(*rig)) {
	for _, r := range []*rig{w.home, w.single} {
		r.tick(w.now)
		do(r)
	}
	w.sync()
}

func (w *world) publish(score float64) {
	data := fmt.Sprintf(`{"x":%v,"key":%d,"id":%d,"c":%d}`, score, w.IntN(5), w.IntN(40), w.IntN(20))
	w.single.publish(w.now, data, nil)
	site := w.IntN(len(w.remotes) + 1)
	if site == len(w.remotes) {
		w.home.publish(w.now, data, nil)
		return
	}
	r := w.remotes[site]
	r.log = append(r.log, notice.Event{Topic: "t", Time: w.now, Data: []byte(data), Seq: uint64(len(r.log) + 1)})
	if event := &r.log[len(r.log)-1]; r.selector.Offer(event) {
		w.send(r, w.now, event, false)
	} else {
		w.held++
	}
}

func (w *world) restart(r *remote) {
	r.selector = interest.NewSelector()
	w.sync()
	for i := range r.log {
		if r.log[len(r.log)-1].Time.Sub(r.log[i].Time) <= r.selector.Reach() {
			r.selector.Warm(&r.log[i])
		}
	}
}

func (w *world) query(mayWantAll bool) string {
	pick := func(choices ...string) string { return choices[w.IntN(len(choices))] }
	if mayWantAll && w.IntN(3) == 0 {
		return pick("x IS high TOP 2 BY x PER 30 EVENTS", "c < 9 TOP 2 LATEST key BY x PER 300ms", "c < 5 TOP 2 BY x EVERY 200ms ONCE PER id", "TOP 3 BY x EVERY 50 EVENTS")
	}
	window := pick("PER 20ms", "PER 300ms", "PER 700ms", "PER 500ms ONCE PER id FOR 400ms", "EVERY 400ms")
	return fmt.Sprint(pick("", "c < 10 "), "TOP ", 1+w.IntN(4), pick("", "", " DISTINCT key"), " BY ", pick("x", "x ASC", "abs(x - 0.5) ASC", "x HALF LIFE 200ms"), " ", window)
}

func (w *world) changeSubscription(mayWantAll bool) {
	id := []string{"a", "b", strings.Repeat("long", 32)}[w.IntN(3)]
	old, exists := w.home.view.Catalog.Subscription(admin.Owner, id)
	spec := catalog.SubscriptionSpec{ID: id, Query: w.query(mayWantAll)}
	switch kind := w.IntN(6); {
	case kind == 0 && exists:
		w.both(func(r *rig) { r.change(func(d *catalog.Draft) error { return d.DeleteSubscription(admin.Owner, id) }) })
		return
	case kind == 1 && exists:
		spec.Query, spec.Paused = old.Query, true
	case kind == 2 && exists || old.Paused:
		spec.Query = old.Query
	}
	if w.IntN(4) == 0 {
		spec.Expires = w.now.Add(time.Duration(1+w.IntN(2000)) * ms)
	}
	w.both(func(r *rig) { r.put(spec) })
}

func (w *world) setTerm() {
	term := catalog.Term{Name: "high", Shape: fmt.Sprintf("rising(0, %v)", 0.1+w.Float64())}
	w.both(func(r *rig) {
		r.change(func(d *catalog.Draft) error {
			_, err := d.PutTerm(term)
			return err
		})
	})
}

func (w *world) run(seed uint64) {
	const steps = 1500
	mayWantAll, linkAt := seed%3 == 0, int(seed%2)*steps/5
	w.setTerm()
	w.both(func(r *rig) { r.put(catalog.SubscriptionSpec{ID: "plain", Query: "c = 19"}) })
	for step := range steps {
		w.pass(time.Duration(1 + w.IntN(int(6*ms))))
		if step == linkAt {
			w.home.tick(w.now)
			w.home.setDelay(slowest)
			for i := range 3 {
				w.remotes = append(w.remotes, &remote{name: fmt.Sprint("site", i), selector: interest.NewSelector()})
			}
			w.sync()
			continue
		}
		switch kind := w.IntN(300); {
		case kind < 3 || step < 4:
			w.changeSubscription(mayWantAll)
		case kind == 3 || kind == 4:
			w.home.rearrange()
		case kind == 5:
			w.home.restart()
		case kind == 6:
			w.setTerm()
		case kind == 7 && step > linkAt:
			w.restart(w.remotes[w.IntN(len(w.remotes))])
		case kind == 8 && step > linkAt:
			w.home.tick(w.now)
			w.home.setDelay(slowest * time.Duration(1+w.IntN(4)))
		case kind == 9:
			w.pass(time.Duration(w.IntN(600)) * ms)
		case seed%5 == 0: // A steady fall makes nearly every event late.
			w.publish(1 - float64(step)/steps + w.Float64()/50)
		default:
			w.publish(w.Float64())
		}
	}
	w.pass(time.Second)
	w.home.settle()
	w.single.settle()
}

func TestLinkedSitesAgreeWithOneServer(t *testing.T) {
	var late, held, notes int
	for seed := range uint64(30 * *soak) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), home: newRig(t), single: newRig(t), now: dawn}
		w.tracker = interest.NewTracker(func() *ledger.View { return w.home.view })
		w.home.follow = w.tracker.Follow
		w.run(seed)
		for _, r := range []*rig{w.home, w.single} {
			for i := range r.got["plain"] {
				r.got["plain"][i].at = 0
			}
			slices.SortFunc(r.got["plain"], func(a, b note) int { return strings.Compare(a.data, b.data) })
		}
		for _, id := range slices.Concat(slices.Collect(maps.Keys(w.single.got)), slices.Collect(maps.Keys(w.home.got))) {
			got, want := w.home.got[id], w.single.got[id]
			for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
				got, want, notes = got[1:], want[1:], notes+1
			}
			if len(got)+len(want) > 0 {
				t.Fatalf("seed %d: %.8s goes on with\n%v, and on one server with\n%v", seed, id, got[:min(3, len(got))], want[:min(3, len(want))])
			}
		}
		late, held = late+w.late, held+w.held
	}
	if late < 1000 || held < 5000 || notes < 10_000 {
		t.Errorf("only %d events were held back and %d sent late, for %d notifications", held, late, notes)
	}
}

func TestEventsOutsideTheLinkDelay(t *testing.T) {
	r := newRig(t)
	r.setDelay(100 * ms)
	r.put(catalog.SubscriptionSpec{ID: "top", Query: "TOP 1 BY x PER 1s"})
	r.put(catalog.SubscriptionSpec{ID: "plain", Query: "x > 0"})
	arrive := func(at, born time.Duration, x int, isLate bool) {
		r.publish(dawn.Add(at), fmt.Sprintf(`{"x":%d}`, x), &ledger.Origin{Site: "far", Seq: uint64(x), Time: dawn.Add(born), Late: isLate})
	}
	arrive(300*ms, -10*ms, 1, true) // It is older than the subscription.
	arrive(500*ms, 100*ms, 9, false)
	arrive(600*ms, time.Hour, 7, false)
	arrive(900*ms, 700*ms, 5, true)
	arrive(1750*ms, 700*ms, 5, true)
	arrive(1800*ms, 100*ms, 9, true)
	r.settle()
	want := []note{{400 * ms, `{"x":9}`, 1, 9}, {1400 * ms, `{"x":7}`, 1, 7}, {1600 * ms, `{"x":5}`, 1, 5}}
	if got := r.got["top"]; !slices.Equal(got, want) || r.stats().Overdue != 1 {
		t.Errorf("got %v with %d overdue, and want %v with 1", got, r.stats().Overdue, want)
	}
	if got, want := r.got["plain"], []note{{at: 500 * ms, data: `{"x":9}`}, {at: 600 * ms, data: `{"x":7}`}}; !slices.Equal(got, want) {
		t.Errorf("the plain subscription got %v, not %v", got, want)
	}
}

func TestQuestionsAtALinkedSite(t *testing.T) {
	r := newRig(t)
	expect := func(count int, candidates []string, members ...string) {
		t.Helper()
		for range 2 {
			var got []string
			r.check(r.machine.Candidates(notice.Event{Data: []byte(`{"x":1}`)}, func(_ catalog.Feed, id string) { got = append(got, id) }))
			if slices.Sort(got); !slices.Equal(got, candidates) || r.stats().Subscriptions != count || !slices.Equal(r.members("top"), members) {
				t.Errorf("there are %d subscriptions, the candidates %q and the members %q", r.stats().Subscriptions, got, r.members("top"))
			}
			r.restart()
		}
	}
	r.change(func(d *catalog.Draft) error {
		_, err := d.PutFunction("f(x) = nats('f')", false)
		return err
	})
	r.put(catalog.SubscriptionSpec{ID: "calls", Query: "y = 1 TOP 1 BY f(x) PER 1h"})
	r.put(catalog.SubscriptionSpec{ID: "top", Query: "TOP 1 BY x PER 1h"})
	r.publish(dawn, `{"x":1}`, nil)
	r.setDelay(time.Second)
	expect(2, []string{"top"}, `1{"x":1}`)
	r.put(catalog.SubscriptionSpec{ID: "new", Query: "TOP 2 BY x PER 1h"})
	r.publish(dawn.Add(ms), `{"x":2}`, nil)
	r.put(catalog.SubscriptionSpec{ID: "other", Query: "TOP 3 BY x PER 1h"})
	expect(4, []string{"new", "other", "top"}, `1{"x":1}`)
	r.setDelay(0)
	expect(4, []string{"new", "other", "top"}, `1{"x":2}`)
	r.setDelay(time.Second)
	r.tick(dawn.Add(2 * ms))
	r.put(catalog.SubscriptionSpec{ID: "top", Query: "x > 5 TOP 1 BY x PER 1h"})
	r.put(catalog.SubscriptionSpec{ID: "other", Query: "x = 1"})
	r.change(func(d *catalog.Draft) error { return d.DeleteChannel(admin.Owner, "new") })
	expect(3, []string{"other"})
	r.settle()
	expect(3, []string{"other"})
}

func TestAFullQueueGoesOnEarly(t *testing.T) {
	r := newRig(t)
	r.setDelay(time.Minute)
	r.put(catalog.SubscriptionSpec{ID: "top", Query: "FROM small TOP 1 BY x PER 1h"})
	r.tick(dawn.Add(time.Hour))
	r.take(&ledger.Step{Kind: ledger.Event, Event: notice.Event{Topic: "small", Data: []byte(`{"x":1}`)}})
	large := []byte(`{"x":"` + strings.Repeat("x", 1<<20) + `"}`)
	for i := range maxQueueBytes >> 20 {
		if len(r.got["top"]) > 0 {
			t.Fatalf("the event went on after %d others", i)
		}
		r.take(&ledger.Step{Kind: ledger.Event, Event: notice.Event{Topic: "large", Data: large}})
	}
	if len(r.got["top"]) != 1 || r.stats().Hurried == 0 {
		t.Errorf("got %v, with %d hurried", r.got["top"], r.stats().Hurried)
	}
}
