package deliver

import (
	"cmp"
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
)

// No batch is larger, whatever fell due together.
const (
	maxBatchNotifications = 10_000
	maxBatchBytes         = 16 << 20
)

// A cutter finds where a batch ends.
type cutter struct {
	plan  Plan
	notes []output.Note
	bytes int
	// whole is how many of the notes come before the last run that belongs together.
	whole int
}

func sizeOf(note *output.Note) int { return len(note.Event.Data) + len(note.Bindings) }

// take reports whether the batch may go on after a note.
func (c *cutter) take(note *output.Note) bool {
	count, bytes := len(c.notes)+1, c.bytes+sizeOf(note)
	if count > 1 && !c.together(&c.notes[count-2], note) {
		c.whole = count - 1
	}
	overPlan := c.plan.Notifications > 0 && count > c.plan.Notifications || c.plan.Bytes > 0 && bytes > c.plan.Bytes
	overLimit := count > maxBatchNotifications || count > 1 && bytes > maxBatchBytes
	if c.whole > 0 && (overPlan || overLimit) {
		c.notes = c.notes[:c.whole]
		return false
	}
	if !overLimit {
		c.notes, c.bytes = append(c.notes, *note), bytes
	}
	return !overLimit
}

func (c *cutter) together(last, next *output.Note) bool {
	// A digest's notifications have rising ranks, and come later than their events.
	return last.Step == next.Step && (!c.plan.Divisible ||
		last.Subscription == next.Subscription && last.Rank > 0 && next.Rank > last.Rank && last.Time.Equal(next.Time))
}

func hasBatch(state *progress.Channel) bool { return state.BatchEnd != output.Place{} }

func abandonBatch(state *progress.Channel) {
	state.Gap, state.BatchEnd, state.BatchGap = state.Gap || state.BatchGap, output.Place{}, false
}

// readBatch returns the batch under way, or else the next. It is nil if the queue does not start where it did.
func (p *partition) readBatch(ctx context.Context, feed catalog.Feed, state *progress.Channel, plan Plan) ([]output.Note, error) {
	c, end := cutter{plan: plan}, output.EndOf(state.Counted)
	if hasBatch(state) {
		c.plan, end = Plan{}, state.BatchEnd
	}
	_, gap, err := p.broker.ReadNotes(ctx, feed, state.Cursor, func(note *output.Note) bool {
		return !end.Before(note.Place) && c.take(note) && note.Place != end && uint64(len(c.notes)) <= state.Queued()
	})
	if err != nil || gap || c.notes == nil || uint64(len(c.notes)) > state.Queued() || hasBatch(state) && c.notes[len(c.notes)-1].Place != end {
		return nil, err
	}
	return c.notes, nil
}

// A stretch is what is kept of a feed between two places.
type stretch struct {
	// from is right before its first note.
	from  output.Place
	count uint64
	gap   bool
}

// measure counts a feed's notes after a place and up to a step. Visit, unless nil, sees each.
func (p *partition) measure(ctx context.Context, feed catalog.Feed, after output.Place, through uint64, visit func(*output.Note)) (stretch, error) {
	s := stretch{from: output.EndOf(through)}
	for ended := false; !ended; {
		read := stretch{}
		next, gap, err := p.broker.ReadNotes(ctx, feed, after, func(note *output.Note) bool {
			if ended = note.Step > through; ended {
				return false
			}
			if read.count++; read.count == 1 {
				read.from = before(note.Place)
			}
			if visit != nil {
				visit(note)
			}
			return ctx.Err() == nil
		})
		if err != nil || ctx.Err() != nil {
			return s, cmp.Or(err, context.Cause(ctx))
		}
		if gap {
			// Retention removes the oldest first, so what was counted so far is gone too.
			s = stretch{from: output.EndOf(through), gap: true}
		}
		if s.count == 0 && read.count > 0 {
			s.from = read.from
		}
		s.count, ended, after = s.count+read.count, ended || next == after, next
	}
	return s, nil
}

// requeue makes a stretch, which was measured up to an earlier state, the start of the queue. What
// that leaves out of the queue is lost.
func requeue(state, earlier *progress.Channel, kept stretch) {
	queued, wanted := state.Queued(), kept.count+state.Matched-earlier.Matched
	if state.Cursor = kept.from; wanted >= queued {
		state.Matched += wanted - queued
		return
	}
	abandonBatch(state)
	state.Dead, state.Lost, state.Gaps, state.Gap = state.Dead+queued-wanted, state.Lost+queued-wanted, state.Gaps+1, true
}

// mend counts what retention has removed from a queue. Only the task that is running, if any, may change that.
func (p *partition) mend(ctx context.Context, feed catalog.Feed, earlier *progress.Channel, by *task) error {
	kept, err := p.measure(ctx, feed, earlier.Cursor, earlier.Counted, nil)
	if err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	state, found := p.book.Channel(feed)
	if t := p.tasks[feed]; !found || !sameQueue(&state, earlier) || t != by && t != nil && t.cancel != nil {
		return nil
	}
	if requeue(&state, earlier, kept); by != nil && !kept.gap {
		abandonBatch(&state) // It could not be read, though nothing is missing.
	}
	if state.Lost > earlier.Lost {
		channel, _ := p.pushing(feed)
		p.complain("retention has removed notifications before they were sent", &channel, "lost", state.Lost-earlier.Lost)
	}
	p.save(feed, &state)
	return nil
}

// sweep counts what retention takes from channels that are paused, stopped or held, though nobody asks about them.
func (p *partition) sweep() {
	// pause keeps many such queues from taking the time of matching.
	const pause = time.Millisecond
	for sleep(p.life, p.options.SweepInterval); p.life.Err() == nil; sleep(p.life, p.options.SweepInterval) {
		for feed := range p.feeds() {
			var state progress.Channel
			if p.locked(func() { state, _ = p.book.Channel(feed) }); state.Queued() == 0 {
				continue
			}
			if p.lookForGap(p.life, feed) != nil {
				break // The next sweep tries again.
			}
			sleep(p.life, pause)
		}
	}
}

// sameQueue reports whether a queue has at most grown.
func sameQueue(now, earlier *progress.Channel) bool {
	return now.Start == earlier.Start && now.Replays == earlier.Replays && now.Cursor == earlier.Cursor && now.Queued() > 0
}
