package interest

import (
	"fmt"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/notice"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	admin = &catalog.Grant{Owner: "margarethe", Role: catalog.Admin}
)

// A home is a catalog with a Tracker, and one origin's Selector.
type home struct {
	testing.TB
	view     *ledger.View
	now      time.Time
	tracker  *Tracker
	selector *Selector
	seq      uint64
	// following is the time spent in Follow.
	following time.Duration
}

func newHome(tb testing.TB, limits limits) *home {
	h := &home{TB: tb, view: &ledger.View{Catalog: catalog.New()}, now: start, selector: NewSelector()}
	h.tracker = newTracker(func() *ledger.View { return h.view }, limits)
	h.change(func(d *catalog.Draft) error { return d.SetLinkDelay(time.Second) })
	return h
}

func (h *home) check(err error) {
	if h.Helper(); err != nil {
		h.Fatal(err)
	}
}

// change does what the ledger would, and has the Tracker follow.
func (h *home) change(plan func(*catalog.Draft) error) {
	h.Helper()
	d := h.view.Catalog.Draft(h.now)
	h.check(plan(d))
	view := &ledger.View{Point: h.view.Point, Catalog: h.view.Catalog.Fork()}
	var steps []ledger.Step
	for _, data := range d.Changes {
		change, err := catalog.DecodeChange(data)
		h.check(err)
		view.Step++
		view.Catalog.Apply(&change, view.Step, h.now)
		steps = append(steps, ledger.Step{Number: view.Step, Kind: ledger.Change, Event: notice.Event{Time: h.now, Data: data}})
	}
	h.view = view
	began := time.Now()
	for i := range steps {
		if err := h.tracker.Follow(&steps[i]); err != nil {
			h.Fatal(err)
		}
	}
	h.following += time.Since(began)
}

func (h *home) put(spec catalog.SubscriptionSpec) {
	h.Helper()
	h.change(func(d *catalog.Draft) error {
		_, _, err := d.PutSubscription(admin, spec)
		return err
	})
}

func (h *home) subscribe(id, query string) {
	h.Helper()
	h.put(catalog.SubscriptionSpec{ID: id, Query: query})
}

func (h *home) subscribeMany(count int, query func(i int) string) {
	const batch = 1000
	for from := 0; from < count; from += batch {
		h.change(func(d *catalog.Draft) (err error) {
			for i := from; i < min(count, from+batch) && err == nil; i++ {
				_, _, err = d.PutSubscription(admin, catalog.SubscriptionSpec{ID: fmt.Sprint("s", i), Channel: "all", Query: query(i)})
			}
			return err
		})
	}
}

func (h *home) unsubscribe(id string) {
	h.change(func(d *catalog.Draft) error { return d.DeleteSubscription(admin.Owner, id) })
}

func (h *home) setTerm(name, shape string) {
	h.change(func(d *catalog.Draft) error {
		_, err := d.PutTerm(catalog.Term{Name: name, Shape: shape})
		return err
	})
}

func (h *home) declare(declaration string) {
	h.change(func(d *catalog.Draft) error {
		_, err := d.PutFunction(declaration, false)
		return err
	})
}

// sync brings the Selector up to date, and returns the bytes that took.
func (h *home) sync() (size int) {
	h.Helper()
	for _, message := range h.tracker.Update(h.selector.Version()) {
		if size += len(message); len(message) > MaxMessageBytes {
			h.Fatalf("a message has %d bytes", len(message))
		}
		h.check(h.selector.Apply(message))
	}
	if got, want := h.selector.Version(), h.tracker.Version(); got != want {
		h.Fatalf("the selector has version %v, and the tracker %v", got, want)
	}
	return size
}

func (h *home) event(topic, data string) *notice.Event {
	h.seq, h.now = h.seq+1, h.now.Add(time.Millisecond)
	return &notice.Event{Topic: topic, Time: h.now, Data: []byte(data), Seq: h.seq}
}

func (h *home) offer(topic, data string) bool { return h.selector.Offer(h.event(topic, data)) }
