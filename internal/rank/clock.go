package rank

import (
	"errors"
	"math"
	"time"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
)

// A clock gives times as positions, which fit 64 bits whatever the year: a gap in
// which everything expires counts as no longer than that takes.
type clock struct {
	now      time.Time
	position uint64
}

const (
	// longestGap leaves room for a period that a change of zone lengthens.
	longestGap   = lang.MaxDuration + 7*24*time.Hour
	lastPosition = math.MaxUint64 - 1 - uint64(longestGap)
)

// ErrClockEnds is the error for a time that the clock cannot reach.
var ErrClockEnds = errors.New("the time is too late: while it has windows or repeat keys, an engine's clock runs for at most 380 years")

// positionAt takes a time that is not before now.
func (c *clock) positionAt(t time.Time) uint64 {
	return c.position + uint64(min(t.Sub(c.now), longestGap))
}

func (c *clock) timeAt(position uint64) time.Time {
	return c.now.Add(time.Duration(position - c.position))
}

// Now returns the clock's time.
func (s *Stage) Now() time.Time { return s.clock.now }

// CheckTime returns ErrClockEnds if Advance could not go to a time.
func (s *Stage) CheckTime(t time.Time) error {
	if s.clock.position > lastPosition-uint64(longestGap) && t.After(s.clock.now) && s.clock.positionAt(t) > lastPosition {
		return ErrClockEnds
	}
	return nil
}

// NextDue returns a time before which Advance delivers nothing.
func (s *Stage) NextDue() (time.Time, bool) {
	if due := s.timed.Next(); due != window.Never {
		return s.clock.timeAt(due), true
	}
	return time.Time{}, false
}

// Advance moves the clock, unless t is not later, and appends what falls due, in order of time.
func (s *Stage) Advance(t time.Time, notes []notice.Notification) []notice.Notification {
	if t = t.Round(0); !t.After(s.clock.now) { // Only the wall clock's reading can be saved.
		return notes
	}
	target := min(s.clock.positionAt(t), lastPosition)
	if s.source.Ordinal() == 0 || len(s.free) == len(s.slots)-1 {
		target = s.clock.position // Nothing has an age.
	}
	for s.notes = notes; s.timed.Next() <= target; {
		due := s.timed.Next()
		s.clock = clock{s.clock.timeAt(due), due}
		s.fire(&s.timed, nil)
	}
	s.clock = clock{t, target}
	return s.takeNotes()
}

func (s *Stage) takeNotes() (notes []notice.Notification) {
	notes, s.notes = s.notes, nil
	return notes
}

// A slot is fetched this many turns ahead, and then its window half as many.
const ahead = 12

// fire makes the steps of a queue's next timers. The lane is nil for the clock's.
func (s *Stage) fire(queue *timers.Queue, counter *lane) {
	due := queue.Next()
	s.owners = queue.Take(s.owners[:0])
	for i := -ahead; i < len(s.owners); i++ {
		if i+ahead < len(s.owners) {
			prefetch.Start(s.slots[s.owners[i+ahead]:], 2)
		}
		if next := i + ahead/2; next >= 0 && next < len(s.owners) {
			s.slots[s.owners[next]].sliding.ExpectAll()
		}
		if i < 0 {
			continue
		}
		if at := &s.slots[s.owners[i]]; at.due == due && at.counter == counter && at.kind != unused {
			at.due = window.Never
			s.expire(s.owners[i], due)
		}
	}
	s.deliver()
}

// expire makes a step without an arrival.
func (s *Stage) expire(handle uint32, now uint64) {
	switch at := &s.slots[handle]; at.kind {
	case slidingKind:
		s.step.Now = now
		at.sliding.Step(&s.step, handle, nil)
		s.wake(handle, at.sliding.Due())
	case keyedKind:
		s.stepKeyed(handle, "", nil)
	case digestKind:
		s.endPeriod(handle)
	case bandKind:
		s.stepBand(handle)
	case crowdKind:
		s.stepCrowd(handle, nil)
	case bookKind:
		s.stepBook(handle, now)
	}
}

// periodEnd returns the position at which a digest's open period ends.
func (s *Stage) periodEnd(at *slot) uint64 {
	if at.counter == nil {
		return s.clock.positionAt(at.more.schedule.End(s.clock.now))
	}
	periods := (at.counter.count - at.more.start + at.length - 1) / at.length
	return at.more.start + periods*at.length
}

func (s *Stage) endPeriod(handle uint32) {
	more := s.slots[handle].more
	s.step.Deliveries = more.digest.Pick(handle, s.heldBack(more), s.step.Deliveries)
	more.digest.Clear()
}

func (s *Stage) heldBack(more *more) window.HeldBack {
	return func(key string) bool { return more.memory.HoldsBack(key, s.clock.position) }
}

// Flush delivers every open digest.
func (s *Stage) Flush(notes []notice.Notification) []notice.Notification {
	s.notes = notes
	for handle := range s.slots {
		if s.slots[handle].kind == digestKind {
			s.endPeriod(uint32(handle))
			s.deliver()
		}
	}
	return s.takeNotes()
}
