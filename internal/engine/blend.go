package engine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/rank"
)

// Blend returns the snapshot of an engine with some of the subscriptions of several, and all their state. The
// engines have the same Config and terms, have had the same events up to the same time, and are not in use.
func Blend(engines []*Engine, wanted func(id string) bool) (*Snapshot, error) {
	var stages []*rank.Stage
	for _, e := range engines {
		part, err := New(e.config)
		if err != nil {
			return nil, err
		}
		// Closing it would close the functions, which are only lent.
		err = e.copyStateful(part, func(s *index.Subscription) (bool, error) { return wanted(s.ID), nil })
		if part.index.Settle(); err != nil {
			return nil, err
		}
		stages = append(stages, part.stage)
	}
	state, err := rank.SaveAsOne(stages...)
	return &Snapshot{engines[0].settings(), state, func(yield func(index.Subscription) bool) {
		for _, e := range engines {
			for s := range e.index.All() {
				if wanted(s.ID) && !yield(s) {
					return
				}
			}
		}
	}}, err
}

// copyStateful gives a new engine the terms, the clock, and those that are wanted of the subscriptions with state. It lends it the functions.
func (e *Engine) copyStateful(to *Engine, wanted func(*index.Subscription) (bool, error)) error {
	// The state is saved as a whole, so all that have any are copied, and the others then removed.
	snapshot := e.Snapshot()
	var stateful []index.Subscription
	for s := range snapshot.subscriptions {
		if s.Role.Handle != 0 {
			stateful = append(stateful, s)
		}
	}
	snapshot.subscriptions = slices.Values(stateful)
	var saved bytes.Buffer
	_, err := snapshot.WriteTo(&saved)
	for f := range e.Functions() {
		err = cmp.Or(err, to.index.SetFunction(f))
	}
	err = cmp.Or(err, to.restore(&saved))
	for i := 0; i < len(stateful) && err == nil; i++ {
		var stays bool
		if stays, err = wanted(&stateful[i]); !stays {
			to.Unsubscribe(stateful[i].ID)
		}
	}
	return err
}
