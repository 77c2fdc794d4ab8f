package interest

import (
	"math/rand/v2"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/wire"
)

// A Tracker keeps the summary of one site's subscriptions, for all its origins. It is for one goroutine at a time.
type Tracker struct {
	view    func() *ledger.View
	step    uint64
	version Version
}

// NewTracker sums up the catalog of the current view, as from Ledger.View. The caller then gives
// Follow the steps after Step. The Tracker asks for a view again whenever it makes the summary anew.
func NewTracker(view func() *ledger.View) *Tracker {
	t := &Tracker{view: view}
	t.rebuild()
	return t
}

func (t *Tracker) rebuild() {
	t.step = t.view().Step
	t.version = Version{Series: rand.Uint64() | 1, Step: t.step}
}

// Follow takes the next step of the log, of any kind. It passes over those up to Step, which may leap ahead.
// Most take microseconds; one that makes the summary anew takes seconds at a million subscriptions.
func (t *Tracker) Follow(step *ledger.Step) error {
	if step.Number > t.step && step.Kind == ledger.Change {
		t.rebuild()
	}
	t.step = max(t.step, step.Number)
	return nil
}

// Step is the last one followed. A Selector that has the current Version serves all subscriptions up to it.
func (t *Tracker) Step() uint64 { return t.step }

// Version moves at each change of a subscription or of what it means, and when the summary narrows.
// Whenever it has moved, origins should get an Update at once.
func (t *Tracker) Version() Version { return t.version }

// Update returns the messages that bring a Selector from a version to the current one: none if that is
// the same, the changes if they are still known, and else the whole summary, as for the zero Version.
// They must reach Selector.Apply in order.
func (t *Tracker) Update(since Version) [][]byte {
	if since == t.version {
		return nil
	}
	var e wire.Encoder
	Version{}.Encode(&e)
	t.version.Encode(&e)
	e.Bool(t.view().Catalog.Counts.Subscriptions > 0)
	return split(e.Data)
}
