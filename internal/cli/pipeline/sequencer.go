package pipeline

import (
	"context"
	"time"

	"github.com/hark/hark/internal/engine"
)

// longestSleep bounds how late a delivery is if the wall clock jumps ahead.
const longestSleep = 10 * time.Second

// A sequencer is the only worker of a pass that publishes in input order.
type sequencer struct {
	*worker
	// preparer, if set, has labelled and numbered the events, and has begun on them.
	preparer *preparer
	hasClock bool
	// alarm, if set, asks for a tick of the wall clock.
	alarm    *time.Timer
	numbered uint64
}

func (s *sequencer) run(work <-chan *batch, f *feeder) {
	for b := range work {
		before := s.notifications
		for i := range b.entries {
			if !s.step(b, i) {
				return
			}
		}
		if s.alarm != nil {
			if due, found := s.engine.NextDue(); found {
				s.alarm.Reset(min(time.Until(due), longestSleep))
			}
		}
		f.pace(len(b.entries), int(s.notifications-before))
		b.ready <- true
	}
}

// step returns false if nothing more will be printed.
func (s *sequencer) step(b *batch, i int) bool {
	e := &b.entries[i]
	if e.isEvent() && s.preparer != nil {
		if !s.await(b, &b.tickets[i]) {
			return false
		}
		// After the first event that is abandoned, none may count.
		e.problem = s.calling.Err()
	} else if e.isEvent() && s.labeller != nil {
		e.problem = s.labeller.label(&e.event)
	}
	if s.hasClock && e.problem == nil && s.calling.Err() == nil && !s.advance(b, e.event.Time) {
		return false
	}
	switch s.notes = s.notes[:0]; {
	case e.isTick:
		return true
	case e.problem != nil:
	case s.preparer != nil:
		s.notes, e.problem = s.preparer.finish(&b.tickets[i], s.notes)
	default:
		s.publish(e)
	}
	return s.deposit(b, i)
}

// await lets what is ready be printed before it waits for a call.
func (s *sequencer) await(b *batch, t *ticket) bool {
	select {
	case <-t.done:
		return true
	default:
	}
	if len(b.parts) > 0 && !b.handOver(s.working) {
		return false
	}
	select {
	case <-t.done:
		return true
	case <-s.working.Done():
		return false
	}
}

// publish numbers the event first, as a later delivery will need its number.
func (s *sequencer) publish(e *entry) {
	if e.event.Seq == 0 {
		e.event.Seq = s.numbered + 1
	}
	if s.notes, e.problem = s.engine.Publish(s.calling, e.event, s.notes); e.problem == nil {
		s.numbered++
	}
}

// advance deposits what falls due by a time. It goes a moment at a time, because
// notifications do not say when they fell due.
func (s *sequencer) advance(b *batch, now time.Time) bool {
	for {
		due, found := s.engine.NextDue()
		if !found || due.After(now) {
			return true
		}
		if s.notes = s.engine.Advance(due, s.notes[:0]); !s.deposit(b, noEntry) {
			return false
		}
	}
}

// tick feeds the time whenever an alarm rings. It thus takes its turn among the
// events, and cannot make those late that are still waiting for a call.
func tick(ctx context.Context, alarm *time.Timer, f *feeder) {
	for {
		select {
		case <-alarm.C:
			f.add(&entry{isTick: true, event: engine.Event{Time: time.Now()}})
		case <-ctx.Done():
			return
		}
	}
}
