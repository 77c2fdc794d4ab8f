package transport

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// quickStart is a start-up too short to be worth holding others back for.
const quickStart = 50 * time.Millisecond

// A ramp decides how many children may be starting up at once. Dozens of
// interpreters would starve each other of processors, and all time out.
type ramp struct {
	width, narrowest int
	quickest         time.Duration
}

func newRamp(narrowest int) ramp { return ramp{width: narrowest, narrowest: narrowest} }

// widest keeps a long run of restarts from widening the ramp without end.
const widest = 256

// observe widens the ramp by one, which doubles it with each round, while
// start-ups are quick, or do not slow each other and so are mostly idle. It does
// so only if one that took twice as long would still be in time.
func (r *ramp) observe(took, timeout time.Duration) {
	if r.quickest == 0 || took < r.quickest {
		r.quickest = took
	}
	if took < timeout/2 && took <= max(quickStart, r.quickest+r.quickest/4) {
		r.width = min(r.width+1, max(widest, r.narrowest))
	} else {
		r.width = max(r.width-1, r.narrowest)
	}
}

// A queue gives each caller an idle child, or leave to start one. That leave
// must end in started or failedToStart.
type queue struct {
	mutex    sync.Mutex
	ramp     ramp
	starting int
	idle     []*child      // The last used on top, as it is the warmest.
	waiting  []chan *child // Each gets a child, or nil as leave to start one.
	moved    time.Time     // When a child last started up or replied.
}

// await returns an idle child, or nil as leave to start one. It gives up once no
// child has started up or replied for the time of patience. An urgent caller has
// been through the queue already, and goes to its front.
func (q *queue) await(ctx context.Context, urgent bool, patience time.Duration) (*child, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	switch last := len(q.idle) - 1; {
	case last >= 0:
		c := q.idle[last]
		q.idle = slices.Delete(q.idle, last, last+1)
		return c, nil
	case q.starting < q.ramp.width:
		q.starting++
		return nil, nil
	}
	turn := make(chan *child, 1)
	if urgent {
		q.waiting = slices.Insert(q.waiting, 0, turn)
	} else {
		q.waiting = append(q.waiting, turn)
	}
	for left := patience; left > 0 && ctx.Err() == nil; left = patience - time.Since(q.moved) {
		q.mutex.Unlock()
		select {
		case c := <-turn:
			q.mutex.Lock()
			return c, nil
		case <-time.After(left):
		case <-ctx.Done():
		}
		q.mutex.Lock()
	}
	if at := slices.Index(q.waiting, turn); at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	} else if c := <-turn; c != nil {
		q.hand(c)
	} else {
		q.endStart()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, function.TimeoutError(patience)
}

// offer passes on a child that has replied.
func (q *queue) offer(c *child) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.moved = time.Now()
	q.hand(c)
}

func (q *queue) started(took, timeout time.Duration) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.moved = time.Now()
	q.ramp.observe(took, timeout)
	q.endStart()
}

func (q *queue) failedToStart() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.ramp.width = q.ramp.narrowest
	q.endStart()
}

func (q *queue) endStart() {
	for q.starting--; q.starting < q.ramp.width && len(q.waiting) > 0; q.starting++ {
		q.hand(nil)
	}
}

func (q *queue) hand(c *child) {
	if len(q.waiting) == 0 {
		q.idle = append(q.idle, c)
		return
	}
	q.waiting[0] <- c
	q.waiting = q.waiting[1:]
}
