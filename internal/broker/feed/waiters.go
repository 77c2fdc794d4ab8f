package feed

import (
	"maps"
	"slices"
	"sync"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
)

const (
	// tailEntries bounds a tail. A reader that is further behind searches the database.
	tailEntries = 16
	// idleTails is how many may be kept without a listener, beside as many as had one at the last look.
	idleTails = 1024
)

// waiters are the readers that have reached the ends of their feeds. Waking one
// only closes a channel, so no reader can hold up the index.
type waiters struct {
	mutex  sync.Mutex
	byFeed map[catalog.Feed]*tail
	count  int
	// busy is how many tails had listeners when the others were last dropped.
	busy int
}

// A tail is the end of a feed that is listened to. It spares live readers a seek in every level of the database.
type tail struct {
	// rung is nil until someone listens for the next entry.
	rung      chan struct{}
	listeners int
	// entries are the latest since the tail was made. Once it is complete, they include all after from.
	entries  []entry
	from     output.Place
	complete bool
}

// Listen returns a channel that is closed when a feed next grows or is erased.
// Call it before Read, so as to miss nothing, and call stop afterwards.
func (x *Index) Listen(feed catalog.Feed) (news <-chan struct{}, stop func()) {
	w := &x.waiters
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t := w.byFeed[feed]
	if t == nil {
		if w.byFeed == nil {
			w.byFeed = make(map[catalog.Feed]*tail)
		}
		if len(w.byFeed) > 2*w.busy+idleTails {
			maps.DeleteFunc(w.byFeed, func(_ catalog.Feed, t *tail) bool { return t.listeners == 0 })
			w.busy = len(w.byFeed)
		}
		t = new(tail)
		w.byFeed[feed] = t
	}
	if t.rung == nil {
		t.rung = make(chan struct{})
	}
	t.listeners++
	w.count++
	return t.rung, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.count--
		t.listeners--
	}
}

// Listeners returns how many readers are waiting.
func (x *Index) Listeners() int {
	x.waiters.mutex.Lock()
	defer x.waiters.mutex.Unlock()
	return x.waiters.count
}

// wake takes what the database has just committed.
func (w *waiters) wake(added []entry, erased []catalog.Feed) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, e := range added {
		if t := w.byFeed[e.feed]; t != nil {
			if len(t.entries) == tailEntries {
				t.startAt(t.entries[0].last)
				t.entries = slices.Delete(t.entries, 0, 1)
			}
			t.entries = append(t.entries, e)
			t.ring()
		}
	}
	for _, feed := range erased {
		if t := w.byFeed[feed]; t != nil {
			t.ring()
			delete(w.byFeed, feed)
		}
	}
}

func (t *tail) ring() {
	if t.rung != nil {
		close(t.rung)
		t.rung = nil
	}
}

func (t *tail) startAt(place output.Place) {
	if t.from.Before(place) {
		t.from = place
	}
}

// recent returns a feed's tail, or nil, and its entries after a place if it has them all.
func (w *waiters) recent(feed catalog.Feed, after output.Place) (t *tail, entries []entry, all bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if t = w.byFeed[feed]; t == nil || !t.complete || after.Before(t.from) {
		return t, nil, false
	}
	for _, e := range t.entries {
		if after.Before(e.last) {
			entries = append(entries, e)
		}
	}
	return t, entries, true
}

// complete notes that the database, in a search begun after the tail was made, had nothing past a place.
func (w *waiters) complete(t *tail, end output.Place) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !t.complete {
		t.complete = true
		t.startAt(end)
	}
}
