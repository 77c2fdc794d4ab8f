package rank

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/period"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/shelf"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/repeat"
)

type kind uint8

const (
	unused kind = iota
	// These have a record of their own in the index.
	slidingKind
	keyedKind
	digestKind
	bandKind
	unrankedKind
	// A crowd's hidden record finds the events for its members.
	crowdKind
	memberKind
	pausedKind
	// A window on the shelf has a record too. Its book has none.
	shelfKind
	bookKind
)

// A slot fills two cache lines, and holds all that the commonest ranking needs.
type slot struct {
	sliding window.Sliding
	// due is the position of the timer that counts, or window.Never.
	due uint64
	// score is 0 where the degree is the score.
	score eval.SharedID
	kind  kind
	// Where descending, a key is the negated score.
	descending, onlyAboveZero, hasRepeats, hasCalls bool

	// length is that of the window. counter is nil unless that is a count.
	length  uint64
	counter *lane
	id      string
	more    *more
	// onShelf, unless 0, is the number by which its record refers to it.
	onShelf uint32
	_       [12]byte
}

// more is the rest of a slot, where it needs any.
type more struct {
	keyed  *window.Keyed
	digest *window.Digest
	banded *banded
	memory *repeat.Memory
	parts  eval.Parts
	// keyName is zero without DISTINCT or LATEST, and repeatName without ONCE PER.
	keyName, repeatName window.KeyName
	halfLife            uint64
	// decayOrigin is the position from which merits count half lives. It is 0 unless the window came from another stage.
	decayOrigin uint64
	schedule    period.Schedule
	// start is the count at which the first period of a digest began.
	start uint64

	// watch is set for LATEST and UNTIL. touched is the ordinal of the last event that it has dealt with.
	watch    *watch
	touched  uint64
	allClear *allClear

	book   *shelf.Book
	crowd  *crowd
	member uint32
	k      int32
	centre []float64
}

func (s *Stage) newHandle() uint32 {
	if len(s.free) == 0 {
		s.slots = prefetch.Extend(s.slots, 1)
		return uint32(len(s.slots) - 1)
	}
	handle := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return handle
}

// position returns where a slot's window stands.
func (s *Stage) position(at *slot) uint64 {
	if at.counter != nil {
		return at.counter.count
	}
	return s.clock.position
}

func (s *Stage) timersOf(at *slot) *timers.Queue {
	if at.counter != nil {
		return &at.counter.timers
	}
	return &s.timed
}

// wake sets a timer, unless an earlier one is set, which will see to it.
func (s *Stage) wake(handle uint32, due uint64) {
	if at := &s.slots[handle]; due < at.due {
		at.due = due
		s.timersOf(at).Add(due, handle)
	}
}
