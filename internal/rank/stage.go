// Package rank turns the matches of subscriptions that rank, or hold back repeats,
// into notifications. It keeps the clock, and gives each subscription the kind of
// window that suits its query.
package rank

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/shelf"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/repeat"
)

// A Stage holds all state that depends on earlier events. Its methods must not run
// concurrently, and it alone puts records with handles in its index.
type Stage struct {
	index      *index.Index
	ranker     crowds.Algorithm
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
func New(x *index.Index, ranker crowds.Algorithm, limits Limits) *Stage {
	s := &Stage{
		index: x, ranker: ranker, slots: make([]slot, 1), crowds: make(map[string]*crowd), books: make(map[bookName]uint32),
		windows: window.Limits{Events: limits.Events, Bytes: limits.Bytes}, repeatKeys: repeat.Limits{Keys: limits.Keys},
	}
	s.step.Limits = &s.windows
	return s
}

// Losses counts the events and the keys that were given up at a limit.
func (s *Stage) Losses() (events, keys uint64) { return s.windows.Dropped, s.repeatKeys.Forgotten }
