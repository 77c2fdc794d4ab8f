package deliver

import (
	"container/heap"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
)

// lookCost stretches the time between looks for absent receivers, so that many of them take little of a core.
const lookCost = 500 * time.Microsecond

// A task is a channel that has something to send. Its partition's mutex guards it.
type task struct {
	partition *partition
	feed      catalog.Feed
	// due is zero unless it is in the heap, at index.
	due    time.Time
	index  int
	absent bool
	// cancel is set while it runs.
	cancel context.CancelFunc
	// renewed says that the channel was put or replayed since the run began, whose failure is then out of date.
	renewed bool
}

// wake gives a channel a task, if it needs one and has none. Like all here, it needs the mutex.
func (p *partition) wake(feed catalog.Feed, state *progress.Channel) {
	if p.tasks[feed] != nil || state.Stopped || state.Waiting() == 0 && !state.Inviting || p.life.Err() != nil {
		return
	}
	if time.Now().Before(state.RetryAt) {
		p.wakeAt(feed, state.RetryAt)
		return
	}
	channel, found := p.pushing(feed)
	pair := p.lanes[channel.Push.Kind]
	switch {
	case !found || channel.Paused || pair == nil:
	case isTroubled(state):
		pair.troubled.add(channel.Owner, p.newTask(feed))
	default:
		pair.healthy.add(channel.Owner, p.newTask(feed))
	}
}

func isTroubled(state *progress.Channel) bool { return state.Failures > 0 || state.Slow }

func (p *partition) newTask(feed catalog.Feed) *task {
	t := &task{partition: p, feed: feed}
	p.tasks[feed] = t
	p.mostTasks = max(p.mostTasks, len(p.tasks))
	return t
}

func (p *partition) wakeAt(feed catalog.Feed, due time.Time) *task {
	t := p.newTask(feed)
	t.due = due
	if heap.Push(&p.timed, t); t.index == 0 && p.life.Err() == nil {
		p.timer.Reset(time.Until(due))
	}
	return t
}

// drop ends a task that is in the heap or has run.
func (p *partition) drop(t *task) {
	if !t.due.IsZero() {
		heap.Remove(&p.timed, t.index)
	}
	if t.absent {
		p.absent--
	}
	delete(p.tasks, t.feed)
	// A map keeps the room that it once needed.
	const few = 1024
	if p.mostTasks > few && len(p.tasks) < p.mostTasks/8 {
		p.tasks, p.timed, p.mostTasks = maps.Collect(maps.All(p.tasks)), slices.Clone(p.timed), len(p.tasks)
	}
}

// ring wakes the tasks that are due.
func (p *partition) ring() {
	for more := true; more; {
		p.locked(func() {
			if more = len(p.timed) > 0 && p.life.Err() == nil; !more {
				return
			}
			t := p.timed[0]
			if wait := time.Until(t.due); wait > 0 {
				p.timer.Reset(wait)
				more = false
				return
			}
			p.drop(t)
			if state, found := p.book.Channel(t.feed); found {
				p.wake(t.feed, &state)
			}
		})
	}
}

// renew forgets a channel's failures, stores its state, and has it tried at once.
func (p *partition) renew(feed catalog.Feed, state *progress.Channel) (record uint64) {
	state.Trouble = progress.Trouble{}
	if t := p.tasks[feed]; t != nil {
		if t.renewed = true; !t.due.IsZero() {
			p.drop(t)
		}
	}
	p.wake(feed, state)
	return p.save(feed, state)
}

// retire forgets a channel that no longer pushes.
func (p *partition) retire(feed catalog.Feed) {
	if t := p.tasks[feed]; t != nil {
		if t.renewed = true; t.cancel != nil {
			t.cancel()
		} else if !t.due.IsZero() {
			p.drop(t)
		}
	}
	p.book.Retire(feed)
	p.changed.Send()
}

// A rest is what a run asks for, beyond what the book says.
type rest struct {
	// held waits for the channel to be put, and absent for its receiver.
	held, absent bool
	until        time.Time
}

func (t *task) run(place *place) {
	defer place.release()
	place.pace()
	p := t.partition
	ctx, cancel := context.WithCancel(p.life)
	defer cancel()
	started := false
	p.locked(func() {
		if started = ctx.Err() == nil; started {
			t.cancel, t.renewed = cancel, false
			p.working.Add(1)
		}
	})
	if !started {
		return
	}
	defer p.working.Done()
	asked, err := (&attempt{partition: p, task: t}).run(ctx, place)
	if err != nil && ctx.Err() == nil {
		p.logger.Warn("will try again", "doing", "reading a feed to push", "error", err)
		asked.until = time.Now().Add(time.Second)
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.drop(t)
	state, found := p.book.Channel(t.feed)
	switch {
	case !found:
	case t.renewed || asked == rest{}:
		p.wake(t.feed, &state)
	case asked.absent:
		p.absent++
		p.wakeAt(t.feed, later(asked.until, time.Now().Add(max(lookInterval, time.Duration(p.absent)*lookCost)))).absent = true
	case !asked.held:
		p.wakeAt(t.feed, asked.until)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// timedTasks is a heap with the earliest first.
type timedTasks []*task

func (h timedTasks) Len() int           { return len(h) }
func (h timedTasks) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h timedTasks) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timedTasks) Push(item any) {
	item.(*task).index = len(*h)
	*h = append(*h, item.(*task))
}

func (h *timedTasks) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}
