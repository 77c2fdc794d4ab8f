// Package rank turns the matches of subscriptions that rank, or hold back repeats,
// into notifications. It keeps the clock, and gives each subscription the kind of
// window that suits its query.
package rank

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/period"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/group"
	"github.com/hark/hark/internal/rank/shelf"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/repeat"
)

// A Stage holds all state that depends on earlier events. Its methods must not run
// concurrently, and it alone puts records with handles in its index.
type Stage struct {
	index      *index.Index
	ranker     group.Algorithm
	backdates  bool
	windows    window.Limits
	repeatKeys repeat.Limits

	// slots goes by handle. The first is not used.
	slots []slot
	free  []uint32
	clock clock
	timed timers.Queue
	lanes lanes
	// crowds goes by what their subscriptions have in common.
	crowds    map[string]*crowd
	shelf     shelf.Shelf
	usesShelf bool
	books     map[bookName]uint32
	// alike counts filters, for crowds, and scores counts for books.
	alike, scores census
	// costlyAlarms counts the UNTIL conditions that call functions.
	costlyAlarms int
	// tidied is the handle whose expired state was last freed.
	tidied uint32

	// The rest is for the event or the moment at hand.
	source           window.Source
	evaluator        *eval.Evaluator
	identity         Identity
	bindings         map[uint32]string
	step             window.Step
	notes            []notice.Notification
	owners           []uint32
	leaving          []holding
	opened, outgrown []uint32
	key              []byte
	// lastKey lets the subscriptions that remember one key share its text.
	lastKey string
	point   []float64
}

// Limits bound what one subscription holds.
type Limits struct {
	// Events and Bytes bound the events that wait for a place in a window or a digest.
	Events, Bytes int
	// Keys bounds those of ONCE PER.
	Keys int
}

// New returns a stage without subscriptions.
func New(x *index.Index, ranker group.Algorithm, limits Limits) *Stage {
	s := &Stage{
		index: x, ranker: ranker, slots: make([]slot, 1), crowds: make(map[string]*crowd), books: make(map[bookName]uint32),
		windows: window.Limits{Events: limits.Events, Bytes: limits.Bytes}, repeatKeys: repeat.Limits{Keys: limits.Keys},
	}
	s.step.Limits = &s.windows
	return s
}

// Losses counts the events and the keys that were given up at a limit.
func (s *Stage) Losses() (events, keys uint64) { return s.windows.Dropped, s.repeatKeys.Forgotten }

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
