package feed

import (
	"sync"

	"github.com/hark/hark/internal/broker/catalog"
)

// waiters are the readers that have reached the ends of their feeds. Waking one
// only closes a channel, so no reader can hold up the index.
type waiters struct {
	mutex  sync.Mutex
	byFeed map[catalog.Feed]*bell
	count  int
}

type bell struct {
	rung      chan struct{}
	listeners int
}

// Listen returns a channel that is closed when a feed next grows or is erased.
// Call it before Read, so as to miss nothing, and call stop afterwards.
func (x *Index) Listen(feed catalog.Feed) (news <-chan struct{}, stop func()) {
	w := &x.waiters
	w.mutex.Lock()
	defer w.mutex.Unlock()
	b := w.byFeed[feed]
	if b == nil {
		if w.byFeed == nil {
			w.byFeed = make(map[catalog.Feed]*bell)
		}
		b = &bell{rung: make(chan struct{})}
		w.byFeed[feed] = b
	}
	b.listeners++
	w.count++
	return b.rung, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.count--
		if b.listeners--; b.listeners == 0 && w.byFeed[feed] == b {
			delete(w.byFeed, feed)
		}
	}
}

// Listeners returns how many readers are waiting.
func (x *Index) Listeners() int {
	x.waiters.mutex.Lock()
	defer x.waiters.mutex.Unlock()
	return x.waiters.count
}

func (w *waiters) wake(feeds []catalog.Feed) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, feed := range feeds {
		if b := w.byFeed[feed]; b != nil {
			close(b.rung)
			delete(w.byFeed, feed)
		}
	}
}
